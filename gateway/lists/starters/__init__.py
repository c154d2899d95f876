"""Lists that ship with the program, for those who have no feeds yet."""

from importlib import resources

from gateway.common.errors import UserError

DESCRIPTIONS = {
    "tech": "technology news",
    "standards": "news of XML and other web standards",
    "developers": "blogs by and for developers",
}


def read(name: str) -> bytes:
    """Returns a starter list as OPML."""
    if name.lower() not in DESCRIPTIONS:
        raise UserError(f"There is no starter list '{name}'. Choose from: {', '.join(DESCRIPTIONS)}.")
    return resources.files(__name__).joinpath(f"{name.lower()}.opml").read_bytes()

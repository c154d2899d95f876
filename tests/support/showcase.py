"""A few feeds written for this project, to look at in real clients."""

from tests.support.environment import DATA
from tests.support.site import opml

_CATEGORIES = {"blog.xml": "R&D", "podcast.xml": "Café", "video.xml": "Tech/Node.js", "chinese.xml": "新闻"}


def publish(site):
    """Returns their subscription list."""
    for path in (DATA / "showcase").iterdir():
        site.put("/" + path.name, path.read_bytes())
    return opml({f"{site.origin}/{name}": category for name, category in _CATEGORIES.items()})

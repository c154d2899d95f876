"""What the control mailbox says about itself."""

from gateway.compose.notices import Notice, Section
from gateway.lists import starters

_COMMANDS = """\
subscribe https://example.org/feed
subscribe example.org in Tech/Python every 2h
unsubscribe Example Blog
list
export
starter
help"""


def help_sections(control_address: str) -> list[Section]:
    return [
        Section(
            f"Write to {control_address}, with one command in the subject or one on each line:",
            literal=_COMMANDS,
        ),
        Section(
            "A site's address is enough, as feedpost finds its feed. To bring all your feeds from another reader, "
            "export them there as OPML and attach that file. Importing never removes a feed."
        ),
    ]


def starter_offer() -> Section:
    choices = "; ".join(f"{name} is {description}" for name, description in starters.DESCRIPTIONS.items())
    lines = "\n".join(f"starter {name}" for name in starters.DESCRIPTIONS)
    return Section(f"To try a ready-made list, reply with one of these lines ({choices}):", literal=lines)


def welcome(control_address: str, has_feeds: bool) -> Notice:
    opening = Section(
        "feedpost checks your feeds and files each new item as a message, in one folder for each category. "
        "Read, star, move and delete them like any mail: nothing that you delete comes back."
    )
    closing = Section(
        "Send that mail from this account, through feedpost's own outgoing (SMTP) server; the command "
        "'feedpost account' shows its settings. Answers arrive here, in the inbox."
    )
    offer = [] if has_feeds else [starter_offer()]
    return Notice("Welcome to feedpost", [opening, *offer, *help_sections(control_address), closing])

"""What the control mailbox says about itself."""

from gateway.compose.notices import Notice, Section
from gateway.context.app import App
from gateway.lists import starters

_COMMANDS = """\
subscribe example.org in Tech/Python every 2h
subscribe example.org/news as page
unsubscribe FEED
move FEED to News
rename FEED to My name for it
set FEED every=1d full_text=true digest="daily 07:00" keep=90d
mute "sponsored"
pause FEED, resume FEED, refresh FEED, raw FEED
list, status, report, export, starter, undo, help"""


def help_sections(app: App) -> list[Section]:
    in_folder = f"save a draft in the folder {app.folder_name('Control')}"
    by_mail = f"write to {app.settings.control.address} from this account, or " if app.takes_mail else ""
    return [
        Section(
            f"To give a command, {by_mail}{in_folder}. Put one in the subject, or one on each line:", literal=_COMMANDS
        ),
        Section(
            "FEED is a feed's title or address; in a reply to one of its items, leave it out. "
            f"Moving an item into the folder {app.folder_name('Unsubscribe')} ends its feed."
        ),
        Section(
            "A site's address is enough, as feedpost finds its feed. To bring all your feeds from another reader, "
            "export them there as OPML and attach that file. Importing never removes a feed."
        ),
    ]


def starter_offer(app: App) -> Section:
    choices = "; ".join(f"{name} is {description}" for name, description in starters.DESCRIPTIONS.items())
    lines = "\n".join(f"starter {name}" for name in starters.DESCRIPTIONS)
    return Section(
        f"There are ready-made lists to try ({choices}). {app.how_to_reply} with one of these:", literal=lines
    )


def welcome(app: App, has_feeds: bool) -> Notice:
    opening = Section(
        "feedpost checks your feeds and files each new item as a message, in one folder for each category. "
        "Read, star, move and delete them like any mail: nothing that you delete comes back. "
        "Answers to your commands, and notices about your feeds, arrive here."
    )
    return Notice("Welcome to feedpost", [opening, *([] if has_feeds else [starter_offer(app)]), *help_sections(app)])

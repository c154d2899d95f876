"""Commands that change a subscription."""

import re

from gateway.commands import lookup, phrases, subscriptions, undo
from gateway.common import categories
from gateway.common.errors import StorageError, UserError
from gateway.common.filters import QUOTES
from gateway.common.model import DOMAIN, Subscription
from gateway.compose.notices import Section
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job

_TO = re.compile(r"(?:^| )(?:to|into|as) ", re.IGNORECASE)


def _unsubscribe(job: Job, command: Command) -> list[Section]:
    if command.is_bare_line and not lookup.is_title(job.app, command.target):
        raise UserError(f"No feed is called '{command.target}'. For a part of a title, write: unsubscribe PART")
    feed = job.feed(command.target)
    subscriptions.unsubscribe(job.app, feed)
    return [Section(f"{phrases.unsubscribed(feed)} To take that back: {job.app.how_to_reply} with 'undo'.")]


def _pause(job: Job, command: Command) -> list[Section]:
    feed = job.feed(command.target)
    subscriptions.pause(job.app, feed)
    return [Section(f"Paused {feed.label}. 'resume' starts it again.")]


def _resume(job: Job, command: Command) -> list[Section]:
    feed = job.feed(command.target)
    subscriptions.resume(job.app, feed)
    return [Section(f"Resumed {feed.label}.")]


def _move(job: Job, command: Command) -> list[Section]:
    feed, category = _feed_and_value(job, command, "CATEGORY")
    return [Section(phrases.moved(subscriptions.change(job.app, feed, [f"category={category}"])))]


def _rename(job: Job, command: Command) -> list[Section]:
    if names := re.fullmatch(r"(?:category|folder) (.+?) to (.+)", command.target, re.IGNORECASE):
        old, new = (categories.clean(name.strip(QUOTES)) for name in names.groups())
        renamed = subscriptions.rename_category(job.app, old, new)
        moved = f"Moved {phrases.count(renamed.feeds, 'feed')} from {old} to {renamed.category}"
        kept = ", which keeps its own settings" if renamed.existed else ""
        return [Section(f"{moved}{kept}. The mail that is there already stays where it is.")]
    feed, title = _feed_and_value(job, command, "TITLE")
    return [Section(f"{feed.title} is now called {subscriptions.change(job.app, feed, [f'title={title}']).title}.")]


def _undo(job: Job, command: Command) -> list[Section]:
    ours = [each for each in job.request.replies_to[:1] if each.endswith(f"@{DOMAIN}>")]
    restored = undo.undo(job.app, about=ours)
    job.concerned.update(each.subject.id for each in restored if isinstance(each.subject, Subscription))
    return [Section("Undone.", list(map(phrases.restored, restored)))]


def _feed_and_value(job: Job, command: Command, what: str) -> tuple[Subscription, str]:
    """A title may itself hold "to", so each place is tried, from the first on."""
    failure = UserError(f"Write it as: {command.verb} FEED to {what}")
    for word in _TO.finditer(command.target):
        try:
            reference = command.target[: word.start()].strip(QUOTES)
            if reference and _fits_a_longer_title(job, command.target, word.end()):
                continue
            return job.feed(reference), command.target[word.end() :].strip(QUOTES)
        except StorageError:
            raise
        except UserError as error:
            failure = error
    raise failure


def _fits_a_longer_title(job: Job, text: str, after: int) -> bool:
    longer = {text[: word.start()].strip(QUOTES).casefold() for word in _TO.finditer(text, after)}
    return bool(longer) and any(each.title.casefold() in longer for each in job.app.feeds())


HANDLERS: dict[str, Handler] = {
    "unsubscribe": _unsubscribe,
    "pause": _pause,
    "resume": _resume,
    "move": _move,
    "rename": _rename,
    "undo": _undo,
}

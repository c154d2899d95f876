"""Reads the arguments of each command in a mail, calls it, and words its result."""

import asyncio
import re
from collections.abc import Sequence
from itertools import groupby

from gateway.commands import feed_lists, fetching, lookup, phrases, preview, renaming, subscriptions, undo, viewing
from gateway.common import categories, durations, redaction
from gateway.common.errors import UserError
from gateway.common.filters import QUOTES
from gateway.common.model import DOMAIN, FeedSpec, Subscription
from gateway.compose import messages
from gateway.compose.notices import Attachment, Section
from gateway.control import filter_handlers, help
from gateway.control.context import Context, Handler
from gateway.control.grammar import Command
from gateway.lists import starters
from gateway.maintenance import reading_report

_TO = re.compile(r"(?:^| )(?:to|into|as) ", re.IGNORECASE)
_PREVIEWED = 50


async def import_file(
    mail: Context, name: str, data: bytes, companions: Sequence[feed_lists.Companion] = ()
) -> list[Section]:
    try:
        report = await asyncio.to_thread(feed_lists.import_list, mail.app, name, data, companions, caller_fetches=True)
    except UserError as error:
        return [Section(str(error))]
    added = [
        f"{redaction.of_title(feed.title or feed.url)}, in {categories.folder(feed.category)}"
        + phrases.every(feed.every)
        for feed in report.added
    ]
    sections = [Section(f"{name}: {phrases.imported(report)}", added)]
    for heading, lines in (("Skipped:", report.skipped), ("Also:", report.notes)):
        sections += [Section(heading, list(map(redaction.of_text, lines)))] if lines else []
    new = set(report.subscription_ids)
    feeds = [each for each in await asyncio.to_thread(mail.app.feeds) if each.id in new]
    return sections + ([phrases.refreshed(await fetching.refresh(mail.session, feeds))] if added else [])


async def _starter(mail: Context, command: Command) -> list[Section]:
    if command.target not in starters.DESCRIPTIONS:
        return [help.starter_offer(mail.session.destination)]
    return await import_file(mail, f"The starter list '{command.target}'", starters.read(command.target))


async def _subscribe(mail: Context, command: Command) -> list[Section]:
    every = durations.interval(command.every) if command.every else None
    result = await fetching.subscribe(
        mail.session, FeedSpec(command.target, category=command.category, every=every, page=command.page)
    )
    mail.concerned.add((result.outcome or result).subscription.id)
    return [phrases.subscribed(result)]


async def _refresh(mail: Context, command: Command) -> list[Section]:
    is_all = command.target.lower() == "all" or not (command.target or mail.topic)
    feeds = await asyncio.to_thread(lambda: mail.app.feeds() if is_all else mail.feed(command.target))
    return [phrases.refreshed(await fetching.refresh(mail.session, feeds))]


async def _use_it(mail: Context, command: Command) -> list[Section]:
    if not (mail.topic and mail.topic.offer):
        raise UserError("Send it as a reply to the notice that offers a new address.")
    return phrases.switched(
        await fetching.use_offer(mail.session, await asyncio.to_thread(mail.feed, ""), mail.topic.offer)
    )


def _unsubscribe(mail: Context, command: Command) -> list[Section]:
    if command.is_bare_line and not lookup.is_title(mail.app, command.target):
        raise UserError(f"No feed is called '{command.target}'. For a part of a title, write: unsubscribe PART")
    subscriptions.unsubscribe(mail.app, feed := mail.feed(command.target))
    return [
        Section(f"{phrases.unsubscribed(feed)} To take that back: {mail.session.destination.how_to_reply} with 'undo'.")
    ]


def _pause(mail: Context, command: Command) -> list[Section]:
    subscriptions.pause(mail.app, feed := mail.feed(command.target))
    return [Section(f"Paused {feed.label}. 'resume' starts it again.")]


def _resume(mail: Context, command: Command) -> list[Section]:
    subscriptions.resume(mail.app, feed := mail.feed(command.target))
    return [Section(f"Resumed {feed.label}.")]


def _move(mail: Context, command: Command) -> list[Section]:
    return [Section(phrases.moved(subscriptions.move(mail.app, *_feed_and_value(mail, command, "CATEGORY"))))]


def _rename(mail: Context, command: Command) -> list[Section]:
    if names := re.fullmatch(r"(?:category|folder) (.+?) to (.+)", command.target, re.IGNORECASE):
        return [
            Section(
                phrases.renamed_category(
                    renaming.rename_category(mail.app, names[1].strip(QUOTES), names[2].strip(QUOTES))
                )
            )
        ]
    feed, title = _feed_and_value(mail, command, "TITLE")
    return [Section(phrases.renamed(feed, subscriptions.rename(mail.app, feed, title)))]


def _undo(mail: Context, command: Command) -> list[Section]:
    restored = undo.undo(mail.app, about=[each for each in mail.request.replies_to[:1] if each.endswith(f"@{DOMAIN}>")])
    mail.concerned.update(each.subject.id for each in restored if isinstance(each.subject, Subscription))
    return [Section("Undone.", list(map(phrases.restored, restored)))]


def _list(mail: Context, command: Command) -> list[Section]:
    sections = [Section(f"You follow {phrases.count(len(feeds := mail.app.feeds()), 'feed')}.")]
    for category, members in groupby(feeds, lambda each: each.category):
        points = [each.whole_label + (f": {note}" if (note := phrases.trouble(each)) else "") for each in members]
        sections.append(Section(category or categories.UNSORTED, points))
    return sections


def _status(mail: Context, command: Command) -> list[Section]:
    status = viewing.status(mail.app)
    troubled = [f"{each.whole_label}: {note}" for each in status.feeds if (note := phrases.trouble(each))]
    return [Section(phrases.tally(status.feeds), troubled), *map(Section, phrases.outbox(status))]


async def _preview(mail: Context, command: Command) -> list[Section]:
    shown = await preview.preview(mail.session, command.target or (await asyncio.to_thread(mail.feed, "")).handle)
    points = [f"{messages.subject(each.item)}: {each.outcome}, as {each.reason}" for each in shown.entries[:_PREVIEWED]]
    return [
        Section(
            f"{shown.title} lists {phrases.count(len(shown.entries), 'item')}.", list(map(redaction.of_text, points))
        )
    ]


def _export(mail: Context, command: Command) -> list[Section]:
    name, media_type = ("feeds.xml", "application/xml") if command.target else ("feedpost.opml", "text/x-opml")
    mail.attachments.append(Attachment(name, media_type, feed_lists.export_list(mail.app, command.target or "opml")))
    return [Section("Your subscriptions are attached, without any logins.")]


def _raw(mail: Context, command: Command) -> list[Section]:
    feed = mail.feed(command.target)
    # As plain bytes, so that no client renders or runs what a site sent.
    mail.attachments.append(Attachment(f"{feed.handle}.txt", "application/octet-stream", viewing.raw(mail.app, feed)))
    return [Section(f"The last response of {feed.label} is attached.")]


def _feed_and_value(mail: Context, command: Command, what: str) -> tuple[Subscription, str]:
    """Splits `FEED to VALUE`. A title may itself hold "to", so each place is tried, from the first on."""
    text, failure = command.target, UserError(f"Write it as: {command.verb} FEED to {what}")
    for word in _TO.finditer(text):
        reference = text[: word.start()].strip(QUOTES)
        longer = {text[: later.start()].strip(QUOTES).casefold() for later in _TO.finditer(text, word.end())}
        try:
            if not (reference and longer and any(each.title.casefold() in longer for each in mail.app.feeds())):
                return mail.feed(reference), text[word.end() :].strip(QUOTES)
        except UserError as error:
            failure = error
    raise failure


HANDLERS: dict[str, Handler] = {
    "subscribe": _subscribe,
    "unsubscribe": _unsubscribe,
    "move": _move,
    "rename": _rename,
    "pause": _pause,
    "resume": _resume,
    "refresh": _refresh,
    "use it": _use_it,
    "undo": _undo,
    "list": _list,
    "status": _status,
    "preview": _preview,
    "raw": _raw,
    "report": lambda mail, _: reading_report.on_all_feeds(mail.session.destination),
    "export": _export,
    "starter": _starter,
    "help": lambda mail, _: help.sections(mail.session.destination),
    **filter_handlers.HANDLERS,
}

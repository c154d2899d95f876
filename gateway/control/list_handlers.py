"""Imports a list that has come by mail, and words the result so that it fits a screen."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gateway.commands import feed_lists, fetching, filed_mail, phrases
from gateway.commands.results import Imported, Refreshed
from gateway.common import categories, redaction
from gateway.common.errors import UserError
from gateway.common.markup import shortened
from gateway.common.model import Subscription
from gateway.compose import notices
from gateway.compose.notices import Attachment, Section
from gateway.control import help
from gateway.control.context import Context
from gateway.control.grammar import Command
from gateway.lists import starters

_MOST_POINTS = 3
_MOST_FEEDS = 8


async def import_file(
    mail: Context, name: str, data: bytes, companions: Sequence[feed_lists.Companion] = (), *, catch_up: bool = False
) -> list[Section]:
    app = mail.app
    try:
        report = await asyncio.to_thread(
            feed_lists.import_list, app, name, data, companions, caller_fetches=True, catch_up=catch_up
        )
    except UserError as error:
        return [Section(str(error))]
    new = set(report.subscription_ids)

    def added() -> list[Subscription]:
        return [each for each in app.feeds() if each.id in new]

    fetched = await fetching.refresh(mail.session, await asyncio.to_thread(added)) if report.added else None
    await filed_mail.create_folders(mail.session, await asyncio.to_thread(added))
    whole = _in_full(name, report, fetched, catch_up=catch_up)
    if len(report.added) <= _MOST_FEEDS and all(len(each.points) <= _MOST_POINTS + 1 for each in whole[1:]):
        return whole
    mail.attachments.append(Attachment("import.txt", "text/plain", notices.as_text(whole).encode()))
    tops = Counter(categories.folder(each.category).partition("/")[0] for each in report.added)
    places = ", ".join(phrases.first_of([f"{shortened(top, 30)} ({number:,})" for top, number in tops.most_common()]))
    return [
        Section(whole[0].text + f" They are in {places}." * bool(tops)),
        *(replace(each, points=phrases.first_of(each.points, _MOST_POINTS)) for each in whole[1:]),
        *mail.with_undo(Section("The attachment has the whole report of this import."), has_changed=report.added),
    ]


async def starter(mail: Context, command: Command) -> list[Section]:
    if command.target not in starters.DESCRIPTIONS:
        return [help.starter_offer(mail.session.destination)]
    name = f"The starter list '{command.target}'"
    return await import_file(mail, name, starters.read(command.target), catch_up=command.catch_up)


def _in_full(name: str, report: Imported, fetched: Refreshed | None, *, catch_up: bool) -> list[Section]:
    added = [
        f"{redaction.of_title(feed.title or feed.url)}, in {categories.folder(feed.category)}"
        + phrases.every(feed.every)
        for feed in report.added
    ]
    caught_up = " What they have now arrives as read." * bool(catch_up and added)
    sections = [Section(f"{name}: {phrases.imported(report)}{caught_up}", added)]
    sections += [phrases.refreshed(fetched)] if fetched else []
    for heading, lines in (("Skipped:", report.skipped), ("Also:", report.notes)):
        sections += [Section(heading, list(map(redaction.of_text, lines)))] if lines else []
    return sections

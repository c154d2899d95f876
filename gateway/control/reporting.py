"""Commands that only look."""

from itertools import groupby

from gateway.commands import feed_lists, lookup, phrases
from gateway.common import categories
from gateway.compose.notices import Attachment, Section
from gateway.control import help
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job
from gateway.maintenance import reading_report


def _help(job: Job, command: Command) -> list[Section]:
    return help.help_sections(job.app)


def _list(job: Job, command: Command) -> list[Section]:
    feeds = job.app.feeds()
    sections = [Section(f"You follow {phrases.count(len(feeds), 'feed')}.")]
    for category, members in groupby(feeds, lambda each: each.category):
        points = [each.whole_label + (f": {note}" if (note := phrases.trouble(each)) else "") for each in members]
        sections.append(Section(category or categories.UNSORTED, points))
    return sections


def _status(job: Job, command: Command) -> list[Section]:
    feeds = job.app.feeds()
    troubled = [f"{each.whole_label}: {note}" for each in feeds if (note := phrases.trouble(each))]
    return [Section(phrases.tally(feeds), troubled), *map(Section, phrases.outbox_lines(job.app))]


def _export(job: Job, command: Command) -> list[Section]:
    name, media_type = ("feeds.xml", "application/xml") if command.target else ("feedpost.opml", "text/x-opml")
    job.attachments.append(Attachment(name, media_type, feed_lists.export_list(job.app, command.target or "opml")))
    return [Section("Your subscriptions are attached, without any logins.")]


def _raw(job: Job, command: Command) -> list[Section]:
    feed = job.feed(command.target)
    # As plain bytes, so that no client renders or runs what a site sent.
    job.attachments.append(
        Attachment(f"{feed.handle}.txt", "application/octet-stream", lookup.last_response(job.app, feed))
    )
    return [Section(f"The last response of {feed.label} is attached.")]


async def _report(job: Job, command: Command) -> list[Section]:
    return await reading_report.on_all_feeds(job.app, job.destination)


HANDLERS: dict[str, Handler] = {
    "report": _report,
    "help": _help,
    "list": _list,
    "status": _status,
    "export": _export,
    "raw": _raw,
}

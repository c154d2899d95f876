"""Commands that only look."""

from itertools import groupby

from gateway import categories, wording
from gateway.compose.notices import Attachment, Section
from gateway.control import texts
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job
from gateway.subscribing import finding, moving
from gateway.upkeep import reading_report


def _help(job: Job, command: Command) -> list[Section]:
    return texts.help_sections(job.app)


def _list(job: Job, command: Command) -> list[Section]:
    feeds = finding.listing(job.app)
    sections = [Section(f"You follow {wording.count(len(feeds), 'feed')}.")]
    for category, members in groupby(feeds, lambda each: each.category):
        points = [each.whole_label + (f": {note}" if (note := wording.trouble(each)) else "") for each in members]
        sections.append(Section(category or categories.UNSORTED, points))
    return sections


def _status(job: Job, command: Command) -> list[Section]:
    feeds = finding.listing(job.app)
    troubled = [f"{each.whole_label}: {note}" for each in feeds if (note := wording.trouble(each))]
    return [Section(wording.tally(feeds), troubled), *map(Section, wording.outbox_lines(job.app))]


def _export(job: Job, command: Command) -> list[Section]:
    name, media_type = ("feeds.xml", "application/xml") if command.target else ("feedpost.opml", "text/x-opml")
    job.attachments.append(Attachment(name, media_type, moving.export_list(job.app, command.target or "opml")))
    return [Section("Your subscriptions are attached, without any logins.")]


def _raw(job: Job, command: Command) -> list[Section]:
    feed = job.feed(command.target)
    # As plain bytes, so that no client renders or runs what a site sent.
    job.attachments.append(
        Attachment(f"{feed.handle}.txt", "application/octet-stream", finding.last_response(job.app, feed))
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

"""Carries out a request, and words the answer."""

import asyncio
from itertools import groupby

from gateway import categories, durations, subscriptions, urls, wording
from gateway.app import App
from gateway.compose.notices import Attachment, Notice, Section
from gateway.control import grammar, texts
from gateway.control.grammar import Command
from gateway.control.reading import Request
from gateway.errors import StorageError, UserError
from gateway.lists import starters
from gateway.markup import shortened
from gateway.model import Listing
from gateway.polling import Poller


async def carry_out(app: App, poller: Poller, request: Request) -> Notice:
    subject = request.subject if request.subject_is_own else ""
    parsed = await asyncio.to_thread(grammar.parse, subject, request.lines, bool(request.files))
    job = _Job(app, poller)
    for name, data in request.files:
        job.sections += await asyncio.to_thread(_import, app, name or "The list", data)
    for subscribing, commands in groupby(parsed.commands, lambda command: command.verb == "subscribe"):
        if subscribing:  # their first fetches need not wait for each other
            for sections in await asyncio.gather(*map(job.run, commands)):
                job.sections += sections
        else:
            for command in commands:
                job.sections += await job.run(command)
    job.sections += map(Section, parsed.mistakes)
    if not job.sections:
        job.sections = [
            Section("Your message had no command and no OPML file, so nothing was done."),
            *job.help(),
        ]
    title = shortened(urls.without_logins(request.subject[:2000]), 200) or "your message"
    title = title if title.lower().startswith("re:") else f"Re: {title}"
    return Notice(title, job.sections, job.attachments, request.message_id)


def _import(app: App, name: str, data: bytes) -> list[Section]:
    try:
        report = subscriptions.import_list(app, data)
    except StorageError:
        raise
    except UserError as error:
        return [Section(f"{name} was not imported: {error}")]
    added = [f"{feed.title or feed.url}, in {categories.folder(feed.category)}" for feed in report.added]
    summary = f"{name}: {wording.imported(report)}" + (" Their items are on the way." if added else "")
    return [Section(summary, added), *([Section("Skipped:", report.skipped)] if report.skipped else [])]


class _Job:
    def __init__(self, app: App, poller: Poller) -> None:
        self.sections: list[Section] = []
        self.attachments: list[Attachment] = []
        self._app = app
        self._poller = poller

    async def run(self, command: Command) -> list[Section]:
        try:
            if command.verb == "subscribe":
                return await self._subscribe(command)
            if command.verb == "starter":
                return await asyncio.to_thread(self._starter, command.target)
            if command.verb == "unsubscribe":
                return await asyncio.to_thread(self._unsubscribe, command.target)
            return await asyncio.to_thread(
                {"list": self._list, "export": self._export, "help": self.help}[command.verb]
            )
        except StorageError:
            raise
        except UserError as error:
            return [Section(f"Could not {command.verb}: {error}")]

    def help(self) -> list[Section]:
        return texts.help_sections(self._app.settings.control.address)

    async def _subscribe(self, command: Command) -> list[Section]:
        every = durations.interval(command.every) if command.every else None
        feed = Listing(command.target, category=command.category, every=every)
        subscription, is_new = await asyncio.to_thread(subscriptions.subscribe, self._app, feed)
        if not is_new:
            return [Section(wording.already_subscribed(subscription))]
        outcome = await self._poller.first_poll(subscription)
        return [Section(wording.subscribed(subscription, outcome), outcome.other_feeds if outcome else ())]

    def _starter(self, name: str) -> list[Section]:
        if name not in starters.DESCRIPTIONS:
            return [texts.starter_offer()]
        return _import(self._app, f"The starter list '{name}'", starters.read(name))

    def _unsubscribe(self, reference: str) -> list[Section]:
        subscription = subscriptions.find(self._app, reference)
        subscriptions.unsubscribe(self._app, subscription)
        again = f"subscribe {subscription.url}" + (f" in {subscription.category}" if subscription.category else "")
        return [Section(f"{wording.unsubscribed(subscription)} To undo this, send:", literal=again)]

    def _list(self) -> list[Section]:
        feeds = subscriptions.listing(self._app)
        sections = [Section(f"You follow {wording.count(len(feeds), 'feed')}.")]
        for category, members in groupby(feeds, lambda each: each.category):
            points = [each.label + (f": {note}" if (note := wording.trouble(each)) else "") for each in members]
            sections.append(Section(category or categories.UNSORTED, points))
        return sections

    def _export(self) -> list[Section]:
        self.attachments.append(Attachment("feedpost.opml", "text/x-opml", subscriptions.export_list(self._app)))
        return [Section("Your subscriptions are attached as OPML, without any logins.")]

"""Carries out a request, and words the answer."""

import asyncio
from dataclasses import dataclass
from itertools import groupby

from gateway.commands import feed_lists
from gateway.common import redaction, urls
from gateway.common.errors import StorageError, UserError
from gateway.common.markup import shortened
from gateway.compose.notices import Notice, Section
from gateway.context.app import App
from gateway.control import adding, changing, grammar, help, reporting, sifting
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job
from gateway.control.request_parser import Request
from gateway.deliver.destination import Destination
from gateway.refresh.poller import Poller
from gateway.state import conversations

_HANDLERS: dict[str, Handler] = {**adding.HANDLERS, **changing.HANDLERS, **sifting.HANDLERS, **reporting.HANDLERS}


@dataclass(frozen=True, slots=True)
class Answer:
    notice: Notice
    about: int | None = None
    """The one subscription that it concerns, to which a reply then applies."""


async def carry_out(app: App, poller: Poller, destination: Destination, request: Request) -> Answer:
    topic = await asyncio.to_thread(
        app.database.reading, lambda db: conversations.topic_of(db, app.account.id, request.replies_to)
    )
    subject = request.subject if request.subject_is_own else ""
    parsed = await asyncio.to_thread(grammar.parse, subject, request.lines, bool(request.files), topic is not None)
    job = Job(app, poller, destination, request, topic)
    sections = [Section(request.problem)] if request.problem else []
    lists = [(name, data) for name, data in request.files if not feed_lists.is_companion(data)] or request.files
    companions = [feed_lists.Companion(data) for _, data in request.files if feed_lists.is_companion(data)]
    for name, data in lists:
        sections += await adding.import_file(job, name or "The list", data, companions)
    for subscribing, commands in groupby(parsed.commands, lambda command: command.verb == "subscribe"):
        runs = [_run(job, command) for command in commands]
        # First fetches need not wait for each other.
        for each in await asyncio.gather(*runs) if subscribing else [await run for run in runs]:
            sections += each
    sections += (Section(redaction.of_text(each)) for each in parsed.mistakes)
    if not sections:
        nothing = Section("Your message had no command and no OPML file, so nothing was done.")
        sections = [nothing, *help.help_sections(app)]
    title = shortened(redaction.of_text(urls.without_logins(request.subject[:2000])), 200) or "your message"
    title = title if title.lower().startswith("re:") else f"Re: {title}"
    notice = Notice(title, sections, job.attachments, request.message_id, request.replies_to[::-1])
    return Answer(notice, about=job.concerned.pop() if len(job.concerned) == 1 else None)


async def _run(job: Job, command: Command) -> list[Section]:
    handler = _HANDLERS[command.verb]
    try:
        result = await asyncio.to_thread(handler, job, command)
        return result if isinstance(result, list) else await result
    except StorageError:
        raise
    except UserError as error:
        return [Section(f"'{command.verb}' was not done: {redaction.of_text(str(error))}")]

"""`serve`: the scheduler, delivery and the servers in one event loop."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from gateway import wording
from gateway.app import App
from gateway.control import smtp
from gateway.control.desk import Desk
from gateway.deliver import deliver
from gateway.errors import UserError
from gateway.polling import Poll, Poller
from gateway.refresh import Outcome
from gateway.service.chores import Chore
from gateway.service.folders import Folders
from gateway.service.listeners import Listeners
from mailstore.imap.server import Server

TICK_SECONDS = 2
_THREAD_SWITCH_SECONDS = 0.001  # after each system call, a client's thread may wait this long for a busy one

log = logging.getLogger(__name__)


class Service:
    def __init__(self, app: App) -> None:
        self._app = app
        self._poller = Poller(app, self._polled)
        self._desk = Desk(app, self._poller)
        self._folders = Folders(app)
        self._polling = Chore(self._poll)
        self._answering = Chore(self._answer)
        self._delivering = Chore(self._deliver)
        self._chores = (self._polling, self._answering, self._delivering)

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Until SIGTERM or Ctrl-C."""
        stopping = asyncio.Event()
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
        sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        async with self._poller:
            listeners = Listeners(self._app)
            clock = AsyncIOScheduler(timezone=UTC)
            # With the default grace time, a tick missed while the machine slept would be skipped.
            clock.add_job(self._tick, "interval", seconds=TICK_SECONDS, coalesce=True, misfire_grace_time=None)
            await asyncio.to_thread(self._desk.welcome)
            await asyncio.to_thread(deliver, self._app)
            await self._listen(listeners)
            self._folders.claim()
            tasks = [asyncio.create_task(chore.run()) for chore in self._chores]
            clock.start()
            try:
                await self._tick()
                on_ready()
                await stopping.wait()
            finally:
                clock.shutdown(wait=False)
                listeners.close()
                for task in tasks:
                    task.cancel()

    async def _listen(self, listeners: Listeners) -> None:
        settings = self._app.settings
        if settings.imap.enabled:
            await listeners.open("imap", settings.imap, Server(self._folders.of_account).connection)
        if settings.smtp.enabled:
            await listeners.open(
                "smtp",
                settings.smtp,
                lambda door, encrypted: smtp.Connection(door, settings.control.address, self._accept, encrypted),
            )

    async def _tick(self) -> None:
        for chore in self._chores:
            chore.wake()

    async def _accept(self, content: bytes) -> None:
        await asyncio.to_thread(self._desk.accept, content)
        self._answering.wake()

    async def _answer(self) -> None:
        while await self._desk.answer_next():
            self._delivering.wake()
            self._polling.wake()

    async def _poll(self) -> None:
        for poll in await self._poller.start_due():
            poll.add_done_callback(_log_failure)

    def _polled(self, outcome: Outcome) -> None:
        if outcome.new or outcome.edited:
            self._delivering.wake()
        if outcome.new:
            log.info("%s: %s", outcome.subscription.title, wording.count(outcome.new, "new item"))
        elif outcome.error and outcome.error != outcome.subscription.source.error:
            log.warning("%s", wording.failed(outcome))

    async def _deliver(self) -> None:
        delivery = await asyncio.to_thread(deliver, self._app)
        if delivery.error:
            raise UserError(f"Mail is waiting: {delivery.error}.")
        if delivery.delivered:
            await asyncio.to_thread(self._app.database.release_space)


def _log_failure(poll: Poll) -> None:
    if not poll.cancelled() and (error := poll.exception()):
        log.error("%s", error)

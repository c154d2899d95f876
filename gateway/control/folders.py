"""The folder entrances: commands saved in `Control`, and items dragged into `Unsubscribe`.

A message is recorded as taken before it is moved, so it is acted on once whenever we are killed.
Mail that is not obeyed stays where it is.
"""

import asyncio
import logging
from collections.abc import Callable

from gateway.common import categories
from gateway.common.errors import StorageError
from gateway.context import job_locks
from gateway.context.app import App
from gateway.control import authority, request_parser, requests
from gateway.deliver.destination import Destination
from gateway.state import conversations
from mailstore.maildir.names import INBOX
from mailstore.remote.account import RemoteError
from mailstore.trays import Held, LocalTray, RemoteTray, Tray

CONTROL, UNSUBSCRIBE = ("Control",), ("Unsubscribe",)
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 300
_STANDBY_SECONDS = 5

log = logging.getLogger(__name__)


class ControlFolders:
    def __init__(self, app: App, destination: Destination, on_taken: Callable[[], None] = lambda: None) -> None:
        self._app = app
        self._destination = destination
        self._on_taken = on_taken
        self._passed_over: dict[tuple[str, ...], set[Held]] = {CONTROL: set(), UNSUBSCRIBE: set()}

    async def look(self) -> None:
        """Once, in both folders. Raises RemoteError or OSError."""
        maildir, pool = self._app.maildir, self._destination.pool
        for folder in self._passed_over:
            if pool:
                async with pool.client() as client:
                    await self._empty(RemoteTray(client, folder), folder)
            elif maildir.exists(folder) or maildir.exists(INBOX):  # else its disk may be unmounted
                await asyncio.to_thread(maildir.provide, folder)
                await self._empty(LocalTray(maildir, folder), folder)

    async def watch_remote(self, folder: tuple[str, ...]) -> None:
        """For ever, with IDLE, whenever no other worker is watching."""
        assert self._destination.pool is not None
        pause, last_error = _FIRST_PAUSE, ""
        while True:
            try:
                async with job_locks.hold(self._app, f"watch {folder[0]}") as held:
                    while held and held.is_sure():
                        async with self._destination.pool.client() as client:
                            await self._empty(tray := RemoteTray(client, folder), folder)
                            pause, last_error = _FIRST_PAUSE, ""
                            await tray.wait()
                await asyncio.sleep(_STANDBY_SECONDS)
            except StorageError:  # the chores tell of that
                await asyncio.sleep(_STANDBY_SECONDS)
            except Exception as error:
                if str(error) != last_error:
                    log.warning(
                        "Cannot watch the folder %s: %s", folder[0], error, extra={"account": self._app.account.name}
                    )
                last_error = str(error)
                await asyncio.sleep(max(pause, error.wait if isinstance(error, RemoteError) else 0))
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _empty(self, tray: Tray, folder: tuple[str, ...]) -> None:
        contents = await tray.contents()
        passed_over = self._passed_over[folder] = self._passed_over[folder].intersection(contents)
        for held in (each for each in contents if each not in passed_over):
            if not (header := await tray.read(held, header_only=True)):
                continue
            take = self._take_command if folder == CONTROL else self._take_item
            if await take(tray, held, f"{folder[0]} {held.key}", header):
                self._on_taken()
            else:
                passed_over.add(held)

    async def _take_command(self, tray: Tray, held: Held, key: str, header: bytes) -> bool:
        if not await asyncio.to_thread(self._is_taken, key):
            allowed = await asyncio.to_thread(authority.may_command_from_folder, self._app, held.is_draft, header)
            if not allowed or request_parser.is_automatic(header):
                return False
            content = (
                await tray.read(held)
                if held.size <= request_parser.MAX_BYTES
                else request_parser.stand_in_for_oversized(header)
            )
            if not content:
                return False
            await asyncio.to_thread(requests.accept, self._app.database, self._app.account.id, content, key)
        await tray.move(held, INBOX, as_read_mail=True)
        return True

    async def _take_item(self, tray: Tray, held: Held, key: str, header: bytes) -> bool:
        message_id = request_parser.message_id_of(header)
        topic = await asyncio.to_thread(
            self._app.database.reading, lambda db: conversations.topic_of(db, self._app.account.id, [message_id])
        )
        if topic is None:
            return False
        as_a_reply = f"Subject: Unsubscribe\nMessage-ID: {message_id}\nIn-Reply-To: {message_id}\n\nunsubscribe\n"
        await asyncio.to_thread(requests.accept, self._app.database, self._app.account.id, as_a_reply.encode(), key)
        await tray.move(held, categories.levels(topic.folder or ""), as_read_mail=False)
        return True

    def _is_taken(self, key: str) -> bool:
        return self._app.database.reading(lambda db: conversations.is_taken(db, self._app.account.id, key))

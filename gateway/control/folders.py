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
from gateway.context.backoff import Backoff
from gateway.control import authority, request_parser, requests
from gateway.deliver.interface import Destination
from gateway.state import conversations
from mailstore.folders import MailFolder, Message
from mailstore.maildir.names import INBOX
from mailstore.remote.account import RemoteError

FOLDERS = CONTROL, UNSUBSCRIBE = "Control", "Unsubscribe"
_STANDBY_SECONDS = 5

log = logging.getLogger(__name__)


class ControlFolders:
    def __init__(self, destination: Destination, on_taken: Callable[[], None]) -> None:
        self._app = destination.app
        self._destination = destination
        self._on_taken = on_taken
        self._passed_over: dict[str, set[Message]] = {name: set() for name in FOLDERS}

    async def look(self) -> None:
        """Takes the requests that are in both folders now. Raises RemoteError or OSError."""
        for name in FOLDERS:
            async with self._destination.folder(name) as folder:
                if folder:
                    await self._empty(folder, name)

    async def watch(self, name: str) -> None:
        """Takes the requests that come into one folder, for ever, whenever no other worker is watching it."""
        pause, last_error = Backoff(1, 300), ""
        while True:
            try:
                async with job_locks.hold(self._app, f"watch {name}") as held:
                    while held and held.is_sure():
                        async with self._destination.folder(name) as folder:
                            if folder is None:
                                return
                            await self._empty(folder, name)
                            pause.reset()
                            last_error = ""
                            await folder.wait()
                await asyncio.sleep(_STANDBY_SECONDS)
            except StorageError:  # the other jobs tell of that
                await asyncio.sleep(_STANDBY_SECONDS)
            except Exception as error:
                if str(error) != last_error:
                    log.warning(
                        "Cannot watch the folder %s: %s", name, error, extra={"account": self._app.account.name}
                    )
                last_error = str(error)
                await pause.wait(error.wait if isinstance(error, RemoteError) else 0)

    async def _empty(self, folder: MailFolder, name: str) -> None:
        contents = await folder.messages()
        passed_over = self._passed_over[name] = self._passed_over[name].intersection(contents)
        for message in (each for each in contents if each not in passed_over):
            if not (header := await folder.read(message, header_only=True)):
                continue
            take = self._take_command if name == CONTROL else self._take_item
            if await take(folder, message, f"{name} {message.key}", header):
                self._on_taken()
            else:
                passed_over.add(message)

    async def _take_command(self, folder: MailFolder, message: Message, key: str, header: bytes) -> bool:
        if not await asyncio.to_thread(self._is_taken, key):
            is_draft = "\\draft" in message.flags
            allowed = await asyncio.to_thread(
                authority.may_command_from_folder, self._destination, header, is_draft=is_draft
            )
            if not allowed or request_parser.is_automatic(header):
                return False
            is_readable = message.size <= request_parser.MAX_BYTES
            if not (
                content := await folder.read(message) if is_readable else request_parser.stand_in_for_oversized(header)
            ):
                return False
            await asyncio.to_thread(requests.accept, self._app.database, self._app.account.id, content, key)
        await folder.move(message, INBOX, as_read_mail=True)
        return True

    async def _take_item(self, folder: MailFolder, message: Message, key: str, header: bytes) -> bool:
        database, account, message_id = self._app.database, self._app.account.id, request_parser.message_id_of(header)
        if not (
            topic := await asyncio.to_thread(
                database.reading, lambda db: conversations.topic_of(db, account, [message_id])
            )
        ):
            return False
        as_a_reply = f"Subject: Unsubscribe\nMessage-ID: {message_id}\nIn-Reply-To: {message_id}\n\nunsubscribe\n"
        await asyncio.to_thread(requests.accept, database, account, as_a_reply.encode(), key)
        await folder.move(message, categories.levels(topic.folder or ""), as_read_mail=False)
        return True

    def _is_taken(self, key: str) -> bool:
        return self._app.database.reading(lambda db: conversations.is_taken(db, self._app.account.id, key))

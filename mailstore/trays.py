"""A folder in which a user puts messages for a program to pick up, in a Maildir or on a server."""

import asyncio
import os
from contextlib import suppress
from typing import NamedTuple, Protocol

from mailstore.index.messages import key_of, letters_of
from mailstore.maildir import names
from mailstore.maildir.names import Folder
from mailstore.maildir.store import Maildir
from mailstore.remote.client import Client

_HEADER_BYTES = 2**16
_IDLE_SECONDS = 240
_POLL_SECONDS = 10


class Held(NamedTuple):
    key: str
    """Lasts while the message is in the tray, and is never given to another."""
    is_draft: bool
    size: int
    place: str


class Tray(Protocol):
    async def contents(self) -> list[Held]:
        """Leaves out those that are marked deleted."""

    async def read(self, held: Held, header_only: bool = False) -> bytes:
        """Empty if it has gone."""

    async def move(self, held: Held, target: Folder, as_read_mail: bool) -> None: ...


class LocalTray:
    def __init__(self, maildir: Maildir, folder: Folder) -> None:
        self._maildir = maildir
        self._folder = folder

    async def contents(self) -> list[Held]:
        return await asyncio.to_thread(self._contents)

    async def read(self, held: Held, header_only: bool = False) -> bytes:
        return await asyncio.to_thread(self._read, held.place, _HEADER_BYTES if header_only else -1)

    async def move(self, held: Held, target: Folder, as_read_mail: bool) -> None:
        await asyncio.to_thread(self._move, held.place, target, as_read_mail)

    def _contents(self) -> list[Held]:
        found = []
        for file in sorted(self._maildir.files(self._folder), key=key_of):
            path, letters = self._maildir.path(self._folder) / file, letters_of(file)
            with suppress(FileNotFoundError):
                if "T" not in letters and path.is_file():
                    status = path.stat()  # a script may well use one name twice
                    found.append(
                        Held(f"{key_of(file)} {status.st_mtime_ns}", "D" in letters, status.st_size, str(path))
                    )
        return found

    def _read(self, path: str, limit: int) -> bytes:
        try:
            with open(path, "rb") as file:
                return file.read(limit)
        except FileNotFoundError:
            return b""

    def _move(self, path: str, target: Folder, as_read_mail: bool) -> None:
        self._maildir.provide(target)
        # Keywords are left behind, as their letters mean other things there.
        letters = "".join(filter(str.isupper, letters_of(os.path.basename(path))))
        with suppress(FileNotFoundError):  # a client has renamed it, and the next look finds it again
            data = self._read(path, -1)
            name = names.new_file_name("moved", len(data), names.wire_size(data))
            name = names.with_flags(name, letters.replace("D", "") + "S" if as_read_mail else letters)
            os.rename(path, self._maildir.path(target) / "cur" / name)


class RemoteTray:
    def __init__(self, client: Client, folder: Folder) -> None:
        self._client = client
        self._folder = folder

    async def contents(self) -> list[Held]:
        if (validity := await self._client.select(self._folder)) is None:
            await self._client.next_mark(self._folder)
            validity = await self._client.select(self._folder)
        return [
            Held(f"{validity}:{each.uid}", each.has("\\Draft"), each.size, str(each.uid))
            for each in await self._client.messages()
            if not each.has("\\Deleted")
        ]

    async def read(self, held: Held, header_only: bool = False) -> bytes:
        return await self._client.read(int(held.place), header_only)

    async def move(self, held: Held, target: Folder, as_read_mail: bool) -> None:
        if as_read_mail:
            await self._client.set_flags(int(held.place), "", "\\Seen")
        await self._client.move(int(held.place), target)

    async def wait(self) -> None:
        """Until something may have changed since `contents`."""
        if "IDLE" not in self._client.offers:
            await asyncio.sleep(_POLL_SECONDS)
        elif not self._client.link.has_news:
            await self._client.link.idle(_IDLE_SECONDS)

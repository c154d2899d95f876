"""Finds delivered items again, in the folder that they were put in, to see their flags or remove them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gateway.common import categories
from gateway.context.app import App
from gateway.deliver.destination import Destination
from gateway.state.items import Filed
from mailstore.index.flags import Flags
from mailstore.index.messages import key_of, letters_of
from mailstore.remote.client import Client, Mark, Stored


class Found(NamedTuple):
    flags: frozenset[str]
    """As IMAP names them, in lower case."""
    place: Path | int


class Shelf:
    """One folder."""

    def __init__(self, app: App, folder: str, client: Client | None) -> None:
        self._maildir = app.maildir
        self._folder = categories.levels(folder)
        self._client = client

    async def find(self, wanted: Sequence[Filed]) -> dict[int, Found] | None:
        """By item. None if the folder itself is not there."""
        if self._client is None:
            return await asyncio.to_thread(self._find_files, wanted)
        if (validity := await self._client.select(self._folder)) is None:
            return None
        marks = [Mark.parse(each.file) for each in wanted]
        uids = [mark.uid for mark in marks if mark and mark.validity == validity]
        stored: list[Stored] = await self._client.messages(*((min(uids), max(uids)) if len(uids) == len(marks) else ()))
        by_id = {each.message_id: each for each in stored}
        return {
            item.id: Found(frozenset(map(str.lower, found.flags)), found.uid)
            for item in wanted
            if (found := by_id.get(item.message_id))
        }

    async def remove(self, found: Found) -> bool:
        """False if it has changed since it was found."""
        if isinstance(found.place, Path):
            with suppress(FileNotFoundError):  # its flags are in its name
                await asyncio.to_thread(found.place.unlink)
                return True
        elif self._client:
            again = await self._client.messages(found.place, found.place)
            if [frozenset(map(str.lower, each.flags)) for each in again] == [found.flags]:
                await self._client.remove(found.place)
                return True
        return False

    def _find_files(self, wanted: Sequence[Filed]) -> dict[int, Found] | None:
        if not self._maildir.exists(self._folder):
            return None
        directory = self._maildir.path(self._folder)
        names = Flags.load(directory).by_letter
        files = {key_of(file): file for file in self._maildir.files(self._folder)}
        return {
            item.id: Found(frozenset(names.get(each, each).lower() for each in letters_of(file)), directory / file)
            for item in wanted
            if (file := files.get(item.file))
        }


@asynccontextmanager
async def shelf(app: App, destination: Destination, folder: str) -> AsyncIterator[Shelf]:
    if destination.pool:
        async with destination.pool.client() as client:
            yield Shelf(app, folder, client)
    else:
        yield Shelf(app, folder, None)

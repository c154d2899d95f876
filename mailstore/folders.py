"""One interface to a folder of mail, whether it is in a Maildir or on an IMAP server."""

import asyncio
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from mailstore import durable, long_paths, patient
from mailstore.index.flags import Flags, TooManyKeywords
from mailstore.index.messages import key_of, letters_of
from mailstore.maildir import names
from mailstore.maildir.names import INBOX, Folder
from mailstore.maildir.store import Maildir
from mailstore.remote.account import Refused
from mailstore.remote.client import Client, Mark, Stored

_HEADER_BYTES = 2**16
_IDLE_SECONDS = 20  # IDLE follows a folder that is renamed, and would not see a new one of its name
_UIDS_AT_ONCE = 100  # RFC 2683 advises lines of 1,000 bytes


class Message(NamedTuple):
    key: str
    """Lasts while the message is in the folder, and is never given to another."""
    flags: frozenset[str]
    """As IMAP names them, in lower case."""
    size: int
    place: str
    name: str
    """What `find` knows it by."""


class MailFolder(Protocol):
    """A folder of mail, local or remote. Its methods raise OSError or RemoteError."""

    async def messages(self) -> list[Message]:
        """Lists the messages that are not marked deleted, and creates the folder if it is missing."""

    async def find(self, delivered: Mapping[str, str], *, is_moved: bool = False) -> dict[str, Message]:
        """Looks for messages by Message-ID, each with the name that it was delivered under, here or elsewhere."""

    async def read(self, message: Message, *, header_only: bool = False) -> bytes:
        """Returns the message's bytes, which are empty if it has gone."""

    async def move(self, message: Message, target: Folder, *, as_read_mail: bool) -> None: ...

    async def move_all(self, messages: Sequence[Message], target: Folder) -> None:
        """Moves messages that were delivered here, with their flags and keywords."""

    async def mark(self, messages: Sequence[Message], flags: Sequence[str], *, is_set: bool) -> None:
        """Sets or clears flags and keywords, as IMAP names them. A keyword that the folder has no room for is left."""

    async def remove_all(self, messages: Sequence[Message]) -> None:
        """Deletes the messages, whatever their flags."""

    async def create(self) -> None:
        """Creates the folder and subscribes to it, if it is missing."""

    async def remove(self, message: Message) -> bool:
        """Deletes the message, unless its flags have changed since it was found."""

    async def wait(self) -> bool:
        """Waits until something may have changed since `messages`. Returns False at once if the folder cannot tell."""


class MaildirFolder:
    def __init__(self, maildir: Maildir, folder: Folder) -> None:
        self._maildir = maildir
        self._folder = folder

    async def messages(self) -> list[Message]:
        def listed() -> list[Message]:
            self._provide()
            found = self._described(sorted(self._maildir.files(self._folder), key=key_of))
            return [each for each in found.values() if "\\deleted" not in each.flags]

        return await asyncio.to_thread(listed)

    async def find(self, delivered: Mapping[str, str], *, is_moved: bool = False) -> dict[str, Message]:
        def found() -> dict[str, Message]:
            files = {key_of(file): file for file in self._maildir.files(self._folder)}
            keys = {message_id: name for message_id, name in delivered.items() if name in files}
            if len(keys) < len(delivered):
                renamed = self._maildir.renamed(self._folder, files.values())
                keys |= {each: key_of(renamed[each]) for each in (delivered.keys() - keys.keys()) & renamed.keys()}
            there = self._described([files[key] for key in keys.values()])
            return {message_id: there[key] for message_id, key in keys.items() if key in there}

        return await asyncio.to_thread(found)

    async def read(self, message: Message, *, header_only: bool = False) -> bytes:
        return await asyncio.to_thread(_read, message.place, _HEADER_BYTES if header_only else -1)

    async def move(self, message: Message, target: Folder, *, as_read_mail: bool) -> None:
        def move() -> None:
            self._maildir.provide(target)
            # Keywords are left behind, as their letters mean other things there.
            letters = "".join(filter(str.isupper, letters_of(os.path.basename(message.place))))
            with suppress(FileNotFoundError):  # a client has renamed it, and the next look finds it again
                data = _read(message.place, -1)
                name = names.new_file_name("moved", len(data), names.wire_size(data))
                name = names.with_flags(name, letters.replace("D", "") + "S" if as_read_mail else letters)
                patient.rename(message.place, self._maildir.path(target) / "cur" / name)

        await asyncio.to_thread(move)

    async def move_all(self, messages: Sequence[Message], target: Folder) -> None:
        def move() -> None:
            self._maildir.provide(target)
            directory = self._maildir.path(target)
            here, there = Flags.load(self._maildir.path(self._folder)), Flags.load(directory)
            place = str(directory)
            for each in messages:
                folder, old_name = os.path.split(each.place)
                base, letters = names.split_file_name(old_name)
                keywords = here.names("".join(filter(str.islower, letters)))
                # A message that has no room for its keywords stays, and so does one that a client has just renamed.
                with suppress(TooManyKeywords, FileNotFoundError):
                    there = there.including(keywords, directory)
                    letters = "".join(filter(str.isupper, letters)) + there.letters(keywords)
                    name = names.with_flags(base, letters) if names.INFO in old_name else base
                    patient.rename(each.place, long_paths.join(place, f"{os.path.basename(folder)}/{name}"))
            for part in ("new", "cur"):
                durable.sync_directory(directory / part)

        if messages:
            await asyncio.to_thread(move)

    async def mark(self, messages: Sequence[Message], flags: Sequence[str], *, is_set: bool) -> None:
        def mark() -> None:
            directory = self._maildir.path(self._folder)
            known = Flags.load(directory)
            changed = set((known.with_room_left(flags, directory) if is_set else known).letters(flags))
            place = str(directory / "cur")
            for each in messages:
                base, letters = names.split_file_name(os.path.basename(each.place))
                new = set(letters) | changed if is_set else set(letters) - changed
                with suppress(FileNotFoundError):
                    patient.rename(each.place, long_paths.join(place, names.with_flags(base, "".join(new))))

        if messages:
            await asyncio.to_thread(mark)

    async def remove_all(self, messages: Sequence[Message]) -> None:
        def remove() -> None:
            for each in messages:
                patient.remove(each.place, missing_ok=True)

        await asyncio.to_thread(remove)

    async def create(self) -> None:
        await asyncio.to_thread(self._provide)

    async def remove(self, message: Message) -> bool:
        with suppress(FileNotFoundError):  # its flags are in its name
            await asyncio.to_thread(patient.remove, message.place)
            return True
        return False

    async def wait(self) -> bool:
        return False

    def _provide(self) -> None:
        if self._maildir.exists(INBOX):  # else its disk may be unmounted
            self._maildir.provide(self._folder)

    def _described(self, files: list[str]) -> dict[str, Message]:
        directory = self._maildir.path(self._folder)
        spelled, place = Flags.load(directory).by_letter if files else {}, str(directory)
        flags = {
            letters: frozenset(spelled.get(each, each).lower() for each in letters)
            for letters in set(map(letters_of, files))
        }
        found = {}
        for file in files:
            path = long_paths.join(place, file)
            try:
                status, key = os.stat(path), key_of(file)
            except (FileNotFoundError, NotADirectoryError):
                continue
            if stat.S_ISREG(status.st_mode):
                unique = f"{key} {status.st_mtime_ns}"  # a script may well use one name twice
                found[key] = Message(unique, flags[letters_of(file)], status.st_size, path, key)
        return found


class ImapFolder:
    def __init__(self, client: Client, folder: Folder) -> None:
        self._client = client
        self._folder = folder

    async def messages(self) -> list[Message]:
        validity = await self._client.select(self._folder)
        if validity is None:
            await self._client.next_mark(self._folder)
            validity = await self._client.select(self._folder)
        return [_message(each, validity) for each in await self._client.messages() if not each.has("\\Deleted")]

    async def find(self, delivered: Mapping[str, str], *, is_moved: bool = False) -> dict[str, Message]:
        if not delivered:
            return {}
        validity = await self._client.select(self._folder)
        if validity is None:
            return {}
        uids = [
            mark.uid
            for mark in map(Mark.parse, delivered.values())
            if mark and mark.validity == validity and not is_moved
        ]
        if len(uids) < len(delivered):
            stored = await self._client.messages()
        else:
            stored = await self._client.messages(min(uids), max(uids))
            if delivered.keys() - {each.message_id for each in stored if not each.has("\\Deleted")}:
                stored += await self._client.messages(max(uids) + 1)  # one that has come back has a later UID
        return {each.message_id: _message(each, validity) for each in stored if each.message_id in delivered}

    async def read(self, message: Message, *, header_only: bool = False) -> bytes:
        return await self._client.read(int(message.place), header_only=header_only)

    async def move(self, message: Message, target: Folder, *, as_read_mail: bool) -> None:
        if as_read_mail:
            await self._client.set_flags(int(message.place), "", "\\Seen")
        await self._client.move(int(message.place), target)

    async def move_all(self, messages: Sequence[Message], target: Folder) -> None:
        for uids in _uid_sets(messages):
            await self._client.move(uids, target)

    async def mark(self, messages: Sequence[Message], flags: Sequence[str], *, is_set: bool) -> None:
        change = "+" if is_set else "-"
        system = " ".join(each for each in flags if each.startswith("\\"))
        keywords = " ".join(each for each in flags if not each.startswith("\\"))
        for uids in _uid_sets(messages):
            if system:
                await self._client.set_flags(uids, change, system)
            if keywords:
                with suppress(Refused):
                    await self._client.set_flags(uids, change, keywords)

    async def remove_all(self, messages: Sequence[Message]) -> None:
        for uids in _uid_sets(messages):
            await self._client.remove(uids)

    async def create(self) -> None:
        await self._client.next_mark(self._folder)

    async def remove(self, message: Message) -> bool:
        uid = int(message.place)
        again = await self._client.messages(uid, uid)
        is_unchanged = [_message(each, None).flags for each in again] == [message.flags]
        if is_unchanged:
            await self._client.remove(uid)
        return is_unchanged

    async def wait(self) -> bool:
        return await self._client.idle(_IDLE_SECONDS)


def _message(stored: Stored, validity: int | None) -> Message:
    flags = frozenset(map(str.lower, stored.flags)) - {"\\recent"}
    mark = f"{validity}:{stored.uid}"
    return Message(mark, flags, stored.size, str(stored.uid), mark)


def _uid_sets(messages: Sequence[Message]) -> Iterator[str]:
    for start in range(0, len(messages), _UIDS_AT_ONCE):
        yield ",".join(each.place for each in messages[start : start + _UIDS_AT_ONCE])


def _read(path: str, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(limit)
    except FileNotFoundError:
        return b""

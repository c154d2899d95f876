"""The folders of a Maildir and the message files in them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mailstore import durable, long_paths, patient
from mailstore.maildir import names, subscriptions
from mailstore.maildir.names import INBOX, Folder
from mailstore.mime import headers

_SUBDIRECTORIES = ("tmp", "cur", "new")
_HEADER_BYTES = 65536
_END_OF_HEADER = re.compile(rb"\n\r?\n")

Fields = dict[str, str]
"""A header's first field of each name, by that name in lower case."""


class Maildir:
    """A Maildir++ tree. With a `top`, only that folder and those below it are seen, and it stands in for INBOX."""

    def __init__(self, root: Path, top: Folder = INBOX) -> None:
        self.root = root
        self.long_root = long_paths.of(root)
        """The root in the form from which the paths of folders and messages are made."""
        self.top = top
        self._listed: tuple[Folder, dict[str, str]] = INBOX, {}
        self._message_ids: dict[Folder, dict[str, str]] = {}
        """Of the files that others have named, by the lasting part of their names."""

    def path(self, folder: Folder) -> Path:
        return self.long_root / names.directory_name(self.top + folder)

    def exists(self, folder: Folder) -> bool:
        return any((self.path(folder) / name).is_dir() for name in ("cur", "new"))  # backups drop empty ones

    def folders(self) -> list[Folder]:
        with os.scandir(self.root) as entries:
            found = [names.folder_from_disk(entry.name[1:].split(".")) for entry in entries if entry.name[0] == "."]
        return [INBOX, *sorted(folder for folder in self._within(found) if folder and self.exists(folder))]

    def subscribed(self) -> list[Folder]:
        return self._within(subscriptions.read(self.root))

    def subscribe(self, add: Iterable[Folder] = (), remove: Iterable[Folder] = ()) -> None:
        subscriptions.change(self.root, [self.top + each for each in add], [self.top + each for each in remove])

    def create(self, folder: Folder) -> None:
        path = self.path(folder)
        path.mkdir(0o700, exist_ok=True)
        if path != self.long_root:
            (path / "maildirfolder").touch(0o600)
        for name in _SUBDIRECTORIES:
            (path / name).mkdir(0o700, exist_ok=True)
        durable.sync_directory(path, is_last=False)
        durable.sync_directory(path.parent)

    def provide(self, *folders: Folder) -> None:
        """Creates and subscribes whatever is missing of the folders and their parents."""
        wanting = [each for each in folders if not self._is_whole(each)]
        if not wanting:
            return
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        if self.top:
            Maildir(self.root).create(INBOX)
        lineage = dict.fromkeys(folder[:depth] for folder in wanting for depth in range(len(folder) + 1))
        # Subscribed first: after a crash in between, the folder is still missing and both are done again.
        self.subscribe(add=[each for each in lineage if not self.exists(each)])
        for each in lineage:
            self.create(each)

    def _is_whole(self, folder: Folder) -> bool:
        path = self.path(folder)
        return all((path / name).is_dir() for name in _SUBDIRECTORIES)  # backups and sync tools drop empty directories

    def remove_empty(self, folders: Iterable[Folder]) -> None:
        """Removes those of the folders that have no mail, and no folders below them that stay."""
        below = Counter(each[:depth] for each in self.folders() for depth in range(len(each)))
        removed = []
        try:
            for folder in sorted(folders, reverse=True):
                if folder and not below[folder] and self.exists(folder) and self._remove_if_empty(folder):
                    removed.append(folder)
                    below.subtract(folder[:depth] for depth in range(len(folder)))
        finally:
            self.subscribe(remove=removed)

    def _remove_if_empty(self, folder: Folder) -> bool:
        if self.files(folder):
            return False
        try:
            for name in ("new", "cur"):  # rmdir refuses if a message has just arrived
                (self.path(folder) / name).rmdir()
        except OSError:
            self.create(folder)
            return False
        patient.remove_tree(self.path(folder))
        return True

    def _within(self, folders: Iterable[Folder | None]) -> list[Folder]:
        depth = len(self.top)
        return [folder[depth:] for folder in folders if folder is not None and folder[:depth] == self.top]

    def files(self, folder: Folder) -> list[str]:
        """Lists the message files as paths within the folder, such as `cur/NAME`."""
        found = []
        for subdirectory in ("new", "cur"):  # in this order, a file that a client moves meanwhile is seen
            with suppress(FileNotFoundError, NotADirectoryError):
                listing = os.listdir(self.path(folder) / subdirectory)
                found += [f"{subdirectory}/{name}" for name in listing if name[0] != "." and "\n" not in name]
        return found

    def find(self, folder: Folder, name: str) -> Path | None:
        """Finds the file that was delivered as `name`, whatever flags or fields clients have added since."""
        unique = _unique(name)
        for attempt in range(3):  # the last listing first; and a new one can miss a file that is being renamed
            if attempt:
                self._listed = folder, {_unique(file[len("cur/") :]): file for file in self.files(folder)}
            file = self._listed[1].get(unique) if self._listed[0] == folder else None
            if file and (attempt or (self.path(folder) / file).exists()):
                return self.path(folder) / file
        return None

    def name_of(self, folder: Folder, name: str, message_id: str) -> str | None:
        """Returns the name that a delivered message has now, or None if it is not in the folder."""
        if self.find(folder, name):
            return name
        file = self.renamed(folder, list(self._listed[1].values())).get(message_id)
        return file and names.split_file_name(file[len("cur/") :])[0]

    def missing(self, folder: Folder, delivered: Mapping[str, str]) -> set[str]:
        """Returns which of these messages are not in the folder. Each Message-ID comes with its file's first name."""
        absent = set(delivered)
        for _ in range(2):  # a listing can miss a file that is being renamed
            files = self.files(folder) if absent else []
            present = {_unique(file[len("cur/") :]) for file in files}
            absent = {each for each in absent if _unique(delivered[each]) not in present}
        return absent - self.renamed(folder, files).keys() if absent else absent

    def renamed(self, folder: Folder, files: Iterable[str]) -> dict[str, str]:
        """Returns by Message-ID those of the files that we did not name, such as mail that was moved out and back."""
        known, current, found = self._message_ids.get(folder, {}), {}, {}
        for file in sorted(each for each in files if names.OUR_MARK not in each):
            unique = _unique(file[len("cur/") :])
            if message_id := known.get(unique) or _message_id(_header(self.path(folder) / file)):
                current[unique] = message_id
                if message_id not in found or "T" not in names.split_file_name(file)[1]:
                    found[message_id] = file
        self._message_ids[folder] = current
        return found

    def supersede(self, folder: Folder, old_name: str, new_name: str, flags_then: str | None) -> None:
        """Removes a message whose replacement has arrived, and carries over any flags set on it since."""
        while old := self.find(folder, old_name):
            with suppress(FileNotFoundError):  # a client renamed one of the two just now
                gained = set(names.split_file_name(old.name)[1]) - set(flags_then or "") - {"T"}
                new = self.find(folder, new_name) if gained else None
                if new:
                    base, letters = names.split_file_name(new.name)
                    flagged = names.with_flags(base, letters + "".join(gained))
                    patient.rename(new, self.path(folder) / "cur" / flagged)
                patient.remove(old)
                durable.sync_directory(old.parent)
                return

    def headers(self) -> Iterator[tuple[Folder, Path, Fields]]:
        """Yields the folder, path and header of every message. It reads each file, so it is slow."""
        for folder in self.folders():
            for path in map(self.path(folder).joinpath, in_disk_order(self.files(folder))):
                fields = _header(path)
                if fields is not None:
                    yield folder, path, fields

    def message_ids(self) -> Iterator[tuple[str, Folder, Path]]:
        return ((_message_id(fields), folder, path) for folder, path, fields in self.headers())


def in_disk_order(files: Iterable[str]) -> list[str]:
    """Sorts files by name, which starts with the time of writing. A disk reads them far more quickly so."""
    return sorted(files, key=os.path.basename)


def _unique(name: str) -> str:
    return names.split_file_name(name)[0].partition(",")[0]


def _header(path: Path) -> Fields | None:
    try:
        with path.open("rb", buffering=0) as file:
            head = _END_OF_HEADER.split(file.read(_HEADER_BYTES), maxsplit=1)[0]
    except (FileNotFoundError, IsADirectoryError):
        return None
    return {name.decode(): value.decode(errors="replace") for name, value in reversed(headers.fields(head))}


def _message_id(fields: Fields | None) -> str:
    return "" if fields is None else fields.get("message-id", "").strip()

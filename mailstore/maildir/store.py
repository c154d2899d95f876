"""The folders of a Maildir and the message files in them."""

import os
from collections.abc import Iterator
from email.parser import BytesHeaderParser
from pathlib import Path

from mailstore import durable
from mailstore.maildir import names, subscriptions
from mailstore.maildir.names import INBOX, Folder

_SUBDIRECTORIES = ("tmp", "new", "cur")  # cur last: once it exists, the folder is whole
_HEADER_BYTES = 65536


class Maildir:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, folder: Folder) -> Path:
        return self.root / names.directory_name(folder)

    def exists(self, folder: Folder) -> bool:
        return (self.path(folder) / "cur").is_dir()

    def folders(self) -> list[Folder]:
        with os.scandir(self.root) as entries:
            found = [
                names.folder_from_disk(entry.name[1:].split("."))
                for entry in entries
                if entry.name.startswith(".") and entry.is_dir()
            ]
        return [INBOX, *sorted(folder for folder in found if folder and self.exists(folder))]

    def create(self, folder: Folder) -> None:
        path = self.path(folder)
        path.mkdir(0o700, exist_ok=True)
        if folder:
            (path / "maildirfolder").touch(0o600)
        for name in _SUBDIRECTORIES:
            (path / name).mkdir(0o700, exist_ok=True)
        durable.sync_directory(path)
        durable.sync_directory(path.parent)

    def provide(self, folder: Folder) -> None:
        """Creates and subscribes whatever is missing of the folder and its parents."""
        if all((self.path(folder) / name).is_dir() for name in _SUBDIRECTORIES):
            return  # checked in full, since backups and sync tools drop empty directories
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        lineage = [folder[:depth] for depth in range(len(folder) + 1)]
        # Subscribed first: after a crash in between, the folder is still missing and both are done again.
        subscriptions.change(self.root, add=[each for each in lineage if not self.exists(each)])
        for each in lineage:
            self.create(each)

    def files(self, folder: Folder) -> Iterator[Path]:
        # new before cur, so that a file that a client moves meanwhile is seen at least once
        for name in ("new", "cur"):
            directory = self.path(folder) / name
            try:
                listing = os.listdir(directory)
            except (FileNotFoundError, NotADirectoryError):
                continue
            yield from (directory / file for file in listing if not file.startswith("."))

    def find(self, folder: Folder, name: str) -> Path | None:
        """The file that was delivered as `name`, whatever flags or fields clients have added since."""
        unique = name.partition(",")[0]
        for _ in range(2):  # a listing can miss a file that is being renamed
            for path in self.files(folder):
                if path.name.startswith(unique):
                    return path
        return None

    def message_ids(self) -> Iterator[tuple[str, Folder, Path]]:
        """Reads the head of every message, so it is slow."""
        for folder in self.folders():
            for path in self.files(folder):
                try:
                    with path.open("rb") as file:
                        head = file.read(_HEADER_BYTES).partition(b"\n\n")[0]
                except (FileNotFoundError, IsADirectoryError):
                    continue
                yield str(BytesHeaderParser().parsebytes(head).get("Message-ID", "")).strip(), folder, path

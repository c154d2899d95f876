"""The list of subscribed folders, in the file and format that Dovecot uses."""

import os
from collections.abc import Iterable
from pathlib import Path

from mailstore import durable
from mailstore.maildir import names
from mailstore.maildir.locks import locked
from mailstore.maildir.names import INBOX, Folder

_HEADER = ["V\t2", ""]


def read(root: Path) -> list[Folder]:
    folders = (INBOX if line.upper() == "INBOX" else names.folder_from_disk(line.split("\t")) for line in _lines(root))
    return [folder for folder in folders if folder is not None]


def change(root: Path, add: Iterable[Folder] = (), remove: Iterable[Folder] = ()) -> None:
    with locked(root, "subscriptions"):
        before = _lines(root)
        unwanted = set(map(_line, remove))
        after = list(dict.fromkeys([*(line for line in before if line not in unwanted), *map(_line, add)]))
        if after != before:
            durable.replace_file(root / "subscriptions", os.fsencode("\n".join([*_HEADER, *after, ""])))


def _line(folder: Folder) -> str:
    return "\t".join(names.disk_levels(folder)) or "INBOX"


def _lines(root: Path) -> list[str]:
    try:
        lines = os.fsdecode((root / "subscriptions").read_bytes()).splitlines()
    except FileNotFoundError:
        return []
    if lines[:1] == _HEADER[:1]:
        return [line for line in lines[1:] if line]
    return [line.replace(".", "\t") for line in lines if line]  # the format before Dovecot 2.3

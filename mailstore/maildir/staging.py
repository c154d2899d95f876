"""A private folder in which messages wait, on disk, for the rename that delivers them.

The caller commits the staged names together with a token from `seal`. While that token is still
here, a staged file that is gone has been delivered. Each batch has a new token, so a Maildir or a
database restored from a backup does not agree with the other.
"""

import os
import secrets
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mailstore import durable
from mailstore.maildir import names
from mailstore.maildir.names import Folder
from mailstore.maildir.store import Maildir

DIRECTORY_NAME = "feedpost-staging"  # not tmp/, which Dovecot clears
_TOKEN_PREFIX = "token-"
_PARALLEL_SYNCS = 16  # concurrent fsyncs share one flush of the journal and the disk


class Staging:
    def __init__(self, maildir: Maildir) -> None:
        self._maildir = maildir
        self._path = maildir.root / DIRECTORY_NAME
        self._unsynced: set[Path] = set()

    def create(self) -> None:
        if not self._path.is_dir():
            self._path.mkdir(0o700)
            durable.sync_directory(self._maildir.root)

    def write(self, message: bytes, date: float) -> str:
        name = names.new_file_name("feedpost", len(message), names.wire_size(message))
        path = os.path.join(self._path, name)
        with open(path, "xb", opener=durable.owner_only) as file:
            file.write(message)
        os.utime(path, (date, date))
        return name

    def seal(self, staged: Iterable[str]) -> str:
        """Makes the staged files durable, and returns the token that vouches for them."""
        paths = [os.path.join(self._path, name) for name in staged]
        shares = [paths[start::_PARALLEL_SYNCS] for start in range(min(len(paths), _PARALLEL_SYNCS))]
        with ThreadPoolExecutor(_PARALLEL_SYNCS) as pool:
            list(pool.map(_sync_files, shares))
        token = secrets.token_hex(12)
        (self._path / (_TOKEN_PREFIX + token)).touch(0o600)
        durable.sync_directory(self._path)
        return token

    def vouches(self, token: str) -> bool:
        return self.holds(_TOKEN_PREFIX + token)

    def holds(self, name: str) -> bool:
        try:
            (self._path / name).stat()
        except FileNotFoundError:  # any other error must not pass for "delivered"
            return False
        return True

    def publish(self, name: str, folder: Folder, flags: str | None) -> None:
        """Renames a staged file into its folder. With `flags` of None the message arrives as new mail."""
        directory = self._maildir.path(folder) / ("new" if flags is None else "cur")
        target = name if flags is None else names.with_flags(name, flags)
        os.rename(os.path.join(self._path, name), os.path.join(directory, target))
        self._unsynced.add(directory)

    def sync_published(self) -> None:
        while self._unsynced:
            durable.sync_directory(self._unsynced.pop())
        durable.sync_directory(self._path)

    def clear(self, token: str) -> None:
        """Removes everything but the current token."""
        for name in os.listdir(self._path):
            if name != _TOKEN_PREFIX + token:
                (self._path / name).unlink()


def _sync_files(paths: list[str]) -> None:
    for path in paths:
        durable.sync_file(path)

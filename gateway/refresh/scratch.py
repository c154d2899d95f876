"""Room on disk for downloads. What a killed process left there is removed by the next that needs any."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.state import process_lock

_SUFFIX = ".files"


class Scratch:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._lock: process_lock.ProcessLock | None = None

    def folder(self) -> "TemporaryDirectory[str]":
        if self._lock is None:
            self._lock = process_lock.ProcessLock(self._directory)
            for other in self._directory.glob(f"*{_SUFFIX}"):
                if not process_lock.is_alive(other.with_suffix("")):
                    shutil.rmtree(other, ignore_errors=True)
        own = self._lock.path.with_suffix(_SUFFIX)
        own.mkdir(0o700, exist_ok=True)
        return TemporaryDirectory(dir=own, ignore_cleanup_errors=True)

    def close(self) -> None:
        if self._lock:
            shutil.rmtree(self._lock.path.with_suffix(_SUFFIX), ignore_errors=True)
            self._lock.remove()

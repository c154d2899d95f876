"""Renames and removes files, and waits a moment for one that is open elsewhere.

Windows refuses while a virus scanner, an indexer or another of our threads is reading the file. Other systems never do.
"""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32
_PAUSES = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def rename(source: str | Path, target: str | Path) -> None:
    _patiently(lambda: os.rename(source, target), _SHARING_VIOLATION)


def remove(path: str | Path, *, missing_ok: bool = False) -> None:
    try:
        _patiently(lambda: os.unlink(path), _SHARING_VIOLATION)
    except FileNotFoundError:
        if not missing_ok:
            raise


def remove_tree(directory: Path) -> None:
    """Removes a directory with all that is in it, as far as it can."""

    def remove_if_busy(_function: object, path: str, failure: tuple[object, BaseException, object]) -> None:
        if getattr(failure[1], "winerror", None) == _SHARING_VIOLATION:
            with suppress(OSError):
                remove(path)

    shutil.rmtree(directory, onerror=remove_if_busy)


def replace(source: Path, target: Path) -> None:
    """Renames a file over another. If that one is open, Windows says that access is denied."""
    _patiently(lambda: os.replace(source, target), _SHARING_VIOLATION, _ACCESS_DENIED)


def rename_directory(source: Path, target: Path) -> None:
    """Renames a directory. If a file in it is open, Windows says that access is denied."""
    _patiently(lambda: os.rename(source, target), _SHARING_VIOLATION, _ACCESS_DENIED)


def _patiently(change: Callable[[], None], *busy_codes: int) -> None:
    """Makes a change, and repeats it for a while if Windows gives one of these codes."""
    for pause in _PAUSES:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in busy_codes:
                raise
        time.sleep(pause)
    change()

"""File writes that survive a power cut, readable by their owner alone.

On macOS, fsync only hands the data to the drive, which may keep it in its cache. F_FULLFSYNC empties that cache, and is
slow. By Apple's fcntl(2) it also covers all that was fsynced on the same device before. So in a run of syncs on one
device, all but the last may pass `is_last=False`.
"""

import errno
import os
import re
import secrets
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Self

from mailstore import patient

_PARALLEL_SYNCS = 16  # concurrent fsyncs share one flush of the journal and the disk
_MANY_FILES = 40  # fewer are not worth waiting for what other programs have written
_SYNCED_WHOLE = ("ext4", "xfs", "btrfs")  # elsewhere, as on FUSE, syncfs may do nothing
_NOT_SUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)


def owner_only(path: str, flags: int) -> int:
    """Opens a file that, if new, only its owner can use. It is an `opener` for `open`."""
    return os.open(path, flags, 0o600)


def sync_descriptor(descriptor: int, *, is_last: bool = True) -> None:
    if sys.platform == "darwin" and is_last:
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _NOT_SUPPORTED:  # as on a network share, where fsync is all there is
                raise
    os.fsync(descriptor)


def sync_file(path: str | Path, *, is_last: bool = True) -> None:
    _sync(path, os.O_RDWR, is_last=is_last)


def _sync(path: str | Path, flags: int, *, is_last: bool) -> None:
    descriptor = os.open(path, flags)
    try:
        sync_descriptor(descriptor, is_last=is_last)
    finally:
        os.close(descriptor)


class Batch:
    """Makes many new files below a directory durable. Make it before they are written, so that it learns of errors."""

    def __init__(self, directory: Path, count: int = _MANY_FILES) -> None:
        is_synced_whole = count >= _MANY_FILES and _can_sync_whole(directory)
        self._descriptor = os.open(directory, os.O_RDONLY) if is_synced_whole else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def sync(self, paths: Sequence[str]) -> None:
        """Syncs the files. The caller must sync the directory afterwards, which completes that on macOS."""
        if self._descriptor is not None:
            sync_file_system(self._descriptor)
            return
        shares = [paths[start::_PARALLEL_SYNCS] for start in range(min(len(paths), _PARALLEL_SYNCS))]
        with ThreadPoolExecutor(_PARALLEL_SYNCS) as pool:
            list(pool.map(_sync_files, shares))


def _sync_files(paths: Sequence[str]) -> None:
    for path in paths:
        sync_file(path, is_last=False)


def sync_file_system(descriptor: int) -> None:
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))


def _can_sync_whole(directory: Path) -> bool:
    """Returns whether one syncfs is as good as an fsync of each file. Before Linux 5.8 it reported no errors."""
    if sys.platform != "linux" or [*map(int, re.findall(r"\d+", os.uname().release)[:2])] < [5, 8]:
        return False
    device = directory.stat().st_dev
    try:
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
    except OSError:
        return False
    kind = re.search(rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .*? - (\S+)", mounts, re.MULTILINE)
    return kind is not None and kind[1] in _SYNCED_WHOLE


def sync_directory(path: str | Path, *, is_last: bool = True) -> None:
    if sys.platform == "win32":  # cannot open a directory; NTFS journals renames itself
        return
    _sync(path, os.O_RDONLY, is_last=is_last)


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yields a file that replaces the old one durably. Readers see the old content or the new, never a part."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb", opener=owner_only) as file:
            yield file
        sync_file(draft)
        patient.replace(draft, path)
    finally:
        patient.remove(draft, missing_ok=True)
    sync_directory(path.parent)

"""Locks between our own processes. The system frees them when a process dies."""

from pathlib import Path

from filelock import BaseFileLock, FileLock

_PATIENCE = 300


def locked(directory: Path, purpose: str) -> BaseFileLock:
    """Returns a lock to use in `with`, which raises TimeoutError, an OSError, if the holder seems frozen."""
    return FileLock(directory / f"feedpost-{purpose}.lock", timeout=_PATIENCE, mode=0o600, thread_local=False)

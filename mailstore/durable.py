"""File writes that survive a power cut, readable by their owner alone."""

import os
import secrets
import sys
from pathlib import Path


def owner_only(path: str, flags: int) -> int:
    """Opens a file that, if new, only its owner can use. It is an `opener` for `open`."""
    return os.open(path, flags, 0o600)


def sync_file(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_directory(path: str | Path) -> None:
    if sys.platform == "win32":  # cannot open a directory; NTFS journals renames itself
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, content: bytes) -> None:
    """Replaces the file durably. Readers see the old content or the new, never a part."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb", opener=owner_only) as file:
            file.write(content)
        sync_file(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_directory(path.parent)

"""Writes values as IMAP spells them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from mailstore import mutf7
from mailstore.imap.scanner import MONTHS
from mailstore.maildir.names import Folder

_NEEDS_LITERAL = re.compile(rb'[\x00\r\n\x80-\xff"\\]')
_PLAIN_ATOM = re.compile(rb"[A-Za-z0-9_./&+-]+")


def literal(data: bytes) -> bytes:
    # NUL cannot be sent. A stand-in of the same length keeps sizes and offsets true.
    return b"{%d}\r\n%b" % (len(data), data.replace(b"\0", b"\x80"))


def nstring(data: bytes | None) -> bytes:
    if data is None:
        return b"NIL"
    return literal(data) if _NEEDS_LITERAL.search(data) else b'"%b"' % data


def astring(data: bytes) -> bytes:
    return data if _PLAIN_ATOM.fullmatch(data) and data.upper() != b"NIL" else quoted(data)


def quoted(data: bytes) -> bytes:
    if re.search(rb"[\x00\r\n\x80-\xff]", data):
        return literal(data)
    return b'"%b"' % data.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def listed(values: Iterable[bytes]) -> bytes:
    return b"(%b)" % b" ".join(values)


def folder_name(folder: Folder) -> bytes:
    """Returns the folder's name in IMAP, not yet quoted."""
    return mutf7.encode("/".join(folder) or "INBOX").encode()


def instant(moment: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(moment, 2**37))  # Windows has no earlier timestamps


def date_time(moment: float) -> bytes:
    utc = instant(moment)
    return f'"{utc.day:02}-{MONTHS[utc.month - 1]}-{utc.year:04} {utc:%H:%M:%S} +0000"'.encode()


def uid_set(uids: Iterable[int]) -> str:
    """Writes the UIDs as a set of ranges, keeping their order."""
    runs: list[list[int]] = []
    for uid in uids:
        if runs and runs[-1][1] == uid - 1:
            runs[-1][1] = uid
        else:
            runs.append([uid, uid])
    return ",".join(str(first) if first == last else f"{first}:{last}" for first, last in runs)


def list_line(kind: bytes, attributes: list[str], name: bytes, more: bytes = b"") -> bytes:
    return b'* %b (%b) "/" %b%b\r\n' % (kind, " ".join(filter(None, attributes)).encode(), quoted(name), more)

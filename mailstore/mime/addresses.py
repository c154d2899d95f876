"""Address lists (RFC 5322, 3.4), read as leniently as real mail needs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mailstore.mime.headers import unquoted

_TOKEN = re.compile(
    rb'"(?P<quoted>(?:[^"\\]|\\.)*+)"?|(?P<comment>\()|(?P<special>[<>@,;:])|(?P<word>\[[^\]]*+\]?|[^\s"(<>@,;:]++)',
    re.DOTALL,
)
_IN_COMMENT = re.compile(rb"\\.|[()]", re.DOTALL)


class Address(NamedTuple):
    """An address as in an IMAP envelope. With no host it starts a group, and with no mailbox either it ends one."""

    name: bytes | None = None
    route: bytes | None = None
    mailbox: bytes | None = None
    host: bytes | None = None


_Token = tuple[str, bytes]
_AT, _COLON, _OPEN, _CLOSE = (("special", sign) for sign in (b"@", b":", b"<", b">"))


def parse(value: bytes) -> list[Address]:
    found: list[Address] = []
    pending: list[_Token] = []
    in_group = in_brackets = False
    for token in (*_tokens(value), ("end", b"")):
        kind, text = token
        in_brackets = token == _OPEN or (in_brackets and token != _CLOSE)
        if kind != "end" and (kind != "special" or in_brackets or text in b"<>@"):
            pending.append(token)
            continue
        if token == _COLON and not in_group:
            found.append(Address(mailbox=_phrase(pending)))
            in_group = True
        elif any(each != "comment" for each, _ in pending):
            found.append(_mailbox(pending))
        if in_group and text in (b";", b""):
            found.append(Address())
            in_group = False
        pending = []
    return found


def _tokens(value: bytes) -> Iterator[_Token]:
    position = 0
    while match := _TOKEN.search(value, position):
        kind, position = match.lastgroup or "", match.end()
        text = match[kind]
        if kind == "comment":
            end = _comment_end(value, position)
            text, position = value[position:end], end + 1
        yield kind, unquoted(text) if kind in ("quoted", "comment") else text


def _comment_end(value: bytes, start: int) -> int:
    depth = 1
    for mark in _IN_COMMENT.finditer(value, start):
        depth += {b"(": 1, b")": -1}.get(mark[0], 0)
        if not depth:
            return mark.start()
    return len(value)


def _mailbox(tokens: list[_Token]) -> Address:
    name, route = next((text for kind, text in reversed(tokens) if kind == "comment"), b""), b""
    if _OPEN in tokens:
        start = tokens.index(_OPEN)
        name, tokens = _phrase(tokens[:start]), tokens[start + 1 :]
        tokens = tokens[: tokens.index(_CLOSE)] if _CLOSE in tokens else tokens
        if _COLON in tokens:
            route, tokens = _joined(tokens[: tokens.index(_COLON)]), tokens[tokens.index(_COLON) + 1 :]
    elif _AT not in tokens and sum(kind != "comment" for kind, _ in tokens) > 1:
        name, tokens = _phrase(tokens), []
    at = tokens.index(_AT) if _AT in tokens else len(tokens)
    # A missing part cannot be NIL, which would mark a group. These are Dovecot's stand-ins.
    mailbox, host = _joined(tokens[:at]) or b"MISSING_MAILBOX", _joined(tokens[at + 1 :]) or b"MISSING_DOMAIN"
    return Address(name or None, route or None, mailbox, host)


def _phrase(tokens: list[_Token]) -> bytes:
    return b" ".join(text for kind, text in tokens if kind != "comment")


def _joined(tokens: list[_Token]) -> bytes:
    return b"".join(text for kind, text in tokens if kind != "comment")

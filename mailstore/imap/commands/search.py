"""SEARCH."""

from collections.abc import Iterator
from contextlib import suppress

from mailstore.imap import criteria
from mailstore.imap.errors import No
from mailstore.imap.scanner import Scanner
from mailstore.imap.session import Session
from mailstore.imap.view import View
from mailstore.index.folder import MessageGone
from mailstore.mime import charsets


async def search(session: Session, scanner: Scanner) -> None:
    charset = "utf-8"
    if scanner.space().accept(b"CHARSET "):
        charset = _known_charset(scanner.astring().decode("latin-1"))
        scanner.space()
    await session.send_updates(may_expunge=False)
    test = await session.run(criteria.read, scanner, session.view, charset)
    found = [output async for output in session.in_slices(_matching(session.view, test, by_uid=session.by_uid))]
    await session.wire.send(b"* SEARCH%b\r\n" % b"".join(found))


def _known_charset(name: str) -> str:
    if charsets.decode(b"a", name) is None:
        raise No("[BADCHARSET (US-ASCII UTF-8)] That charset is not known.")
    return "utf-8" if name.upper() == "US-ASCII" else name


def _matching(view: View, test: criteria.Test, *, by_uid: bool) -> Iterator[bytes]:
    for position, message in enumerate(view.messages):
        matches = False
        with suppress(MessageGone):
            matches = not message.gone and test(criteria.Candidate(view.folder, message))
        yield b" %d" % (message.uid if by_uid else position + 1) if matches else b""

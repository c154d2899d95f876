"""STORE."""

import re
from collections.abc import Iterator
from contextlib import suppress

from mailstore.imap.scanner import Scanner
from mailstore.imap.session import Session
from mailstore.index.folder import MessageGone

_OPERATION = re.compile(rb"([+-]?)FLAGS(\.SILENT)?", re.IGNORECASE)


async def store(session: Session, scanner: Scanner) -> None:
    numbers = scanner.space().sequence_set()
    sign, silent = scanner.space().match(_OPERATION, "FLAGS, +FLAGS or -FLAGS").groups()
    names = scanner.parenthesised(scanner.flag) if scanner.space().sees(b"(") else scanner.several(scanner.flag)
    scanner.end()
    view = session.writable_view
    folder, positions = view.folder, view.positions(numbers, by_uid=session.by_uid)

    def change() -> Iterator[bytes]:
        if sign == b"-":
            add, remove = "", folder.flags.letters(names)
        else:
            add = folder.letters_for(names)
            remove = "" if sign else "".join(folder.flags.by_letter)  # letters that IMAP cannot name stay
        yield view.vocabulary()
        for position in positions:
            message, line = view.messages[position], b""
            with suppress(MessageGone):  # RFC 2180, 4.2.1
                folder.set_flags(message, add, remove, view.watcher)
                uid = b"UID %d " % message.uid if session.by_uid else b""
                line = b"" if silent else b"* %d FETCH (%b%b)\r\n" % (position + 1, uid, view.spell_flags(message))
            yield line

    await session.stream(change())

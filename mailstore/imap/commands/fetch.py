"""FETCH."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mailstore.imap import describing, spelling
from mailstore.imap.errors import Bad
from mailstore.imap.scanner import Scanner
from mailstore.imap.sections import Section
from mailstore.imap.session import Session
from mailstore.imap.view import View
from mailstore.index import contents
from mailstore.index.contents import Reading
from mailstore.index.flags import SEEN
from mailstore.index.folder import MessageGone

_NAME = re.compile(rb"[A-Za-z0-9.]+")
_PARTIAL = re.compile(rb"<(\d{1,10})\.([1-9]\d{0,9})>")
_MAX_ITEMS = 200
_FAST = (b"FLAGS", b"INTERNALDATE", b"RFC822.SIZE")
_MACROS = {b"FAST": _FAST, b"ALL": (*_FAST, b"ENVELOPE"), b"FULL": (*_FAST, b"ENVELOPE", b"BODY")}
_OLD_SECTIONS = {b"RFC822": b"", b"RFC822.HEADER": b"HEADER", b"RFC822.TEXT": b"TEXT"}

_Spell = Callable[[Reading], bytes]
_FACTS: dict[bytes, _Spell] = {
    b"UID": lambda it: b"UID %d" % it.message.uid,
    b"RFC822.SIZE": lambda it: b"RFC822.SIZE %d" % contents.size(it.folder, it.message),
    b"INTERNALDATE": lambda it: b"INTERNALDATE " + spelling.date_time(contents.arrival(it.folder, it.message)),
    b"ENVELOPE": lambda it: b"ENVELOPE " + describing.envelope(it.header()),
    b"BODY": lambda it: b"BODY " + describing.structure(it.structure(), extended=False),
    b"BODYSTRUCTURE": lambda it: b"BODYSTRUCTURE " + describing.structure(it.structure(), extended=True),
}


@dataclass(frozen=True, slots=True)
class _Item:
    label: bytes
    spell: _Spell
    marks_seen: bool = False


async def fetch(session: Session, scanner: Scanner) -> None:
    view = session.view
    numbers = scanner.space().sequence_set()
    groups = scanner.space().one_or_parenthesised(lambda: _read_items(scanner, view))
    scanner.end()
    asked = [_fact(b"UID", view)] * session.by_uid + [item for group in groups for item in group]
    if not groups or len(asked) > _MAX_ITEMS:
        raise Bad(f"FETCH takes from 1 to {_MAX_ITEMS} items.")
    if session.by_uid:  # so that `n:*` finds what has just arrived
        await session.send_updates(may_expunge=False)
    missed: list[int] = []
    await session.stream(_respond(view, view.positions(numbers, session.by_uid), asked, missed))
    if missed and not session.by_uid:
        raise MessageGone


def _respond(view: View, positions: list[int], items: list[_Item], missed: list[int]) -> Iterator[bytes]:
    spells = {item.label: item.spell for item in items}
    marks_seen = not view.read_only and any(item.marks_seen for item in items)
    as_asked, with_flags = list(spells.values()), list(_with_flags(spells, view).values())
    yield view.vocabulary()
    if list(spells) == [b"UID", b"FLAGS"]:  # what clients ask of every message, whenever they open a folder
        for position in positions:
            message = view.messages[position]
            yield b"* %d FETCH (UID %d %b)\r\n" % (position + 1, message.uid, view.spell_flags(message))
        return
    for position in positions:
        message = view.messages[position]
        reading = Reading(view.folder, message)
        try:
            newly_seen = marks_seen and view.folder.set_flags(message, SEEN, "", view.watcher)
            values = [spell(reading) for spell in (with_flags if newly_seen else as_asked)]
            yield b"* %d FETCH (%b)\r\n" % (position + 1, b" ".join(values))
        except MessageGone:
            missed.append(position)


def _with_flags(spells: dict[bytes, _Spell], view: View) -> dict[bytes, _Spell]:
    """Before the message's text, and after its UID: some clients read no further than the literal."""
    first = {name: _fact(name, view).spell for name in (b"UID", b"FLAGS") if name in spells or name == b"FLAGS"}
    return first | spells


def _read_items(scanner: Scanner, view: View) -> list[_Item]:
    name = scanner.match(_NAME, "something to fetch")[0].upper()
    if name in (b"BODY", b"BODY.PEEK") and scanner.accept(b"["):
        section = Section.read(scanner)
        scanner.expect(b"]")
        label, span = b"BODY[%b]" % section.label, slice(None)
        if partial := scanner.optional(_PARTIAL):
            start = int(partial[1])
            label, span = label + b"<%d>" % start, slice(start, start + int(partial[2]))
        return [_Item(label, _content(label, section, span), marks_seen=name == b"BODY")]
    if name in _OLD_SECTIONS:
        spell = _content(name, Section(piece=_OLD_SECTIONS[name]), slice(None))
        return [_Item(name, spell, marks_seen=name != b"RFC822.HEADER")]
    return [_fact(each, view) for each in _MACROS.get(name, (name,))]


def _fact(name: bytes, view: View) -> _Item:
    if name == b"FLAGS":
        return _Item(name, lambda it: view.spell_flags(it.message))
    if name not in _FACTS:
        raise Bad("That cannot be fetched.")
    return _Item(name, _FACTS[name])


def _content(label: bytes, section: Section, span: slice) -> _Spell:
    label += b" "
    if section.is_in_top_header:
        return lambda it: label + spelling.literal(section.of_header(it.header())[span])
    if section == Section():
        return lambda it: label + spelling.literal(it.whole()[span])
    return lambda it: label + spelling.literal(section.of_message(it.structure())[span])

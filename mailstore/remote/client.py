"""The operations that we need, on folders below one top folder.

Never send a bare EXPUNGE or CLOSE: they would also remove what the user has marked deleted.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from mailstore import mutf7
from mailstore.imap import spelling
from mailstore.maildir.names import Folder
from mailstore.mime.structure import with_crlf
from mailstore.remote.account import Refused, RemoteError
from mailstore.remote.link import Link, Response

_SEPARATOR = r'(?:"\\?(.)"|NIL)'
_LISTED = re.compile(rf"\* LIST \(([^)]*)\) {_SEPARATOR} (.+)", re.IGNORECASE)
_MESSAGE_ID = re.compile(rb"<[^<>\s]+>")

Uids = int | str
"""One UID, or several with commas between them."""


class Mark(NamedTuple):
    """A UID, with the UIDVALIDITY under which it means something."""

    validity: int
    uid: int

    def __str__(self) -> str:
        return f"{self.validity}:{self.uid}"

    @classmethod
    def parse(cls, text: str | None) -> "Mark | None":
        found = re.fullmatch(r"(\d+):(\d+)", text or "")
        return cls(int(found[1]), int(found[2])) if found else None


class Stored(NamedTuple):
    uid: int
    flags: frozenset[str]
    size: int
    message_id: str

    def has(self, flag: str) -> bool:
        return flag.lower() in map(str.lower, self.flags)


@dataclass(slots=True)
class Naming:
    prefix: str
    separator: str
    top: Folder
    takes_dots: bool = True
    """Dovecot on a Maildir refuses them, whatever separator it shows."""

    @classmethod
    async def ask(cls, link: Link, offers: set[str], top: Folder) -> "Naming":
        if "NAMESPACE" in offers:
            for response in (await link.run("NAMESPACE")).untagged:
                if own := re.match(rf'\* NAMESPACE \(\("([^"]*)" {_SEPARATOR}', response.text, re.IGNORECASE):
                    return cls(own[1], own[2] or "/", top)
        listed = " ".join(each.text for each in (await link.run("LIST", '""', '""')).untagged)
        found = re.search(rf"\) {_SEPARATOR}", listed)
        return cls("", (found and found[1]) or "/", top)

    def name(self, folder: Folder) -> str:
        stand_ins = {self.separator: chr(ord(self.separator) + 0xFEE0)}
        if self.separator == "." or not self.takes_dots:
            stand_ins["."] = "\N{ONE DOT LEADER}"
        # The top folder is as the user wrote it, perhaps with the server's prefix and separators.
        levels = [*self.top, *(each.translate(str.maketrans(stand_ins)) for each in folder)]
        name = mutf7.encode(self.separator.join(levels))
        return name if name.upper().startswith(self.prefix.upper()) else self.prefix + name


class Client:
    """Works on a remote account's folders over one connection. Its methods raise RemoteError."""

    def __init__(self, link: Link, offers: set[str], naming: Naming) -> None:
        self.link = link
        self.offers = offers
        self.naming = naming

    async def next_mark(self, folder: Folder) -> Mark:
        """Returns the folder's next UID. If the folder is missing, it creates and subscribes it and those above it."""
        try:
            return await self._status(folder)
        except Refused as refusal:
            if refusal.is_throttling:
                raise
        if folder:
            await self.next_mark(folder[:-1])
        try:
            await self.link.run("CREATE", self._name(folder))
        except Refused as refusal:
            with suppress(Refused):  # another connection was quicker
                return await self._status(folder)
            if self._may_dislike_dots(folder) and not refusal.is_for_now:
                self.naming.takes_dots = False
                return await self.next_mark(folder)
            raise Refused(f"the folder {self.naming.name(folder)} cannot be created; {refusal}") from None
        with suppress(Refused):
            await self.link.run("SUBSCRIBE", self._name(folder))
        return await self._status(folder)

    async def append(
        self,
        folder: Folder,
        message: bytes,
        flags: frozenset[str],
        date: float,
        may_send: Callable[[], bool] = lambda: True,
    ) -> Mark | None:
        """Stores a message, and returns its UID if the server gives it. `may_send` is asked at the last moment."""
        data = with_crlf(message)
        names = " ".join(sorted(flag for flag in flags if flag.lower() != "\\recent"))
        arguments = (self._name(folder), f"({names})", spelling.date_time(date).decode())
        # A large one waits for the go-ahead, so that a refusal does not cost the connection.
        if "LITERAL+" in self.offers and len(data) < 2**18:
            reply = await self.link.run("APPEND", *arguments, f"{{{len(data)}+}}", at_once=data, may_send=may_send)
        else:
            reply = await self.link.run("APPEND", *arguments, f"{{{len(data)}}}", then=[data], may_send=may_send)
        given = re.search(r"APPENDUID (\d+) (\d+)", reply.text, re.IGNORECASE)
        return Mark(int(given[1]), int(given[2])) if given else None

    async def select(self, folder: Folder) -> int | None:
        """Selects the folder, and returns its UIDVALIDITY, or None if there is no such folder."""
        try:
            reply = await self.link.run("SELECT", self._name(folder))
        except Refused as refusal:
            if refusal.is_for_now or await self._is_listed(folder, self.naming):
                raise
            if self._may_dislike_dots(folder) and await self._is_listed(folder, replace(self.naming, takes_dots=False)):
                self.naming.takes_dots = False
                return await self.select(folder)
            return None
        self.link.has_news = False
        return _number("UIDVALIDITY", " ".join(each.text for each in reply.untagged))

    async def messages(self, first: int = 1, last: int | None = None) -> list[Stored]:
        """Lists the selected folder's messages in this range of UIDs. Header SEARCH is not reliable everywhere."""
        wanted = "(UID FLAGS RFC822.SIZE BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)])"
        found = [
            _stored(each)
            for each in await self._fetch(f"{first}:{last or '*'}", wanted)
            if "BODY[" in each.text.upper()
        ]
        return sorted(each for each in found if each.uid >= first)  # n:* includes the last, however low its UID

    async def inventory(self) -> dict[str, Mark]:
        """Returns, by Message-ID, where each message in the top folder or below it is."""
        found: dict[str, Mark] = {}
        top = self.naming.name(())
        for listed in (await self.link.run("LIST", '""', spelling.quoted(f"{top}*".encode()).decode())).untagged:
            if not (named := _LISTED.match(listed.text)) or re.search(r"(?i)\\NO(?:SELECT|NEXISTENT)", named[1]):
                continue
            name = spelling.quoted(listed.literal).decode() if listed.literal else named[3]
            if (name.strip('"') + self.naming.separator).startswith(top + self.naming.separator):
                reply = await self.link.run("EXAMINE", name)
                validity = _number("UIDVALIDITY", " ".join(each.text for each in reply.untagged))
                found |= {each.message_id: Mark(validity, each.uid) for each in await self.messages()}
        return found

    async def read(self, uid: int, *, header_only: bool = False) -> bytes:
        responses = await self._fetch(str(uid), "(BODY.PEEK[HEADER])" if header_only else "(BODY.PEEK[])")
        return max((each.literal for each in responses), key=len, default=b"")

    async def set_flags(self, uid: Uids, change: str, flags: str) -> None:
        await self.link.run("UID", "STORE", str(uid), f"{change}FLAGS.SILENT", f"({flags})")

    async def remove(self, uid: Uids) -> None:
        """Deletes a message. Without UIDPLUS it stays, marked deleted, until the user's client expunges."""
        await self.set_flags(uid, "+", "\\Deleted")
        if "UIDPLUS" in self.offers:
            await self.link.run("UID", "EXPUNGE", str(uid))

    async def move(self, uid: Uids, target: Folder) -> Mark | None:
        await self.next_mark(target)
        reply = await self.link.run("UID", "MOVE" if "MOVE" in self.offers else "COPY", str(uid), self._name(target))
        if "MOVE" not in self.offers:
            await self.remove(uid)
        given = re.search(r"COPYUID (\d+) \d+ (\d+)", " ".join([reply.text, *(each.text for each in reply.untagged)]))
        return Mark(int(given[1]), int(given[2])) if given else None

    async def _fetch(self, uids: str, wanted: str) -> list[Response]:
        return (await self.link.run("UID", "FETCH", uids, wanted)).untagged

    async def _status(self, folder: Folder) -> Mark:
        reply = await self.link.run("STATUS", self._name(folder), "(UIDVALIDITY UIDNEXT)")
        counts = " ".join(
            each.text.rpartition("(")[2] for each in reply.untagged if each.text.upper().startswith("* STATUS")
        )
        return Mark(_number("UIDVALIDITY", counts), _number("UIDNEXT", counts))

    def _may_dislike_dots(self, folder: Folder) -> bool:
        return self.naming.takes_dots and "." in "".join(folder)

    async def _is_listed(self, folder: Folder, naming: Naming) -> bool:
        listed = [
            each.text.upper() for each in (await self.link.run("LIST", '""', self._name(folder, naming))).untagged
        ]
        return any(each.startswith("* LIST") and not re.search(r"\\NO(?:SELECT|NEXISTENT)", each) for each in listed)

    def _name(self, folder: Folder, naming: Naming | None = None) -> str:
        return spelling.quoted((naming or self.naming).name(folder).encode()).decode()


def _number(name: str, text: str) -> int:
    if found := re.search(rf"\b{name} (\d+)", text, re.IGNORECASE):
        return int(found[1])
    raise RemoteError(f"the server did not give a {name}")


def _stored(response: Response) -> Stored:
    flags = re.search(r"FLAGS \(([^)]*)\)", response.text, re.IGNORECASE)
    message_id = _MESSAGE_ID.search(response.literal or response.text.encode())
    return Stored(
        _number("UID", response.text),
        frozenset(flags[1].split() if flags else ()),
        _number("RFC822.SIZE", response.text),
        message_id[0].decode(errors="replace") if message_id else "",
    )

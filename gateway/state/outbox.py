"""Finished messages that have not reached their folders yet."""

import math
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, select

from gateway.common.archived import SAVED
from gateway.common.model import OutgoingMessage
from gateway.state import bulk
from gateway.state.backend import News, announce, now
from gateway.state.database import chunks
from gateway.state.tables import accounts, archived, destinations, items, outbox, outbox_contents, survivors


class Entry(NamedTuple):
    id: int
    item_id: int | None
    replaces: bool
    folder: str
    message_id: str
    date: float
    flags: str
    staged: str | None
    size: int
    strikes: int
    is_repair: bool
    is_old: bool
    keywords: str


class Destination(NamedTuple):
    url: str = ""
    token: str = ""
    error: str = ""
    doubt_before: float | None = None
    marks: dict[str, str] | None = None
    pace: dict[str, Any] | None = None
    restored_at: float | None = None


class Tally(NamedTuple):
    waiting: int
    set_aside: int
    oldest: float | None


class Refusal(NamedTuple):
    folder: str
    words: str


RESTORED = "restored"
"""As a destination's token: the folders may hold mail that this database knows nothing of."""
RESTORE_NOTED = "restored, and noted"
"""The same, once `restored_at` has been set."""

_SET_ASIDE = (outbox.c.refusal != "") & ~outbox.c.is_held
_WAITING = (outbox.c.refusal == "") & ~outbox.c.is_held
_ANY_ENTRIES = select(*(outbox.c[name] for name in Entry._fields)).order_by(outbox.c.id)
_ENTRIES = _ANY_ENTRIES.where(_WAITING)
_STORED = ("item_id", "replaces", "is_repair", "folder", "message_id", "date", "flags", "is_old", "keywords")
_stored = attrgetter(*_STORED)
_STAGE = outbox.update().where(outbox.c.id == bindparam("entry"))
_UNSTRIKE = outbox.update().values(strikes=0, refusal="")
_SET_FILE = archived.update().where(
    archived.c.account_id == select(outbox.c.account_id).where(outbox.c.id == bindparam("entry")).scalar_subquery(),
    archived.c.message_id == bindparam("message"),
)


def add(db: Connection, account_id: int, messages: Sequence[OutgoingMessage]) -> None:
    """Adds messages to the outbox. They are delivered in this order, but the old ones after all others."""
    if not messages:
        return
    columns, common = ("account_id", "added_at", "size", *_STORED), (account_id, now(db))
    rows = [(*common, len(each.content), *_stored(each)) for each in messages]
    ids = dict(bulk.insert(db, outbox, columns, rows, returning=("message_id", "id")))
    bulk.insert(
        db, outbox_contents, ("outbox_id", "content"), [(ids[each.message_id], each.content) for each in messages]
    )
    announce(db, News.MAIL)


def count(db: Connection, account_id: int) -> int:
    return db.execute(select(func.count()).where(outbox.c.account_id == account_id, _WAITING)).scalar_one()


def accounts_waiting(db: Connection) -> set[int]:
    return set(db.scalars(select(accounts.c.id).where(exists().where(outbox.c.account_id == accounts.c.id, _WAITING))))


def tally(db: Connection) -> Tally:
    """Returns, for all accounts, how many messages wait, how many are set aside, and when the oldest waiting came."""
    counts = (
        func.count().filter(_WAITING),
        func.count().filter(_SET_ASIDE),
        func.min(outbox.c.added_at).filter(_WAITING),
    )
    return Tally(*db.execute(select(*counts)).one())


class Queue:
    """Walks once through an account's waiting messages. News that comes meanwhile goes ahead of the old ones."""

    def __init__(self, account_id: int, *, with_read: bool = True) -> None:
        self.takes_old = True
        self._waiting = _ENTRIES.where(outbox.c.account_id == account_id)
        if not with_read:
            self._waiting = self._waiting.where((outbox.c.flags != "S") | outbox.c.replaces)
        self._last = {False: 0, True: 0}

    def take(self, db: Connection, limit: int, most_bytes: float = math.inf) -> list[Entry]:
        for is_old in (False, True) if self.takes_old else (False,):
            wanted = self._waiting.where(outbox.c.is_old == is_old, outbox.c.id > self._last[is_old]).limit(limit)
            batch, size = [], 0
            for entry in map(Entry._make, db.execute(wanted)):
                if size < most_bytes:
                    batch.append(entry)
                    size += entry.size
            if batch:
                self._last[is_old] = batch[-1].id
                return batch
        return []


def count_old(db: Connection, account_id: int) -> int:
    return db.execute(
        select(func.count()).where(outbox.c.account_id == account_id, outbox.c.is_old, _WAITING)
    ).scalar_one()


def read_ones(db: Connection, account_id: int, limit: int) -> tuple[list[Entry], float]:
    """Returns the waiting items that are to arrive as read and unstarred, and since when the oldest has waited."""
    these = (outbox.c.account_id == account_id, outbox.c.flags == "S", ~outbox.c.replaces)
    since = db.scalar(select(func.min(outbox.c.added_at)).where(*these, _WAITING)) or 0
    return [Entry(*row) for row in db.execute(_ENTRIES.where(*these).limit(limit))], since


def prepared(db: Connection, account_id: int) -> list[Entry]:
    wanted = _ANY_ENTRIES.where(outbox.c.account_id == account_id, outbox.c.staged.is_not(None))
    return [Entry(*row) for row in db.execute(wanted)]


def contents(db: Connection, entries: Sequence[Entry]) -> dict[int, bytes]:
    wanted = select(outbox_contents).where(outbox_contents.c.outbox_id.in_([entry.id for entry in entries]))
    return dict(db.execute(wanted).all())


def set_staged(db: Connection, names: Mapping[int, str | None]) -> None:
    """Stores the entries' staged names. A name makes an entry prepared, and None makes it pending again."""
    bulk.update(db, outbox, ["staged"], [(name, entry_id) for entry_id, name in names.items()])


def finish(db: Connection, delivered: Sequence[tuple[Entry, str | None]]) -> None:
    """Removes the entries from the outbox, and records each one's file name, which is None if it was dropped."""
    bulk.update(db, items, ["file"], [(file, entry.item_id) for entry, file in delivered if entry.item_id and file])
    of_no_feed = [(entry, file) for entry, file in delivered if entry.folder == SAVED and file and not entry.item_id]
    if of_no_feed:
        db.execute(
            _SET_FILE, [{"entry": entry.id, "message": entry.message_id, "file": file} for entry, file in of_no_feed]
        )
    for chunk in chunks(entry.id for entry, _ in delivered):
        db.execute(outbox.delete().where(outbox.c.id.in_(chunk)))


def with_message_id(db: Connection, account_id: int, message_id: str) -> list[Entry]:
    wanted = (outbox.c.account_id == account_id, outbox.c.message_id == message_id, ~outbox.c.replaces)
    return [Entry(*row) for row in db.execute(_ANY_ENTRIES.where(*wanted))]


def edits_of(db: Connection, item_id: int | None) -> list[Entry]:
    """Returns the edits that wait to replace an item's message, oldest first."""
    return [Entry(*row) for row in db.execute(_ENTRIES.where(outbox.c.item_id == item_id, outbox.c.replaces))]


def original_of(db: Connection, item_id: int | None) -> Entry | None:
    """Returns the item's message if that has not gone out, even if it is set aside."""
    row = db.execute(_ANY_ENTRIES.where(outbox.c.item_id == item_id, ~outbox.c.replaces)).first()
    return Entry(*row) if row else None


def set_content(db: Connection, entry_id: int, content: bytes) -> None:
    db.execute(_STAGE, {"entry": entry_id, "size": len(content)})
    db.execute(outbox_contents.update().where(outbox_contents.c.outbox_id == entry_id).values(content=content))


def set_flags(db: Connection, entry_id: int, flags: str, keywords: str) -> None:
    db.execute(_STAGE, {"entry": entry_id, "flags": flags, "keywords": keywords})


def make_new(db: Connection, entry_id: int, folder: str, message_id: str, content: bytes) -> None:
    """Turns an edit into a message of its own."""
    values = {"replaces": False, "is_repair": False, "folder": folder, "message_id": message_id, "staged": None}
    db.execute(_STAGE, {"entry": entry_id, **values})
    set_content(db, entry_id, content)


def get(db: Connection, entry_id: int) -> list[Entry]:
    """Returns a list of that one entry, or an empty list if it is no longer waiting."""
    return [Entry(*row) for row in db.execute(_ENTRIES.where(outbox.c.id == entry_id))]


def strike(db: Connection, entry_id: int, refusal: str) -> None:
    """Counts a refusal of the entry, and sets the entry aside if `refusal` gives the server's words."""
    db.execute(
        outbox.update()
        .where(outbox.c.id == entry_id)
        .values(strikes=outbox.c.strikes + 1, refusal=refusal, staged=None)
    )


def refusals(db: Connection, account_id: int) -> list[Refusal]:
    """Returns the folder and the server's words, for each entry that is set aside."""
    aside = select(outbox.c.folder, outbox.c.refusal).where(outbox.c.account_id == account_id, _SET_ASIDE)
    return [Refusal(*row) for row in db.execute(aside)]


def refusals_in(db: Connection, account_id: int, folder: str) -> list[str]:
    """Returns the server's words for the latest entries that are set aside in a folder."""
    aside = select(outbox.c.refusal).where(outbox.c.account_id == account_id, outbox.c.folder == folder, _SET_ASIDE)
    return list(db.scalars(aside.order_by(outbox.c.id.desc()).limit(100)))


def deferred(db: Connection, account_id: int, limit: int) -> list[Entry]:
    """Returns the entries that a server has put off, those with the fewest tries first."""
    wanted = _ENTRIES.where(outbox.c.account_id == account_id, outbox.c.strikes > 0)
    return [
        Entry(*row) for row in db.execute(wanted.order_by(None).order_by(outbox.c.strikes, outbox.c.id).limit(limit))
    ]


def retry_refused(db: Connection, account_id: int) -> None:
    """Lets all of an account's refused mail be tried again."""
    db.execute(_UNSTRIKE.where(outbox.c.account_id == account_id))


def take_back(db: Connection, account_id: int, entry_ids: Sequence[int]) -> None:
    """Lets these entries wait again as if they had not been refused."""
    db.execute(_UNSTRIKE.where(outbox.c.account_id == account_id, outbox.c.id.in_(entry_ids)))


def destination(db: Connection, account_id: int) -> Destination:
    columns = (destinations.c[name] for name in Destination._fields)
    return Destination(*db.execute(select(*columns).where(destinations.c.account_id == account_id)).first() or ())


def update_destination(db: Connection, account_id: int, **values: object) -> None:
    db.execute(destinations.update().where(destinations.c.account_id == account_id).values(values))


def mark_restored(db: Connection) -> None:
    db.execute(destinations.update().values(token=RESTORED, doubt_before=now(db)))


def note_restore(db: Connection, account_id: int) -> None:
    """Notes the time, if this is the first run since the database was restored."""
    is_first = (destinations.c.account_id == account_id, destinations.c.token == RESTORED)
    db.execute(destinations.update().where(*is_first).values(token=RESTORE_NOTED, restored_at=now(db)))


def set_survivors(db: Connection, account_id: int, files: Mapping[str, str]) -> None:
    """Stores the messages found in the folders, as file names by Message-ID, except those known as delivered."""
    db.execute(survivors.delete().where(survivors.c.account_id == account_id))
    delivered = select(items.c.message_id).where(items.c.account_id == account_id, items.c.file.is_not(None))
    if unknown := files.keys() - set(db.scalars(delivered)):
        rows = [{"account_id": account_id, "message_id": each, "file": files[each]} for each in unknown]
        db.execute(survivors.insert(), rows)


def survivors_among(db: Connection, account_id: int, message_ids: Iterable[str]) -> dict[str, str]:
    found = select(survivors).where(survivors.c.account_id == account_id, survivors.c.message_id.in_(message_ids))
    return {row.message_id: row.file for row in db.execute(found)}

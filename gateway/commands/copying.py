"""`copy-mail`: copies the items in the home's Maildir to where the mail goes now.

Each copy goes through the outbox, in one commit with the record that it has been made. So it arrives once.
"""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.commands.mail_access import failures_worded, opened
from gateway.commands.results import Copied
from gateway.commands.session import Session
from gateway.common import categories
from gateway.common.errors import UserError
from gateway.common.model import DOMAIN, OutgoingMessage
from gateway.common.progress import Step, unwatched
from gateway.context.app import App
from gateway.deliver import destination
from gateway.identity.keys import digest
from gateway.state import accounts, copies, items, outbox
from mailstore.folders import Message
from mailstore.index.flags import DELETED, SYSTEM, Flags
from mailstore.index.messages import key_of, letters_of
from mailstore.index.rules import keeps_items
from mailstore.maildir.names import INBOX
from mailstore.maildir.store import Maildir

_BYTES_AT_ONCE = 8 * 2**20


class _Original(NamedTuple):
    folder: str
    message_id: str
    path: Path
    item_id: int | None
    """Set if this is where feedpost has put the item."""
    key: int
    """Stands for its copy at this destination."""


def is_possible(app: App) -> bool:
    """Returns whether the mail goes to other folders now than the home's own, which have been used."""
    place = destination.of(app)
    return place.has_folders and not place.is_built_in and Maildir(app.config.own_maildir).exists(INBOX)


def count(app: App) -> int:
    """Returns how many messages there are to copy, without a look at the destination."""
    return len(_originals(app, destination.of(app).key)[0]) if is_possible(app) else 0


async def copy(session: Session, step: Step = unwatched) -> Copied:
    app, place = session.app, session.destination
    if place.is_built_in:
        raise UserError("The mail still goes to the home's own Maildir, so there is nowhere to copy it to.")
    if not place.has_folders:
        raise UserError(f"The mail is sent on to {place.label}, which has no folders to copy it into.")
    if not app.is_first_home:
        raise UserError("The home's Maildir is on another machine. Give the command there.")
    originals, earlier = await asyncio.to_thread(_originals, app, place.key)
    copied = 0
    for name, here in categories.by_folder(originals).items():
        with failures_worded(session, "read"):
            async with opened(session, name) as folder:
                there = await folder.find({each.message_id: "" for each in here}, is_moved=True)
        batches = _batches(here)
        while batch := await asyncio.to_thread(next, batches, None):
            copied += await asyncio.to_thread(app.database.writing, partial(_queue, app=app, batch=batch, there=there))
            step(len(batch), len(originals))
    return Copied(place.label, copied, earlier + len(originals) - copied)


def _originals(app: App, place: str) -> tuple[list[_Original], int]:
    """Returns the items that have not been copied to that place, and how many have."""
    maildir, found = Maildir(app.config.own_maildir), {}
    filed = app.database.reading(lambda db: items.filed_for_account(db, app.account.id))
    item_ids = {(each.folder, each.message_id): each.id for each in filed}
    for levels, path, fields in maildir.headers() if maildir.exists(INBOX) else ():
        folder, message_id = "/".join(levels), "".join(fields.get("message-id", "").split())
        is_gone = DELETED in letters_of(path.name) or not keeps_items(levels)
        if "list-id" in fields and message_id.endswith(f"@{DOMAIN}>") and not is_gone:
            key = digest(f"{place} {folder} {message_id}".encode())
            found[key] = _Original(folder, message_id, path, item_ids.get((folder, message_id)), key)
    done = app.database.reading(lambda db: copies.among(db, app.account.id, found))
    return sorted((each for each in found.values() if each.key not in done), key=lambda each: each.path.name), len(done)


def _batches(originals: Sequence[_Original]) -> Iterator[dict[int, OutgoingMessage]]:
    """Reads one folder's messages."""
    directory = originals[0].path.parent.parent
    flags, batch, size = Flags.load(directory), {}, 0
    for each in originals:
        with suppress(FileNotFoundError):  # it has been deleted meanwhile
            batch[each.key] = _read(each, flags)
            size += len(batch[each.key].content)
        if size >= _BYTES_AT_ONCE:
            yield batch
            batch, size = {}, 0
    yield batch


def _read(original: _Original, flags: Flags) -> OutgoingMessage:
    path = original.path
    if not path.exists():  # a client has changed its flags
        files = (each for part in ("cur", "new") for each in (path.parent.parent / part).iterdir())
        path = next((each for each in files if key_of(f"cur/{each.name}") == key_of(f"cur/{path.name}")), path)
    letters = letters_of(path.name)
    return OutgoingMessage(
        original.folder,
        original.message_id,
        path.stat().st_mtime,
        path.read_bytes(),
        "".join(each for each in letters if each in SYSTEM),
        original.item_id,
        is_old=True,
        keywords=" ".join(flags.names("".join(filter(str.islower, letters)))),
    )


def _queue(db: Connection, app: App, batch: Mapping[int, OutgoingMessage], there: Mapping[str, Message]) -> int:
    """Puts the copies in the outbox, and makes each the message of its item. Returns how many there are."""
    account = app.account.id
    accounts.lock(db, [account])
    done = copies.among(db, account, batch)  # by a command that runs beside this one
    wanted = {key: each for key, each in batch.items() if key not in done}
    outgoing = []
    for each in wanted.values():
        if each.message_id not in there:
            outgoing.append(each)
        elif each.item_id:
            items.set_file(db, [each.item_id], there[each.message_id].name)
    items.set_file(db, [each.item_id for each in outgoing if each.item_id], None)  # so that an edit waits for the copy
    outbox.add(db, account, outgoing)
    copies.add(db, account, wanted)
    return len(outgoing)

"""Moves the outbox into the Maildir, exactly once.

Keep this order: stage the files and sync them; commit their names with the staging token; rename
them into place and sync; commit that they are done. After a crash, a prepared entry whose staged
file is gone has arrived, whatever the user has since done with it. That holds only while the
token agrees; when it does not, the folders are searched by Message-ID.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.common import categories
from gateway.common.model import DOMAIN
from gateway.context.app import App
from gateway.deliver import edits
from gateway.deliver.interface import Delivery
from gateway.state import items, outbox
from gateway.state.outbox import Entry
from mailstore.index.flags import Flags
from mailstore.maildir import names
from mailstore.maildir.locks import locked
from mailstore.maildir.staging import Staging
from mailstore.maildir.store import Maildir

BATCH_MESSAGES = 500
BATCH_BYTES = 8 * 2**20


class MaildirDelivery:
    def __init__(self, app: App, maildir: Maildir) -> None:
        self._app = app
        self._delivered = 0
        self._error = ""
        self._database = app.database
        self._account = app.account.id
        self._maildir = maildir
        self._staging = Staging(self._maildir)

    def run(self) -> Delivery:
        try:
            self._run()
        except OSError as error:
            self._note(error)
        return Delivery(self._delivered, error=self._error)

    def has_lost_track(self) -> bool:
        """Returns whether the database or the Maildir has been restored without the other."""
        token = self._database.reading(lambda db: outbox.destination(db, self._account)).token
        with suppress(OSError):
            return bool(token) and not self._staging.vouches(token)
        return False

    def _run(self) -> None:
        self.require_maildir()
        with locked(self._maildir.root, "delivery"):
            self._staging.create()
            self._recover()
            for batch in self._batches():
                self._send([entry for entry in batch if not entry.replaces])
                if waiting_edits := [entry for entry in batch if entry.replaces]:
                    self._replace_all(waiting_edits)

    def _note(self, error: OSError) -> None:
        self._error = f"cannot write to {self._maildir.root}: {error.strerror or error}"

    def require_maildir(self) -> None:
        """Makes the Maildir if it is new, and raises OSError if it has vanished."""
        with self._database.read() as db:
            used_before = outbox.destination(db, self._account).url == str(self._maildir.root)
        if used_before and self._maildir.top and not (self._maildir.root / "cur").is_dir():
            # Made anew on a bare mount point, it would vanish under the disk when that comes back.
            raise OSError("the Maildir has vanished. Mount its disk, or create cur/ in it to start afresh")
        self._maildir.provide(names.INBOX)

    def _batches(self) -> Iterator[list[Entry]]:
        queue = outbox.Queue(self._account)
        while batch := self._database.reading(lambda db: queue.take(db, BATCH_MESSAGES, BATCH_BYTES)):
            yield batch

    def _send(self, entries: Sequence[Entry]) -> None:
        with self._database.read() as db:
            there = outbox.survivors_among(db, self._account, [entry.message_id for entry in entries])
        done: list[tuple[Entry, str | None]] = [
            (each, there[each.message_id]) for each in entries if each.message_id in there
        ]
        wanted = {folder: categories.levels(folder) for folder in {entry.folder for entry in entries}}
        with suppress(OSError):  # one at a time, it then shows which of them cannot be made
            self._maildir.provide(*wanted.values())
        usable = {folder: levels for folder, levels in wanted.items() if self._provide(folder)}
        entries = [entry for entry in entries if entry.folder in usable and entry.message_id not in there]
        if not entries:
            self._settle(done, [])
            return
        with self._database.read() as db:
            contents = outbox.contents(db, entries)
        staged, token = self._prepare(entries, contents)
        failed = []
        for entry in entries:
            try:
                self._staging.publish(staged[entry.id], usable[entry.folder], self._letters(entry) or None)
                done.append((entry, staged[entry.id]))
                self._delivered += 1
            except OSError as error:
                self._note(error)
                failed.append(entry)
        self._staging.sync_published()
        self._settle(done, failed)
        self._staging.clear(token)

    def _letters(self, entry: Entry) -> str:
        if not entry.keywords:
            return entry.flags
        directory, keywords = self._maildir.path(categories.levels(entry.folder)), entry.keywords.split()
        return entry.flags + Flags.load(directory).with_room_left(keywords, directory).letters(keywords)

    def _provide(self, folder: str) -> bool:
        try:
            self._maildir.provide(categories.levels(folder))
        except OSError as error:
            self._note(error)
            return False
        return True

    def _prepare(self, entries: Sequence[Entry], contents: Mapping[int, bytes]) -> tuple[dict[int, str], str]:
        files, token = self._staging.stage([(contents[entry.id], entry.date) for entry in entries])
        staged = {entry.id: name for entry, name in zip(entries, files, strict=True)}
        with self._database.routine(durable=True) as db:
            outbox.set_staged(db, staged)
            outbox.update_destination(db, self._account, url=str(self._maildir.root), token=token)
        return staged, token

    def _settle(self, done: Sequence[tuple[Entry, str | None]], pending: Sequence[Entry]) -> None:
        if done or pending:
            with self._database.routine(durable=True) as db:
                outbox.finish(db, done)
                outbox.set_staged(db, dict.fromkeys(entry.id for entry in pending))

    def _replace_all(self, waiting: Sequence[Entry]) -> None:
        """Takes the edits folder by folder, so that a folder is not listed anew for each one whose message has gone."""
        with self._database.read() as db:
            places = {edit: items.location(db, edit.item_id or 0) for edit in waiting}
        by_folder: dict[str, list[Entry]] = {}
        for edit, place in places.items():
            by_folder.setdefault(place.folder, []).append(edit)
        for folder, here in by_folder.items():
            delivered = {place.message_id: place.file for place in map(places.__getitem__, here) if place.file}
            gone = self._maildir.missing(categories.levels(folder), delivered)
            self._settle([(edit, None) for edit in here if places[edit].message_id in gone], [])
            for edit in (each for each in here if places[each].message_id not in gone):
                self._replace(edit)

    def _replace(self, edit: Entry) -> None:
        """Delivers an edit's file, and then removes the old one. Drops the edit if the user moved or deleted that."""
        place = self._database.reading(lambda db: items.location(db, edit.item_id or 0))
        folder, file = categories.levels(place.folder), place.file
        if file is None:
            return  # the original is itself still waiting
        file = self._maildir.name_of(folder, file, place.message_id)
        old_message = self._read(folder, file) if file else None
        revised = edits.replacement(self._app, edit, place, old_message) if old_message else None
        if not (file and revised):
            self._settle([(edit, None)], [])
            return
        if revised.is_separate:
            self._send(self._database.reading(lambda db: outbox.get(db, edit.id)))
            return
        staged, token = self._prepare([edit], {edit.id: revised.content})
        name = None
        if old := self._kept(folder, file):  # again, as the syncs took a while
            name = staged[edit.id]
            self._staging.publish(name, folder, _flags(old))
            self._staging.sync_published()
            self._maildir.supersede(folder, file, name, flags_then=_flags(old))
            self._delivered += 1
        self._settle([(edit, name)], [])
        self._staging.clear(token)

    def _original(self, edit: Entry) -> tuple[names.Folder, str | None]:
        with self._database.read() as db:
            place = items.location(db, edit.item_id or 0)
        folder = categories.levels(place.folder)
        return folder, place.file and self._maildir.name_of(folder, place.file, place.message_id)

    def _read(self, folder: names.Folder, file: str) -> bytes | None:
        while path := self._kept(folder, file):
            with suppress(FileNotFoundError):  # a client has just changed its flags
                return path.read_bytes()
        return None

    def _kept(self, folder: names.Folder, file: str) -> Path | None:
        path = self._maildir.find(folder, file)
        return None if path is None or "T" in (_flags(path) or "") else path

    def _recover(self) -> None:
        with self._database.read() as db:
            token = outbox.destination(db, self._account).token
            interrupted = outbox.prepared(db, self._account)
        agrees = not token or self._staging.vouches(token)
        if not agrees:
            self._take_stock()
        arrived = [entry for entry in interrupted if self._has_arrived(entry, token_agrees=agrees)]
        for edit in (entry for entry in arrived if entry.replaces):
            folder, old_file = self._original(edit)
            if old_file:
                self._maildir.supersede(folder, old_file, edit.staged or "", flags_then=None)
        self._settle([(entry, entry.staged) for entry in arrived], list(set(interrupted) - set(arrived)))
        if not agrees:
            _, token = self._prepare([], {})  # so that they agree from now on
        self._staging.clear(token)

    def _has_arrived(self, entry: Entry, *, token_agrees: bool) -> bool:
        name = entry.staged or ""
        if token_agrees:
            return not self._staging.holds(name)
        # New messages become pending, and are then found among the survivors.
        return entry.replaces and self._maildir.find(self._original(entry)[0], name) is not None

    def _take_stock(self) -> None:
        found = [
            (message_id, folder, names.split_file_name(path.name)[0])
            for message_id, folder, path in self._maildir.message_ids()
            if message_id.endswith(f"@{DOMAIN}>")
        ]
        files: dict[tuple[str, names.Folder], list[str]] = {}
        for message_id, folder, name in found:
            files.setdefault((message_id, folder), []).append(name)
        with self._database.routine(durable=True) as db:
            outbox.set_survivors(db, self._account, {message_id: name for message_id, _, name in found})
            for item in items.filed_for_account(db, self._account):
                there = files.get((item.message_id, categories.levels(item.folder)))
                if there and item.file not in there:  # an edit that this database knows nothing of has replaced it
                    items.set_file(db, [item.id], there[-1])


def _flags(path: Path) -> str | None:
    """Returns the file's flag letters, or None for a message that no client has looked at."""
    return names.split_file_name(path.name)[1] if names.INFO in path.name or path.parent.name == "cur" else None

"""Makes a consistent copy of the home, while feedpost and mail clients go on working."""

import os
import shutil
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from gateway.common.errors import UserError
from gateway.config import settings
from gateway.config.home import Home
from gateway.context.app import App
from gateway.deliver import destination
from gateway.state import outbox, transfer
from gateway.state.database import Database
from gateway.state.sqlite import Sqlite
from mailstore import durable
from mailstore.index import uids
from mailstore.maildir import staging
from mailstore.maildir.locks import locked

_PASSES = 20


def make(app: App, target: Path) -> bool:
    """Copies the home to `target`, whole or not at all. Returns False if some mail is kept elsewhere."""
    target = target.expanduser().resolve()
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise UserError(f"{target} is there already. Name a new folder for the backup.")
    if any(target.is_relative_to(each.resolve()) for each in (app.home.maildir, app.home.accounts, app.home.rules)):
        raise UserError(f"{target} is inside what is copied. Name a folder elsewhere.")
    target.parent.mkdir(parents=True, exist_ok=True)
    places = list(map(destination.of, app.of_every_account()))
    maildirs = [each.maildir.root for each in places if not each.maildir.top and each.maildir.root.is_dir()]
    with tempfile.TemporaryDirectory(prefix=f"{target.name}.unfinished-", dir=target.parent) as directory:
        copy = Home.prepare(Path(directory) / "home")
        with ExitStack() as no_deliveries:  # so that the database and the mail are of one moment
            for maildir in maildirs:
                no_deliveries.enter_context(locked(maildir, "delivery"))
            _copy_database(app, copy)
            for maildir in maildirs:
                place = maildir.relative_to(app.home.path)
                for above in reversed(place.parents):
                    (copy.path / above).mkdir(0o700, exist_ok=True)
                _mirror(maildir, copy.path / place)
        _mirror(app.home.rules, copy.rules)
        if app.home.certificate.exists():
            _mirror(app.home.certificate.parent, copy.certificate.parent)
        for file in filter(Path.exists, (app.home.config, app.home.password, app.home.key, app.home.mail_password)):
            shutil.copy2(file, copy.path)
        for folder, _, files in os.walk(copy.path):
            for name in files:
                durable.sync_file(os.path.join(folder, name))
            durable.sync_directory(folder)
        with suppress(FileNotFoundError):
            target.rmdir()
        copy.path.rename(target)
    durable.sync_directory(target.parent)
    return all(each.is_built_in and each.is_reachable for each in places)


def _copy_database(app: App, copy: Home) -> None:
    """Copies the database, of either kind, into an SQLite file."""
    backend = app.database.backend
    if isinstance(backend, Sqlite):
        backend.copy_to(copy.database)
    with closing(Database.open(copy, settings.Database())) as database, database.write() as db:
        if not isinstance(backend, Sqlite):
            app.database.reading(lambda source: transfer.copy(source, db))
            durable.replace_file(copy.database_kind, b"sqlite\n")
        outbox.mark_restored(db)


def _mirror(source: Path, copy: Path) -> None:
    """Copies a Maildir. Clients rename and move files meanwhile, so it repeats until a listing matches the copy."""
    copied: set[Path] = set()
    for _ in range(_PASSES):
        present = _files(source, copy)
        if present == copied:
            return
        for name in copied - present:
            (copy / name).unlink()
        copied &= present
        for name in present - copied:
            with suppress(FileNotFoundError):
                shutil.copy2(source / name, copy / name)
                copied.add(name)
    raise UserError("The mail is changing too quickly to be copied. Try again when your client is done.")


def _files(source: Path, copy: Path) -> set[Path]:
    """Lists the files to copy, and makes their folders. UIDs are left out, or later ones could be given out twice."""
    found = set()
    for folder, below, files in os.walk(source, onerror=_unless_gone):
        below[:] = [name for name in below if name != staging.DIRECTORY_NAME]
        place = Path(folder).relative_to(source)
        (copy / place).mkdir(0o700, exist_ok=True)
        found |= {place / name for name in files if name != uids.FILE_NAME and not name.endswith((".lock", ".tmp"))}
    return found


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error

"""Makes a consistent copy of the home, while feedpost and mail clients go on working."""

import os
import shutil
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from gateway.common.errors import UserError
from gateway.config import settings, writing
from gateway.config.home import Home
from gateway.context.app import App
from gateway.deliver import destination
from gateway.state import outbox, transfer
from gateway.state.database import Database
from gateway.state.sqlite import FileError, Sqlite
from mailstore import durable, long_paths, patient
from mailstore.index import uids
from mailstore.maildir import staging
from mailstore.maildir.locks import locked
from mailstore.maildir.store import Maildir, in_disk_order

_PASSES = 20
_UNFINISHED = ".unfinished-"


def make(app: App, target: Path) -> bool:
    """Copies the home to `target`, whole or not at all. Returns False if some mail is kept elsewhere."""
    target = target.expanduser().resolve()
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise UserError(f"{target} is there already. Name a new folder for the backup.")
    if any(target.is_relative_to(each.resolve()) for each in (app.home.maildir, app.home.accounts, app.home.rules)):
        raise UserError(f"{target} is inside what is copied. Name a folder elsewhere.")
    places = list(map(destination.of, app.of_every_account()))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        beside = long_paths.of(target.parent)  # so that long paths can be cleared away after a failure
        with tempfile.TemporaryDirectory(prefix=f"{target.name}{_UNFINISHED}", dir=beside) as directory:
            copy = Home.prepare(target.parent / Path(directory).name / "home")
            with durable.Batch(copy.path) as batch:
                _fill(app, copy, [each.maildir for each in places])
                _sync(copy, batch)
            with suppress(FileNotFoundError):
                target.rmdir()
            patient.rename_directory(copy.path, target)
        durable.sync_directory(target.parent)
    except OSError as error:
        cause = f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}"
        raise UserError(f"The backup to {target} failed: {cause}. The home is as it was.") from None
    return all(each.is_built_in and each.is_reachable for each in places)


def _fill(app: App, copy: Home, maildirs: list[Maildir]) -> None:
    own = [each.root for each in maildirs if not each.top and each.root.is_dir()]
    with ExitStack() as no_deliveries:  # so that the database and the mail are of one moment
        for maildir in own:
            no_deliveries.enter_context(locked(maildir, "delivery"))
        _copy_database(app, copy)
        for maildir in own:
            place = maildir.relative_to(app.home.path)
            for above in reversed(place.parents):
                (copy.path / above).mkdir(0o700, exist_ok=True)
            _mirror(long_paths.of(maildir), long_paths.of(copy.path / place))
    _copy_other_files(app, copy, [each.root for each in maildirs])
    backend = app.database.backend
    if isinstance(backend, Sqlite) and backend.path != app.home.database:
        writing.change(copy, {"database.url": None})


def _sync(copy: Home, batch: durable.Batch) -> None:
    tree = list(os.walk(long_paths.of(copy.path)))
    batch.sync([os.path.join(folder, name) for folder, _, files in tree for name in files])
    for folder, _, _ in tree:
        durable.sync_directory(folder, is_last=False)
    durable.sync_directory(copy.path)


def _copy_database(app: App, copy: Home) -> None:
    """Copies the database, of either kind, into an SQLite file."""
    backend = app.database.backend
    try:
        if isinstance(backend, Sqlite):
            backend.copy_to(copy.database)
        with closing(Database.open(copy, settings.Database())) as database, database.write() as db:
            if not isinstance(backend, Sqlite):
                app.database.reading(lambda source: transfer.copy(source, db))
            outbox.mark_restored(db)
    except FileError as error:
        if error.path != copy.database:
            raise
        raise OSError("its database could not be written. Check the free space there") from None
    if not isinstance(backend, Sqlite) or backend.path != app.home.database:
        durable.replace_file(copy.database_kind, b"sqlite\n")


def _copy_other_files(app: App, copy: Home, maildirs: list[Path]) -> None:
    """Copies the rest of the home, since the settings may name any file in it. Earlier backups are left out."""
    home, backend = app.home, app.database.backend
    databases = [home.database, *([backend.path] if isinstance(backend, Sqlite) else [])]
    left_out = {Path(f"{each}{ending}") for each in databases for ending in ("", "-wal", "-shm", ".lock")}
    left_out |= {*maildirs, home.locks, home.removed, home.idle, home.console_address, home.database_kind}

    def is_wanted(path: Path) -> bool:
        is_a_backup = _UNFINISHED in path.name or (path.is_dir() and Home(path).key.exists())
        return path not in left_out and not is_a_backup and (path.is_file() or path.is_dir())

    for folder, below, files in os.walk(home.path):
        place = copy.path / Path(folder).relative_to(home.path)
        below[:] = [name for name in below if is_wanted(Path(folder, name))]
        for path in (Path(folder, name) for name in (*files, *below)):
            with suppress(FileNotFoundError):
                if path.is_file() and is_wanted(path):
                    place.mkdir(0o700, parents=True, exist_ok=True)
                    shutil.copy2(path, place)
                elif path.is_dir() and path.is_symlink():  # as to a folder of rules that is kept elsewhere
                    shutil.copytree(path, place / path.name, dirs_exist_ok=True)


def _mirror(source: Path, copy: Path) -> None:
    """Copies a Maildir. Clients rename and move files meanwhile, so it repeats until a listing matches the copy."""
    copied: set[str] = set()
    for _ in range(_PASSES):
        present = _files(source, copy)
        if present == copied:
            return
        for name in copied - present:
            patient.remove(copy / name)
        copied &= present
        for name in in_disk_order(present - copied):
            with suppress(FileNotFoundError):
                shutil.copy2(os.path.join(source, name), os.path.join(copy, name))
                copied.add(name)
    raise UserError("The mail is changing too quickly to be copied. Try again when your client is done.")


def _files(source: Path, copy: Path) -> set[str]:
    """Lists the files to copy, and makes their folders. UIDs are left out, or later ones could be given out twice."""
    found = set()
    for folder, below, files in os.walk(source, onerror=_unless_gone):
        below[:] = [name for name in below if name != staging.DIRECTORY_NAME]
        place = Path(folder).relative_to(source)
        (copy / place).mkdir(0o700, exist_ok=True)
        wanted = (name for name in files if name != uids.FILE_NAME and not name.endswith((".lock", ".tmp")))
        found |= {os.path.join(*place.parts, name) for name in wanted}
    return found


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error

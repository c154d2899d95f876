"""SQLite: one file, one writer at a time, and workers on one machine."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, ProgrammingError

from gateway.common.errors import StorageError, UserError
from gateway.config.home import Home
from gateway.state import process_lock
from gateway.state.backend import CLOCK, Backend
from mailstore import patient

BUSY_SECONDS = 60
_QUICK_TRIES = 200


class FileError(StorageError):
    """An SQLite file cannot be used. A copy has two open, and tells by `path` which it is."""

    def __init__(self, text: str, path: Path | None = None) -> None:  # unpickling passes the text alone
        super().__init__(text)
        self.path = path


class Sqlite(Backend):
    def __init__(self, home: Home, url: str) -> None:
        self.path = _path(home, url)
        self.label = str(self.path)
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            execution_options={CLOCK: self.now},
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        self._writer = threading.Lock()  # SQLite's own wait is a coarse sleep
        self._locks = home.locks
        self._lock: process_lock.ProcessLock | None = None
        self._locking = threading.Lock()
        if not self.path.exists():
            _start(home, self.path)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connect() as connection:
            _driver(connection).execute("BEGIN")
            yield connection

    @contextmanager
    def write(self, *, durable: bool, routine: bool) -> Iterator[Connection]:
        with self._writer, self._connect() as connection, connection.begin():
            _driver(connection).execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            _begin_writing(_driver(connection))
            yield connection

    def close(self) -> None:
        self._engine.dispose()
        if self._lock:
            self._lock.remove()
        self._lock = None

    def now(self) -> float:
        return time.time()

    def holder(self) -> str:
        with self._locking:
            self._lock = self._lock or process_lock.ProcessLock(self._locks)
            return self._lock.path.name

    def absent(self, holders: Collection[str]) -> list[str]:
        return [each for each in holders if each != self.holder() and not process_lock.is_alive(self._locks / each)]

    def has_other_users(self) -> bool:
        own = self.holder()
        return any(
            each.is_file() and each.name != own and process_lock.is_alive(each) for each in self._locks.iterdir()
        )

    @contextmanager
    def migrating(self) -> Iterator[None]:
        with FileLock(f"{self.path}.lock", mode=0o600):
            with self._connect() as connection:  # these two cannot be set in a transaction
                connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            yield

    def damage(self, db: Connection) -> list[str]:
        found = [line for line in db.exec_driver_sql("PRAGMA integrity_check").scalars() if line != "ok"]
        if orphans := len(db.exec_driver_sql("PRAGMA foreign_key_check").all()):
            found.append(f"{orphans} rows refer to rows that are missing")
        return found

    def release_space(self) -> None:
        with self._writer, self._connect() as connection:
            # The switch to FULL frees all pages in one pass. `incremental_vacuum` searches their list anew for each.
            for setting in ("synchronous=NORMAL", "auto_vacuum=FULL", "auto_vacuum=INCREMENTAL"):
                _driver(connection).execute(f"PRAGMA {setting}")

    def copy_to(self, path: Path) -> None:
        """Copies the database to `path`, as it is at one moment."""
        path.touch(0o600)
        with self._connect() as connection, closing(sqlite3.connect(path)) as copy:
            try:
                _driver(connection).backup(copy)
            except sqlite3.OperationalError as error:  # it is the copy that is written
                raise OSError(f"its database could not be written ({error}). Check the free space there") from None

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError):
            raise  # our own fault
        except (DatabaseError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            if not isinstance(cause, sqlite3.Error):
                raise  # of the other database in a copy
            raise FileError(_explain(self.path, str(cause)), self.path) from None


def _start(home: Home, path: Path) -> None:
    """Makes the missing file: empty, or from a restored backup whose settings still come from the environment."""
    is_a_backup = home.database_kind.exists() and home.database_kind.read_bytes().strip() == b"sqlite"
    if is_a_backup and home.database.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        for ending in ("-wal", "-shm"):  # of the database that was lost
            patient.remove(f"{path}{ending}", missing_ok=True)
        unfinished = Path(f"{path}.tmp")
        shutil.copy2(home.database, unfinished)
        patient.replace(unfinished, path)
    path.touch(0o600)


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def _begin_writing(driver: sqlite3.Connection) -> None:
    """Begins a write, with quick retries first: SQLite's own wait soon sleeps far longer than a transaction takes."""
    driver.execute("PRAGMA busy_timeout=0")
    try:
        for _ in range(_QUICK_TRIES):
            with suppress(sqlite3.OperationalError):
                driver.execute("BEGIN IMMEDIATE")
                return
            time.sleep(0.0003)
    finally:
        driver.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
    driver.execute("BEGIN IMMEDIATE")


def _configure(driver: sqlite3.Connection, _: object) -> None:
    driver.execute("PRAGMA foreign_keys=ON")
    driver.execute("PRAGMA fullfsync=ON")  # or on macOS a commit stays in the drive's cache
    driver.execute("PRAGMA wal_autocheckpoint=12000")  # each checkpoint costs two syncs
    driver.execute("PRAGMA journal_size_limit=60000000")
    driver.execute("PRAGMA temp_store=MEMORY")  # or a statement that writes many rows makes a file for its journal
    driver.execute("PRAGMA secure_delete=FAST")  # some builds would write each delivered message over with zeros


def _path(home: Home, url: str) -> Path:
    if not url:
        return home.database
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.drivername != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise UserError("database.url: write postgresql://user@host/name or sqlite:///PATH, or leave it out.")
    return home.locate(str(parsed.database))


def _explain(path: Path, cause: str) -> str:
    if "malformed" in cause or "not a database" in cause:
        return f"The database {path} is damaged ({cause}), and was left as it is. Restore it from a backup."
    if "locked" in cause:
        return f"The database {path} is held by another program. Stop that program, and try again."
    return f"The database {path} cannot be used: {cause}. Check the disk's free space and the file's permissions."

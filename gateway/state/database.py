"""Opens the database, keeps its schema current, and hands out transactions."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from sqlite3 import DatabaseError as SqliteError
from sqlite3 import OperationalError
from typing import TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, ProgrammingError

from gateway.errors import StorageError, UserError
from gateway.home import Home
from gateway.state import tables

BUSY_SECONDS = 60
_QUICK_TRIES = 200
_T = TypeVar("_T")


class Database:
    def __init__(self, home: Home, url: str = "") -> None:
        self.path = _sqlite_path(home, url)
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        self._writer = threading.Lock()  # SQLite's own wait is a coarse sleep
        if not self.path.exists():
            self.path.touch(0o600)
        if self._revision() != tables.REVISION:
            with FileLock(f"{self.path}.lock", mode=0o600):
                self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view."""
        with self._connect() as connection:
            _driver(connection).execute("BEGIN")
            yield connection

    @contextmanager
    def write(self, durable: bool = True) -> Iterator[Connection]:
        """One transaction, and the only writer.

        A power cut may undo one that is not `durable`: as a whole, and never once a durable one has followed.
        """
        with self._writer, self._connect() as connection, connection.begin():
            _driver(connection).execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            _begin_writing(_driver(connection))
            yield connection

    def reading(self, query: Callable[[Connection], _T]) -> _T:
        """`read` as one call, to hand to a thread."""
        with self.read() as connection:
            return query(connection)

    def writing(self, change: Callable[[Connection], _T], durable: bool = True) -> _T:
        with self.write(durable) as connection:
            return change(connection)

    def copy_to(self, path: Path) -> None:
        """As it is at one moment."""
        path.touch(0o600)
        with self._connect() as connection, closing(sqlite3.connect(path)) as copy:
            _driver(connection).backup(copy)

    def release_space(self) -> None:
        """Gives back the pages that delivered mail took."""
        with self._writer, self._connect() as connection:
            _driver(connection).executescript("PRAGMA incremental_vacuum")

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError):
            raise  # our own fault
        except (DatabaseError, SqliteError) as error:
            raise StorageError(_explain(self.path, str(getattr(error, "orig", error)))) from None

    def _revision(self) -> str | None:
        with self.read() as connection:
            if not inspect(connection).has_table(tables.schema_version.name):
                return None
            return connection.scalar(select(tables.schema_version))

    def _migrate(self) -> None:
        revision = self._revision()
        if revision is None:
            with self._connect() as connection:
                connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                tables.metadata.create_all(connection)
                connection.execute(tables.schema_version.insert().values(version_num=tables.REVISION))
        elif revision > tables.REVISION:
            raise UserError(f"{self.path} was written by a newer feedpost. Upgrade feedpost to use it.")
        elif revision < tables.REVISION:
            from alembic import command, config

            with self.write() as connection:
                settings = config.Config(attributes={"connection": connection})
                settings.set_main_option("script_location", "gateway.state:migrations")
                command.upgrade(settings, tables.REVISION)


def chunks(values: Iterable[_T]) -> Iterator[list[_T]]:
    """Lists short enough for an IN clause."""
    remaining = iter(values)
    while chunk := list(islice(remaining, 500)):
        yield chunk


def _driver(connection: Connection) -> SqliteConnection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, SqliteConnection)
    return driver


def _begin_writing(driver: SqliteConnection) -> None:
    """SQLite's own wait for another process soon sleeps far longer than a transaction takes."""
    driver.execute("PRAGMA busy_timeout=0")
    try:
        for _ in range(_QUICK_TRIES):
            with suppress(OperationalError):
                driver.execute("BEGIN IMMEDIATE")
                return
            time.sleep(0.0003)
    finally:
        driver.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
    driver.execute("BEGIN IMMEDIATE")


def _configure(driver: SqliteConnection, _: object) -> None:
    driver.execute("PRAGMA foreign_keys=ON")
    driver.execute("PRAGMA wal_autocheckpoint=4000")  # each checkpoint costs two syncs
    driver.execute("PRAGMA journal_size_limit=25000000")
    driver.execute("PRAGMA secure_delete=FAST")  # some builds would write each delivered message over with zeros


def _sqlite_path(home: Home, url: str) -> Path:
    if not url:
        return home.database
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.drivername != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise UserError("database.url: this version keeps its state in SQLite. Write sqlite:///PATH, or leave it out.")
    return home.locate(str(parsed.database))


def _explain(path: Path, cause: str) -> str:
    if "malformed" in cause or "not a database" in cause:
        return f"The database {path} is damaged ({cause}), and was left as it is. Restore it from a backup."
    if "locked" in cause:
        return f"The database {path} is held by another program. Stop that program, and try again."
    return f"The database {path} cannot be used: {cause}. Check the disk's free space and the file's permissions."

"""What differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum

from sqlalchemy import Connection

CLOCK = "clock"
"""The execution option under which a connection carries `Backend.now`."""


class News(StrEnum):
    MAIL = "mail"
    CHANGE = "change"


def now(db: Connection) -> float:
    clock: Callable[[], float] = db.get_execution_options()[CLOCK]
    return clock()


def announce(db: Connection, news: News) -> None:
    """Wakes the other workers at the commit. On SQLite they find out at their next tick."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql(f"NOTIFY feedpost, '{news}'")


class Backend(ABC):
    label: str
    """For messages. It holds no password."""
    spans_machines = False

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def write(self, *, durable: bool, routine: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def close(self) -> None:
        """Closes the database, which opens again when it is next used."""

    @abstractmethod
    def now(self) -> float:
        """Returns the time on which all workers agree. It does not block."""

    @abstractmethod
    def holder(self) -> str:
        """Returns the name under which this process takes leases and job locks."""

    @abstractmethod
    def absent(self, holders: Collection[str]) -> list[str]:
        """Returns those of the holders that have died, or have been given up on."""

    @abstractmethod
    def has_other_users(self) -> bool:
        """Returns whether another worker is running on this database."""

    def is_in_touch(self) -> bool:
        """Returns whether the database is reachable, as far as is known without asking it."""
        return True

    def vouches_for(self, holder: str) -> bool:
        """Returns whether nobody can yet have taken this process for absent. It does not block."""
        return True

    def migrating(self) -> AbstractContextManager[object]:
        return nullcontext()

    def damage(self, db: Connection) -> list[str]:
        return []

    def release_space(self) -> None:
        """Frees the space that delivered mail took, if the database does not do so by itself."""
        return

    def listen(self, on_news: Callable[[News], None]) -> None:
        """Calls `on_news` from another thread for each announcement, until `close`."""
        return

    def take_slot(self, name: str, count: int, owner: object) -> bool:
        """Takes one of `count` slots that all machines share, and returns False if none is free."""
        return True

    def free_slot(self, owner: object) -> None:
        return

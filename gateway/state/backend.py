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
        """It opens again when it is next used."""

    @abstractmethod
    def now(self) -> float:
        """The time on which all workers agree. It does not block."""

    @abstractmethod
    def holder(self) -> str:
        """The name under which this process takes leases and turns."""

    @abstractmethod
    def absent(self, holders: Collection[str]) -> list[str]:
        """Those that have died, or have been given up on."""

    @abstractmethod
    def has_other_users(self) -> bool:
        """Whether another worker is running on it."""

    def is_in_touch(self) -> bool:
        """As far as is known without asking."""
        return True

    def vouches_for(self, holder: str) -> bool:
        """Whether nobody can yet have taken this process for absent. It does not block."""
        return True

    def migrating(self) -> AbstractContextManager[object]:
        return nullcontext()

    def damage(self, db: Connection) -> list[str]:
        return []

    def release_space(self) -> None:
        """Gives back what delivered mail took, if the database does not do so by itself."""
        return

    def listen(self, on_news: Callable[[News], None]) -> None:
        """Until `close`. It calls from another thread."""
        return

    def take_slot(self, name: str, count: int, owner: object) -> bool:
        """One of `count` that all machines share. False if none is free."""
        return True

    def free_slot(self, owner: object) -> None:
        return

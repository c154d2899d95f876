"""Who is polling what. A source is claimed by a lease, which every commit for it checks."""

import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Double, bindparam, exists, func, or_, select

from gateway.durations import HOUR
from gateway.state.tables import sources, subscriptions

_NOW = bindparam("now", type_=Double)
_CLOCK_WAS_PUT_BACK = sources.c.attempted_at > _NOW + HOUR
_POLLABLE = (
    ~sources.c.gone,
    # One early request is better than waiting for years.
    or_(sources.c.retry_at <= _NOW, _CLOCK_WAS_PUT_BACK),
    exists().where(subscriptions.c.source_id == sources.c.id, ~subscriptions.c.paused, ~subscriptions.c.ended),
)
_DUE = or_(sources.c.due_at <= _NOW, _CLOCK_WAS_PUT_BACK)
_peers = sources.alias("peers")
_PEERS = select(func.count()).where(_peers.c.lease_until > _NOW, _peers.c.host == sources.c.host)
_INSPECT = select(sources.c.lease_until, _PEERS.scalar_subquery(), _DUE).where(
    sources.c.id == bindparam("source"), *_POLLABLE
)
_SET = sources.update().where(sources.c.id == bindparam("source"))
_OURS = (
    sources.c.id == bindparam("source"),
    sources.c.lease_holder == bindparam("holder"),
    sources.c.lease_until == bindparam("until"),
)
_HELD = select(sources.c.id).where(*_OURS)
_RELEASE = sources.update().where(*_OURS).values(lease_holder=None, lease_until=None)


@dataclass(frozen=True, slots=True)
class Lease:
    source: int
    holder: str
    until: float

    @property
    def _terms(self) -> dict[str, object]:
        return {"source": self.source, "holder": self.holder, "until": self.until}

    def is_held(self, db: Connection) -> bool:
        return db.scalar(_HELD, self._terms) is not None

    def extended(self, db: Connection, until: float) -> "Lease | None":
        """None if it was lost."""
        renewed = db.execute(sources.update().where(*_OURS).values(lease_until=until), self._terms).rowcount == 1
        return Lease(self.source, self.holder, until) if renewed else None

    def release(self, db: Connection) -> bool:
        """False if it was lost, and then nothing may be written."""
        return db.execute(_RELEASE, self._terms).rowcount == 1


class Refusal(Enum):
    NOT_DUE = auto()
    TAKEN = auto()
    HOST_BUSY = auto()


class Worker:
    """This process, as a holder of leases. It is alive for as long as its lock file is locked."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(0o700, exist_ok=True)
        self.name = secrets.token_hex(8)
        self._directory = directory
        self._lock = FileLock(directory / self.name, mode=0o600, thread_local=False)
        self._lock.acquire()

    def close(self) -> None:
        self._remove_scratch(self.name)
        self._lock.release()
        (self._directory / self.name).unlink(missing_ok=True)

    def scratch(self) -> Path:
        """For downloads. If this process is killed, whoever frees its leases removes it."""
        path = self._directory / f"{self.name}.files"
        path.mkdir(0o700, exist_ok=True)
        return path

    def _remove_scratch(self, holder: str) -> None:
        shutil.rmtree(self._directory / f"{holder}.files", ignore_errors=True)

    def dead_holders(self, db: Connection) -> list[str]:
        holders = select(sources.c.lease_holder).where(sources.c.lease_until > 0).distinct()
        return [holder for holder in db.scalars(holders) if holder != self.name and not self._is_alive(holder)]

    def _is_alive(self, holder: str) -> bool:
        try:
            with FileLock(self._directory / holder, timeout=0, mode=0o600):
                pass
        except Timeout:
            return True
        self._remove_scratch(holder)
        with suppress(OSError):
            (self._directory / holder).unlink()
        return False


def candidates(db: Connection, now: float, everything: bool) -> list[tuple[int, str]]:
    """The id and host of each source to poll, most overdue first."""
    wanted = select(sources.c.id, sources.c.host).where(*_POLLABLE).order_by(sources.c.due_at, sources.c.id)
    return [(row.id, row.host) for row in db.execute(wanted if everything else wanted.where(_DUE), {"now": now})]


def claim(db: Connection, lease: Lease, now: float, per_host: int, even_if_early: bool) -> Refusal | None:
    row = db.execute(_INSPECT, {"source": lease.source, "now": now}).first()
    if row is None:
        return Refusal.NOT_DUE
    leased_until, on_host, due = row
    if leased_until is not None and leased_until > now:
        return Refusal.TAKEN
    if not (due or even_if_early):
        return Refusal.NOT_DUE
    if on_host >= per_host:
        return Refusal.HOST_BUSY
    db.execute(_SET, {"source": lease.source, "lease_holder": lease.holder, "lease_until": lease.until})
    return None


def free(db: Connection, holders: list[str]) -> None:
    db.execute(sources.update().where(sources.c.lease_holder.in_(holders)).values(lease_holder=None, lease_until=None))

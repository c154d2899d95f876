"""Who is polling what. A source is claimed by a lease, which every commit for it checks."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from sqlalchemy import Boolean, Connection, Double, bindparam, case, exists, func, or_, select

from gateway.common.durations import HOUR
from gateway.state.tables import sources, subscriptions

_NOW = bindparam("now", type_=Double)
_CLOCK_WAS_PUT_BACK = sources.c.attempted_at > _NOW + HOUR
_FOLLOWED = exists().where(subscriptions.c.source_id == sources.c.id, ~subscriptions.c.paused, ~subscriptions.c.ended)
# One early request is better than waiting for years.
_POLLABLE = (~sources.c.gone, or_(sources.c.retry_at <= _NOW, _CLOCK_WAS_PUT_BACK), _FOLLOWED)
_DUE = or_(sources.c.due_at <= _NOW, _CLOCK_WAS_PUT_BACK)
_UNLEASED = or_(sources.c.lease_until.is_(None), sources.c.lease_until <= _NOW)
_GIVEN = (sources.c.id == bindparam("source"), or_(bindparam("early", type_=Boolean), _DUE))
_peers = sources.alias("peers")
_PEERS = select(func.count()).where(_peers.c.lease_until > _NOW, _peers.c.host == sources.c.host)
_OTHERS = _PEERS.where(_peers.c.lease_holder != bindparam("holder"))
_FREE = (
    select(sources.c.id, _PEERS.scalar_subquery(), _OTHERS.scalar_subquery())
    .where(*_POLLABLE, _UNLEASED)
    .with_for_update(of=sources, skip_locked=True, key_share=True)
)
_FREE_GIVEN = _FREE.where(*_GIVEN)
_FREE_ON_HOST = _FREE.where(sources.c.host == bindparam("site"), _DUE).order_by(sources.c.due_at, sources.c.id).limit(1)
_WANTED = select(sources.c.id).where(*_POLLABLE, *_GIVEN)
_SET = sources.update().where(sources.c.id == bindparam("source"))
_OURS = (
    sources.c.id == bindparam("source"),
    sources.c.lease_holder == bindparam("holder"),
    sources.c.lease_until == bindparam("until"),
)
_HELD = select(sources.c.id).where(*_OURS).with_for_update(key_share=True)
_LOCK = select(sources.c.id).where(sources.c.id == bindparam("source")).with_for_update(key_share=True)
_RELEASE = sources.update().where(*_OURS).values(lease_holder=None, lease_until=None)
_LEASED = sources.c.lease_until.is_not(None)


@dataclass(slots=True)
class Lease:
    source: int
    holder: str
    until: float

    @property
    def _parameters(self) -> dict[str, object]:
        return {"source": self.source, "holder": self.holder, "until": self.until}

    def is_held(self, db: Connection) -> bool:
        """Returns whether we hold the lease. If so, it stays ours until the commit."""
        if db.scalar(_HELD, self._parameters) is not None:
            return True
        db.execute(_LOCK, self._parameters)  # another thread may be extending it, and this waits for its commit
        return db.scalar(_HELD, self._parameters) is not None

    def extend(self, db: Connection, until: float) -> bool:
        """Extends the lease, and returns False if it was lost."""
        is_held = db.execute(sources.update().where(*_OURS).values(lease_until=until), self._parameters).rowcount == 1
        self.until = until if is_held else self.until
        return is_held

    def release(self, db: Connection) -> bool:
        """Releases the lease. Returns False if it was lost, and then nothing may be written."""
        return db.execute(_RELEASE, self._parameters).rowcount == 1


class Wanted(NamedTuple):
    host: str
    source: int | None = None
    """None for whichever is most overdue on the host."""
    even_if_early: bool = False


class Refusal(Enum):
    NOT_DUE = auto()
    TAKEN = auto()
    HOST_BUSY = auto()


def candidates(db: Connection, now: float, account_id: int | None, *, even_if_early: bool) -> list[Wanted]:
    """Returns the sources to poll, most overdue first."""
    found = select(sources.c.host, sources.c.id).where(*_POLLABLE).order_by(sources.c.due_at, sources.c.id)
    if account_id is not None:
        found = found.where(_FOLLOWED.where(subscriptions.c.account_id == account_id))
    return [
        Wanted(*row, even_if_early) for row in db.execute(found if even_if_early else found.where(_DUE), {"now": now})
    ]


def due_hosts(db: Connection, now: float, limit: int) -> dict[str, int]:
    """Returns how many due sources wait on each host, most overdue first."""
    waiting = select(sources.c.host, func.count()).where(*_POLLABLE, _DUE, _UNLEASED).group_by(sources.c.host)
    return {
        row[0]: row[1] for row in db.execute(waiting.order_by(func.min(sources.c.due_at)).limit(limit), {"now": now})
    }


def next_due(db: Connection) -> float:
    """Returns when the first source may be polled again."""
    later = case((sources.c.retry_at > sources.c.due_at, sources.c.retry_at), else_=sources.c.due_at)
    first: float | None = db.scalar(select(func.min(later)).where(~sources.c.gone, _FOLLOWED))
    return math.inf if first is None else first


def overdue(db: Connection, since: float) -> int:
    late = select(func.count()).select_from(sources).where(*_POLLABLE, sources.c.due_at < _NOW)
    return db.execute(late, {"now": since}).scalar_one()


def claim(db: Connection, wanted: Wanted, holder: str, now: float, seconds: float, per_host: int) -> Lease | Refusal:
    parameters = {"site": wanted.host, "source": wanted.source, "early": wanted.even_if_early, "now": now}
    row = db.execute(_FREE_GIVEN if wanted.source else _FREE_ON_HOST, parameters | {"holder": holder}).first()
    if row is None:
        return Refusal.TAKEN if wanted.source and db.scalar(_WANTED, parameters) else Refusal.NOT_DUE
    source_id, on_host, of_others = row
    if of_others and on_host >= per_host:  # a process that has the host to itself goes by its gate
        return Refusal.HOST_BUSY
    db.execute(_SET, {"source": source_id, "lease_holder": holder, "lease_until": now + seconds})
    return Lease(source_id, holder, now + seconds)


def holders(db: Connection) -> set[str]:
    return set(db.scalars(select(sources.c.lease_holder).where(_LEASED).distinct()))


def free(db: Connection, holders: list[str]) -> None:
    held = select(sources.c.id).where(_LEASED, sources.c.lease_holder.in_(holders))
    if ids := list(db.scalars(held.with_for_update(skip_locked=True, key_share=True))):
        db.execute(_SET, [{"source": each, "lease_holder": None, "lease_until": None} for each in ids])


def hold_back(db: Connection, host: str, until: float) -> None:
    """Makes the host's sources wait. They stay due, so the one that has waited longest then goes first."""
    waiting = select(sources.c.id).where(sources.c.host == host, sources.c.retry_at < until)
    unlocked = waiting.with_for_update(skip_locked=True, key_share=True)
    db.execute(sources.update().where(sources.c.id.in_(unlocked)).values(retry_at=until))

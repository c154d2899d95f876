"""Who is doing a job for an account that only one process may do at a time, such as delivering."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from gateway.common.durations import DAY
from gateway.state import accounts
from gateway.state.backend import now
from gateway.state.tables import turns

_LONGEST_REST = DAY  # a later end is from a wrong clock
_ONE = (turns.c.account_id == bindparam("account"), turns.c.job == bindparam("task"))
_OURS = (*_ONE, turns.c.holder == bindparam("worker"))
_STATE = select(turns.c.holder, turns.c.rests_until).where(*_ONE)
_HELD = select(turns.c.holder).where(*_OURS).with_for_update(read=True)


@dataclass(frozen=True, slots=True)
class JobLock:
    account: int
    job: str
    holder: str

    @property
    def _parameters(self) -> dict[str, object]:
        return {"account": self.account, "task": self.job, "worker": self.holder}

    def take(self, db: Connection, *, even_if_early: bool) -> bool | None:
        """Tries to take the lock, and returns whether it did, or None if the account is gone."""
        row = db.execute(_STATE.with_for_update(skip_locked=True), self._parameters).first()
        if row is None:
            if db.execute(_STATE, self._parameters).first():
                return False
            if not accounts.lock(db, [self.account]):
                return None
            if db.execute(_STATE, self._parameters).first():
                return False
            db.execute(turns.insert().values(account_id=self.account, job=self.job, holder=self.holder))
            return True
        is_resting = now(db) < row.rests_until <= now(db) + _LONGEST_REST
        if row.holder not in (None, self.holder) or (is_resting and not even_if_early):
            return False
        db.execute(turns.update().where(*_ONE).values(holder=self.holder), self._parameters)
        return True

    def is_held(self, db: Connection) -> bool:
        """Returns whether we hold the lock. If so, it stays ours until the commit."""
        return db.scalar(_HELD, self._parameters) is not None

    def release(self, db: Connection, rest: float) -> None:
        rests_until = rest and now(db) + min(rest, _LONGEST_REST)
        db.execute(turns.update().where(*_OURS).values(holder=None, rests_until=rests_until), self._parameters)


def unavailable(db: Connection, job: str, holder: str) -> set[int]:
    """Returns the accounts whose lock for this job is held by another, or is resting."""
    resting = turns.c.rests_until.between(now(db), now(db) + _LONGEST_REST)
    return set(db.scalars(select(turns.c.account_id).where(turns.c.job == job, (turns.c.holder != holder) | resting)))


def holders(db: Connection) -> set[str]:
    return set(db.scalars(select(turns.c.holder).where(turns.c.holder.is_not(None)).distinct()))


def free(db: Connection, holders: list[str]) -> None:
    held = select(turns.c.account_id, turns.c.job).where(turns.c.holder.in_(holders)).with_for_update(skip_locked=True)
    for account_id, job in db.execute(held).all():
        db.execute(turns.update().where(*_ONE).values(holder=None), {"account": account_id, "task": job})

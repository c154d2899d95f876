"""What each recent request changed, for `undo`. A change's id names one command or one mail.

What an `undo` changes is noted in the same way, with the id of the change that it `undoes`. `redo` takes that back.
"""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from gateway.common.durations import DAY
from gateway.common.model import Subscription
from gateway.state.backend import now
from gateway.state.tables import journal

KEPT = 30 * DAY
CHOICES = ("own_title", "category", "own_folder", "every", "paused", "paused_until", "ended")
Snapshot = dict[str, Any]
_NOTE = journal.insert()
_EXPIRE = journal.delete().where(journal.c.noted_at < bindparam("before"))


class Change(NamedTuple):
    subscription_id: int | None
    """None for the preferences of a scope."""
    before: Snapshot
    after: Snapshot | None
    """None if it was stored without, and then all of `before` counts."""


def snapshot(subscription: Subscription) -> Snapshot:
    source, access = subscription.source, subscription.source.access
    return {name: getattr(subscription, name) for name in CHOICES} | {
        "options": dict(subscription.options),
        "page": source.page,
        "url": source.url,
        "grant": {"url": access.url, "private": access.private, "user": access.user, "password": access.password}
        | {"headers": dict(access.headers)},
    }


class Step(NamedTuple):
    """The changes of one request, or what one `undo` has made of them."""

    change_id: str
    undoes: str | None = None


def note(db: Connection, account_id: int, change_id: str, change: Change, undoes: str | None = None) -> None:
    if change.before != change.after:
        names = {"account_id": account_id, "occasion": change_id, "undoes": undoes}
        db.execute(_NOTE, {**names, "noted_at": now(db), **change._asdict()})


def expire(db: Connection) -> None:
    db.execute(_EXPIRE, {"before": now(db) - KEPT})


def standing(db: Connection, account_id: int, *, of_undo: bool = False, change_id: str | None = None) -> list[Step]:
    """Returns the steps that can be taken back, latest first: the changes, or with `of_undo` the undos."""
    wanted = select(journal.c.occasion, journal.c.undoes).where(
        journal.c.account_id == account_id,
        journal.c.undone_by.is_(None),
        journal.c.noted_at >= now(db) - KEPT,
        _is_of_undo(wanted=of_undo),
    )
    if change_id is not None:
        wanted = wanted.where(journal.c.occasion == change_id)
    latest_first = wanted.group_by(journal.c.occasion, journal.c.undoes).order_by(func.max(journal.c.id).desc())
    return [Step(*row) for row in db.execute(latest_first)]


def has_taken_back(db: Connection, account_id: int, change_id: str, *, of_undo: bool = False) -> bool:
    """Returns whether the request with that id has taken a change back, or with `of_undo` an undo."""
    undone = select(journal.c.id).where(journal.c.account_id == account_id, journal.c.undone_by == change_id)
    return db.scalar(undone.where(_is_of_undo(wanted=of_undo)).limit(1)) is not None


def position(db: Connection, account_id: int) -> tuple[int, int]:
    """Returns a value that differs after each change, `undo` and `redo`."""
    figures = select(func.coalesce(func.max(journal.c.id), 0), func.count(journal.c.undone_by))
    last, undone = db.execute(figures.where(journal.c.account_id == account_id)).one()
    return last, undone


def of(db: Connection, account_id: int, step: Step) -> list[Change]:
    """Returns the step's changes, latest first, unless it has been taken back."""
    return _changes(db, *_of_step(account_id, step), journal.c.undone_by.is_(None))[::-1]


def take(db: Connection, account_id: int, step: Step, undone_by: str) -> list[Change]:
    """Returns the step's changes, and marks them as taken back."""
    changes = of(db, account_id, step)
    taken = journal.update().where(*_of_step(account_id, step), journal.c.undone_by.is_(None))
    db.execute(taken.values(undone_by=undone_by))
    return changes


def _changes(db: Connection, *conditions: ColumnElement[bool]) -> list[Change]:
    wanted = select(*(journal.c[name] for name in Change._fields)).where(*conditions)
    return [Change(*row) for row in db.execute(wanted.order_by(journal.c.id))]


def _of_step(account_id: int, step: Step) -> tuple[ColumnElement[bool], ...]:
    return journal.c.account_id == account_id, journal.c.occasion == step.change_id, journal.c.undoes == step.undoes


def _is_of_undo(*, wanted: bool) -> ColumnElement[bool]:
    return journal.c.undoes.is_not(None) if wanted else journal.c.undoes.is_(None)

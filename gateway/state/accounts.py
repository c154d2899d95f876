"""Accounts."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, select

from gateway.common.model import Account
from gateway.state import sources
from gateway.state.database import chunks
from gateway.state.tables import accounts, destinations, subscriptions

_ACCOUNTS = select(*(accounts.c[name] for name in ("id", "name", "password_hash", "message_key", "welcomed", "terms")))
_ONE = _ACCOUNTS.where(accounts.c.id == bindparam("account"))
_OVERRIDES = select(accounts.c.id, accounts.c.terms).where(accounts.c.id.in_(bindparam("accounts", expanding=True)))
_LOCK = (
    select(accounts.c.id)
    .where(accounts.c.id.in_(bindparam("accounts", expanding=True)))
    .order_by(accounts.c.id)
    .with_for_update(key_share=True)
)


def every(db: Connection) -> list[Account]:
    """Returns all accounts, oldest first."""
    return [Account(*row) for row in db.execute(_ACCOUNTS.order_by(accounts.c.id))]


def named(db: Connection, name: str) -> Account | None:
    row = db.execute(_ACCOUNTS.where(accounts.c.name == name)).first()
    return Account(*row) if row else None


def get(db: Connection, account_id: int) -> Account | None:
    row = db.execute(_ONE, {"account": account_id}).first()
    return Account(*row) if row else None


def overrides_of(db: Connection, account_ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    return {row.id: row.terms for chunk in chunks(account_ids) for row in db.execute(_OVERRIDES, {"accounts": chunk})}


def lock(db: Connection, account_ids: Iterable[int]) -> int:
    """Locks the accounts until the commit, against routine writers that do the same. Returns how many exist."""
    return len(db.execute(_LOCK, {"accounts": list(account_ids)}).all())


def add(db: Connection, account: Account) -> None:
    login = {"name": account.name, "password_hash": account.password_hash, "message_key": account.message_key}
    db.execute(accounts.insert().values(id=account.id, terms=dict(account.overrides), **login))
    db.execute(destinations.insert().values(account_id=account.id))
    renew_control_secret(db, account.id)


def remove(db: Connection, account_id: int) -> None:
    followed = set(db.scalars(select(subscriptions.c.source_id).where(subscriptions.c.account_id == account_id)))
    db.execute(accounts.delete().where(accounts.c.id == account_id))
    for source_id in followed:
        sources.remove_if_unused(db, source_id)


def set_password_hash(db: Connection, account_id: int, password_hash: str) -> None:
    _update(db, account_id, password_hash=password_hash)


def set_overrides(db: Connection, account_id: int, overrides: Mapping[str, Any]) -> None:
    _update(db, account_id, terms=dict(overrides))


def mark_welcomed(db: Connection, account_id: int) -> bool:
    """Marks the account as welcomed, and returns False if it already was."""
    unwelcomed = accounts.update().where(accounts.c.id == account_id, ~accounts.c.welcomed)
    return db.execute(unwelcomed.values(welcomed=True)).rowcount == 1


def control_secret(db: Connection, account_id: int) -> str:
    """Returns the account's control secret, or an empty string if the account is gone."""
    return db.scalar(select(accounts.c.control_secret).where(accounts.c.id == account_id)) or ""


def control_secrets(db: Connection) -> dict[int, str]:
    return {row.id: row.control_secret for row in db.execute(select(accounts.c.id, accounts.c.control_secret))}


def renew_control_secret(db: Connection, account_id: int) -> None:
    _update(db, account_id, control_secret=secrets.token_hex(12))


def report_month(db: Connection, account_id: int) -> str:
    return db.scalar(select(accounts.c.report_month).where(accounts.c.id == account_id)) or ""


def advance_report_month(db: Connection, account_id: int, month: str) -> bool:
    """Records the month of the last report, and returns False if another process already has."""
    behind = accounts.update().where(accounts.c.id == account_id, accounts.c.report_month < month)
    return db.execute(behind.values(report_month=month)).rowcount == 1


def _update(db: Connection, account_id: int, **values: Any) -> None:
    db.execute(accounts.update().where(accounts.c.id == account_id).values(values))

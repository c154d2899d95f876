"""Accounts."""

import secrets

from sqlalchemy import Connection, select

from gateway.model import Account
from gateway.state.tables import accounts

_ACCOUNTS = select(accounts.c.id, accounts.c.name, accounts.c.password_hash, accounts.c.message_key)


def first(db: Connection) -> Account | None:
    row = db.execute(_ACCOUNTS.order_by(accounts.c.id).limit(1)).first()
    return Account(*row) if row else None


def named(db: Connection, name: str) -> Account | None:
    row = db.execute(_ACCOUNTS.where(accounts.c.name == name)).first()
    return Account(*row) if row else None


def get(db: Connection, account_id: int) -> Account:
    return Account(*db.execute(_ACCOUNTS.where(accounts.c.id == account_id)).one())


def add(db: Connection, name: str, password_hash: str, message_key: bytes) -> Account:
    new = accounts.insert().values(name=name, password_hash=password_hash, message_key=message_key)
    account_id = db.execute(new.returning(accounts.c.id)).scalar_one()
    renew_control_secret(db, account_id)
    return get(db, account_id)


def set_password_hash(db: Connection, account_id: int, password_hash: str) -> None:
    db.execute(accounts.update().where(accounts.c.id == account_id).values(password_hash=password_hash))


def mark_welcomed(db: Connection, account_id: int) -> bool:
    """False if it already was."""
    unwelcomed = accounts.update().where(accounts.c.id == account_id, ~accounts.c.welcomed)
    return db.execute(unwelcomed.values(welcomed=True)).rowcount == 1


def control_secret(db: Connection, account_id: int) -> str:
    secret: str = db.execute(select(accounts.c.control_secret).where(accounts.c.id == account_id)).scalar_one()
    return secret


def renew_control_secret(db: Connection, account_id: int) -> None:
    db.execute(accounts.update().where(accounts.c.id == account_id).values(control_secret=secrets.token_hex(12)))


def report_month(db: Connection, account_id: int) -> str:
    month: str = db.execute(select(accounts.c.report_month).where(accounts.c.id == account_id)).scalar_one()
    return month


def advance_report_month(db: Connection, account_id: int, month: str) -> bool:
    """False if another process already has."""
    behind = accounts.update().where(accounts.c.id == account_id, accounts.c.report_month < month)
    return db.execute(behind.values(report_month=month)).rowcount == 1

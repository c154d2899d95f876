"""Accounts, and the control mail that waits for them."""

from sqlalchemy import Connection, select

from gateway.model import Account
from gateway.state.tables import accounts, requests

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
    return get(db, db.execute(new.returning(accounts.c.id)).scalar_one())


def set_password_hash(db: Connection, account_id: int, password_hash: str) -> None:
    db.execute(accounts.update().where(accounts.c.id == account_id).values(password_hash=password_hash))


def mark_welcomed(db: Connection, account_id: int) -> bool:
    """False if it already was."""
    unwelcomed = accounts.update().where(accounts.c.id == account_id, ~accounts.c.welcomed)
    return db.execute(unwelcomed.values(welcomed=True)).rowcount == 1


def add_request(db: Connection, account_id: int, content: bytes) -> None:
    db.execute(requests.insert().values(account_id=account_id, content=content))


def oldest_request(db: Connection, account_id: int) -> tuple[int, bytes] | None:
    waiting = select(requests.c.id, requests.c.content).where(requests.c.account_id == account_id)
    row = db.execute(waiting.order_by(requests.c.id).limit(1)).first()
    return (row.id, row.content) if row else None


def remove_request(db: Connection, request_id: int) -> bool:
    """False if another process got there first."""
    return db.execute(requests.delete().where(requests.c.id == request_id)).rowcount == 1

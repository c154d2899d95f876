"""The console's sessions and one-time links. Only a token's hash is stored, so a backup lets nobody in."""

import hashlib
import secrets

from sqlalchemy import Connection, select

from gateway.state.backend import now
from gateway.state.tables import accounts, logins

_MOST_FOR_AN_ACCOUNT = 50


def add(db: Connection, account_id: int, password_hash: str, seconds: int, *, is_link: bool) -> str:
    """Stores a login that lasts so long, and while the account has that password. Returns its token."""
    own = select(logins.c.key).where(logins.c.account_id == account_id, logins.c.is_link == is_link)
    oldest = list(db.scalars(own.order_by(logins.c.expires_at.desc()).offset(_MOST_FOR_AN_ACCOUNT - 1)))
    db.execute(logins.delete().where((logins.c.expires_at < now(db)) | logins.c.key.in_(oldest)))
    token = secrets.token_urlsafe(32)
    values = {"account_id": account_id, "password_hash": password_hash, "is_link": is_link}
    db.execute(logins.insert().values(key=_key(token), expires_at=now(db) + seconds, **values))
    return token


def account_of(db: Connection, token: str, *, is_link: bool) -> int | None:
    valid = (logins.c.expires_at > now(db), logins.c.password_hash == accounts.c.password_hash)
    found = select(logins.c.account_id).join(accounts).where(logins.c.key == _key(token), logins.c.is_link == is_link)
    account_id: int | None = db.scalar(found.where(*valid))
    return account_id


def remove(db: Connection, token: str) -> None:
    db.execute(logins.delete().where(logins.c.key == _key(token)))


def _key(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

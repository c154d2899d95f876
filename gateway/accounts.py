"""The account that mail clients log in to."""

import hashlib
import hmac
import logging
import secrets

from gateway.home import Home
from gateway.model import DOMAIN, Account
from gateway.state import accounts, outbox
from gateway.state.database import Database
from mailstore import durable

FIRST_NAME = "reader"
_EASY_TO_TYPE = "abcdefghjkmnpqrstuvwxyz23456789"
_SCRYPT_COST = 2**14

log = logging.getLogger(__name__)


def first(database: Database, home: Home) -> Account:
    """Creates it on first use."""
    with database.read() as db:
        if account := accounts.first(db):
            return account
    with database.write() as db:
        if account := accounts.first(db):
            return account
        # The key makes the same Message-IDs again, by which the mail of a lost database is recognised.
        if not (was_here := home.key.exists()):
            durable.replace_file(home.key, secrets.token_bytes(32))
        account = accounts.add(db, FIRST_NAME, _hash(password(home) or _generate(home)), home.key.read_bytes())
        if was_here:
            outbox.update_destination(db, account.id, token=outbox.RESTORED)
            log.warning(
                "feedpost: %s was missing or empty, so it starts with no subscriptions. Restore a backup, or "
                "subscribe again: items that are still in the folders are not repeated.",
                database.path,
            )
        return account


def password(home: Home) -> str | None:
    try:
        return home.password.read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return None


def renew_password(database: Database, home: Home, account: Account) -> None:
    with database.write() as db:
        accounts.set_password_hash(db, account.id, _hash(_generate(home)))


def renew_secret(database: Database, account: Account) -> None:
    database.writing(lambda db: accounts.renew_control_secret(db, account.id))


def verify(database: Database, user: str, attempt: str) -> str | None:
    """The account's name, if the login is right. Clients often give the whole address as the user."""
    with database.read() as db:
        account = accounts.named(db, user.lower().removesuffix(f"@{DOMAIN}")) if user.isprintable() else None
    if account is None:
        _hash(attempt)  # an unknown name takes as long as a wrong password
        return None
    _, cost, salt, _ = account.password_hash.split("$")
    return account.name if hmac.compare_digest(_hash(attempt, salt, int(cost)), account.password_hash) else None


def _generate(home: Home) -> str:
    generated = "-".join("".join(secrets.choice(_EASY_TO_TYPE) for _ in range(5)) for _ in range(4))
    durable.replace_file(home.password, generated.encode() + b"\n")
    return generated


def _hash(text: str, salt: str = "", cost: int = _SCRYPT_COST) -> str:
    salt = salt or secrets.token_hex(16)
    key = hashlib.scrypt(text.encode(errors="replace"), salt=salt.encode(), n=cost, r=8, p=1, dklen=32)
    return f"scrypt${cost}${salt}${key.hex()}"

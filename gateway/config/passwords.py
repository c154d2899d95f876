"""Makes, hashes and checks passwords."""

import hashlib
import hmac
import secrets

from gateway.common.errors import UserError
from gateway.config.home import Home
from mailstore import durable

SHORTEST, LONGEST = 8, 200
_EASY_TO_TYPE = "abcdefghjkmnpqrstuvwxyz23456789"
_SCRYPT_COST = 2**14


def generate() -> str:
    return "-".join("".join(secrets.choice(_EASY_TO_TYPE) for _ in range(5)) for _ in range(4))


def require_usable(password: str) -> None:
    """Raises UserError unless the password is long enough and fits NNTP, which sends it as words on a short line."""
    if len(password) < SHORTEST or len(password.encode(errors="replace")) > LONGEST:
        raise UserError(f"A password must have at least {SHORTEST} characters, and at most {LONGEST} bytes.")
    if not password.isprintable() or password != " ".join(password.split()):
        raise UserError("A password must be printable text, with no space at an end and no two in a row.")


def hashed(password: str, salt: str = "", cost: int = _SCRYPT_COST) -> str:
    salt = salt or secrets.token_hex(16)
    key = hashlib.scrypt(password.encode(errors="replace"), salt=salt.encode(), n=cost, r=8, p=1, dklen=32)
    return f"scrypt${cost}${salt}${key.hex()}"


def matches(attempt: str, password_hash: str) -> bool:
    _, cost, salt, _ = password_hash.split("$")
    return hmac.compare_digest(hashed(attempt, salt, int(cost)), password_hash)


def keep(home: Home, generated: str) -> str:
    """Stores the operator's generated password, so that `account` can show it, and returns it."""
    durable.replace_file(home.password, generated.encode() + b"\n")
    return generated


def kept(home: Home) -> str | None:
    try:
        return home.password.read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return None

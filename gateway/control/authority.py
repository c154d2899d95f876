"""Whose mail is obeyed. No header grants anything by itself: not From, and not the recipient without the secret."""

import hashlib
import hmac
import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC
from email.parser import BytesHeaderParser
from email.utils import getaddresses, parsedate_to_datetime

from gateway.context.app import App
from gateway.deliver.interface import Destination
from gateway.state import accounts, conversations

_RECIPIENT_FIELDS = ("to", "cc", "bcc", "delivered-to", "x-original-to", "x-delivered-to", "envelope-to")
_SIGNS_OF_DELIVERY = ("received", "return-path", "delivered-to", "dkim-signature")
_PLUS_PART = re.compile(r"\+([A-Za-z0-9]{8,64})@")
_WORD = re.compile("[a-z0-9]{8,64}")


class Header:
    """A mail's header, as it was written."""

    def __init__(self, data: bytes) -> None:
        self.key = hashlib.sha256(b"".join(data.replace(b"\r\n", b"\n").partition(b"\n\n")[0].split())).hexdigest()
        self._fields: dict[str, list[str]] = defaultdict(list)
        for name, value in BytesHeaderParser().parsebytes(data).raw_items():
            self._fields[name.lower()].append(str(value)[:5000])

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self._fields.get(name, ())]

    def addresses(self, *names: str) -> set[str]:
        with suppress(RecursionError):
            return {address.lower() for _, address in getaddresses(list(filter(str.strip, self.values(*names))))}
        return {""}

    @property
    def date(self) -> float | None:
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(" ".join(self.values("date")[:1]))
            return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        return None

    def carries(self, secret: str) -> bool:
        """Returns whether a recipient's address or name holds the secret."""
        words = _WORD.findall(" ".join(self.values(*_RECIPIENT_FIELDS)).lower())
        return any(hmac.compare_digest(each, secret) for each in words)


def owner_of_secret(app: App, address: str) -> int | None:
    """Returns the account whose secret address this is."""
    words = [each.lower() for each in _PLUS_PART.findall(address)]
    secrets = app.database.reading(accounts.control_secrets) if words else {}
    return next(
        (key for key, secret in secrets.items() if any(hmac.compare_digest(each, secret) for each in words)), None
    )


def secret_of(app: App) -> str:
    """Reads the control secret. It is not cached, so that a new one works at once."""
    return app.database.reading(lambda db: accounts.control_secret(db, app.account.id))


def objection(place: Destination, header: Header, doubt_before: float | None, *, is_draft: bool) -> str:
    """Returns why a mail in Control is not obeyed, or an empty string if it is.

    Only the owner can reach the home's Maildir, flag a draft, know the secret, or store mail that was never delivered.
    """
    app = place.app
    if place.is_built_in or is_draft or header.carries(secret_of(app)):
        return ""
    if header.values(*_SIGNS_OF_DELIVERY):
        return "it came by mail, and not to the secret address"
    if not all(map(place.is_users_address, header.addresses("from"))):
        return f"its sender is not known to be you. If it is, put that address in {app.config.prefix}to"
    is_old = doubt_before is not None and (header.date or 0) < int(doubt_before)
    if is_old or app.database.reading(lambda db: conversations.was_unobeyed(db, app.account.id, header.key)):
        return "it was there before feedpost was upgraded or restored"
    return ""

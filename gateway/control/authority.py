"""Whose mail is obeyed. No header grants anything by itself: not From, and not the recipient without the secret."""

import hmac
import re
from email.parser import BytesHeaderParser

from gateway.context.app import App
from gateway.deliver.interface import Destination
from gateway.state import accounts

_RECIPIENT_FIELDS = ("to", "cc", "bcc", "delivered-to", "x-original-to", "x-delivered-to", "envelope-to")
_PLUS_PART = re.compile(r"\+([A-Za-z0-9]{8,64})@")


def secret_address(app: App) -> str:
    return app.settings.control.address.replace("@", f"+{_secret(app)}@")


def owner_of_secret(app: App, address: str) -> int | None:
    """Returns the account whose secret address this is."""
    secrets = app.database.reading(accounts.control_secrets) if _PLUS_PART.search(address) else {}
    return next((account_id for account_id, secret in secrets.items() if _carries(secret, address)), None)


def may_command_from_folder(place: Destination, header: bytes, *, is_draft: bool) -> bool:
    """Returns whether to obey a mail. Only the owner can reach the home's Maildir, flag a draft or know the secret."""
    if place.is_built_in or is_draft:
        return True
    fields = BytesHeaderParser().parsebytes(header).raw_items()
    return _carries(_secret(place.app), " ".join(value for name, value in fields if name.lower() in _RECIPIENT_FIELDS))


def _carries(secret: str, addresses: str) -> bool:
    return any(hmac.compare_digest(found.lower(), secret) for found in _PLUS_PART.findall(addresses))


def _secret(app: App) -> str:
    """Reads the control secret. It is not cached, so that a new one works at once."""
    return app.database.reading(lambda db: accounts.control_secret(db, app.account.id))

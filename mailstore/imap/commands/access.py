"""STARTTLS, COMPRESS (RFC 4978), LOGIN and AUTHENTICATE PLAIN (RFC 4616, with RFC 4959's initial response)."""

import base64
import binascii

from mailstore.access.limits import MAX_FAILED_LOGINS
from mailstore.imap.errors import Bad, No
from mailstore.imap.scanner import Scanner
from mailstore.imap.session import Session

_MAX_RESPONSE = 8192


async def start_tls(session: Session, scanner: Scanner) -> str:
    scanner.end()
    if not session.wire.can_start_tls:
        raise Bad("TLS is not on offer.")
    await session.wire.start_tls(session.tag + b" OK Begin TLS.\r\n")
    return ""


async def compress(session: Session, scanner: Scanner) -> str:
    mechanism = scanner.space().word()
    scanner.end()
    if mechanism != "DEFLATE":
        raise Bad("The only mechanism is DEFLATE.")
    if session.wire.is_compressed:
        raise No("[COMPRESSIONACTIVE] It is compressed already.")
    session.wire.start_compression(session.tag + b" OK Begin compression.\r\n")
    return ""


async def login(session: Session, scanner: Scanner) -> str:
    user, password = scanner.space().astring(), scanner.space().astring()
    scanner.end()
    _require_privacy(session)
    return await _log_in(session, user, password)


async def authenticate(session: Session, scanner: Scanner) -> str:
    mechanism = scanner.space().word()
    response = scanner.atom().encode() if scanner.accept(b" ") else None
    scanner.end()
    if mechanism != "PLAIN":
        raise No("The only mechanism is PLAIN.")
    _require_privacy(session)
    if response is None:
        await session.wire.send(b"+ \r\n")
        response = await session.wire.read_line(_MAX_RESPONSE)
    try:
        acting_as, user, password = base64.b64decode(response, validate=True).split(b"\0")
    except (binascii.Error, ValueError):
        raise Bad("The login was cancelled, or is not valid PLAIN.") from None
    if acting_as not in (b"", user):
        raise No("[AUTHORIZATIONFAILED] Nobody can log in as somebody else.")
    return await _log_in(session, user, password)


def _require_privacy(session: Session) -> None:
    if not session.wire.takes_passwords:
        raise No("[PRIVACYREQUIRED] Use TLS before sending a password.")


async def _log_in(session: Session, user: bytes, password: bytes) -> str:
    slot = session.wire.slot
    if not await slot.log_in(user, password):
        session.logged_out = slot.failures >= MAX_FAILED_LOGINS
        raise No("[AUTHENTICATIONFAILED] Wrong user name or password.")
    session.tree = await session.run(session.trees, slot.account or "")
    return f"[CAPABILITY {session.capabilities}] Logged in."

"""CAPABILITY, NOOP, LOGOUT, ID (RFC 2971), NAMESPACE (RFC 2342) and IDLE (RFC 2177)."""

import asyncio
import time

from mailstore.access.wire import Hangup
from mailstore.imap import clients
from mailstore.imap.errors import Bad
from mailstore.imap.scanner import Scanner
from mailstore.imap.session import Session
from mailstore.index.folder import NoSuchFolder

_IDLE_LOOK_SECONDS = 0.3
_IDLE_KEEPALIVE_SECONDS = 120


async def capability(session: Session, scanner: Scanner) -> None:
    scanner.end()
    await session.say(f"CAPABILITY {session.capabilities}")


async def noop(session: Session, scanner: Scanner) -> None:
    scanner.end()


async def logout(session: Session, scanner: Scanner) -> None:
    scanner.end()
    session.logged_out = True
    await session.say("BYE Goodbye.")


async def identify(session: Session, scanner: Scanner) -> None:
    fields = scanner.space().one_or_parenthesised(scanner.astring)
    scanner.end()
    session.client_name = clients.name_in(fields)
    session.announced = set() if clients.is_thunderbird(session.client_name) else None
    await session.say('ID ("name" "feedpost")')


async def namespace(session: Session, scanner: Scanner) -> None:
    scanner.end()
    await session.say('NAMESPACE (("" "/")) NIL NIL')


async def idle(session: Session, scanner: Scanner) -> None:
    scanner.end()
    await session.wire.send(b"+ Idling.\r\n")
    reply = asyncio.ensure_future(session.wire.read_line(1000))
    spoke_at = time.monotonic()
    try:
        while not reply.done():
            # The wait comes first: Thunderbird overlooks news that arrives together with the "+" line.
            await asyncio.wait([reply], timeout=_IDLE_LOOK_SECONDS)
            await session.catch_up(urgent=True)
            await session.send_updates(may_expunge=True)
            if time.monotonic() - spoke_at > _IDLE_KEEPALIVE_SECONDS:  # or routers forget the connection
                spoke_at = time.monotonic()
                await session.say("OK Still here.")
    except (NoSuchFolder, OSError):
        raise Hangup("The selected folder can no longer be read.") from None
    finally:
        if not reply.cancel():
            reply.exception()  # or asyncio reports it as never retrieved
    if reply.result().strip().upper() != b"DONE":
        raise Bad("Expected DONE.")

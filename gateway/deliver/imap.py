"""An account on an IMAP server as a destination."""

import os
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, cached_property

from gateway.common import categories
from gateway.common.errors import UserError
from gateway.compose import messages, notices
from gateway.compose.notices import Notice, Section
from gateway.context import job_locks
from gateway.context.app import App
from gateway.deliver.imap_delivery import ImapDelivery
from gateway.deliver.interface import TOP_FOLDER, Delivery, Destination
from mailstore.folders import ImapFolder, MailFolder
from mailstore.maildir.names import INBOX
from mailstore.remote.account import Address, RemoteError, Secret
from mailstore.remote.client import Client
from mailstore.remote.pool import Pool

_USUAL_PORTS = (143, 993)
_WITHOUT = {
    "UIDPLUS": "the old copy of an edited item stays, marked deleted, until your client removes it",
    "IDLE": "the Control folder is checked every 10 seconds",
}


class ImapDestination(Destination):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        settings, prefix = app.config.deliver, app.config.prefix
        try:
            self._address = address = Address.parse(settings.url, TOP_FOLDER)
        except ValueError:
            raise UserError(
                f"{prefix}url: write it like imaps://user@host/Feeds, with a folder other than INBOX."
            ) from None
        password = settings.password.get_secret_value() or address.password
        if not (password or settings.password_command or settings.token_command):
            raise UserError(f"{prefix}url needs {prefix}password, {prefix}password_command or {prefix}token_command.")
        token = settings.token_command
        self._secret = Secret(command=token, is_token=True) if token else Secret(password, settings.password_command)
        self.label, self.top, self.server = str(address), address.top, f"{address.host}:{address.port}"
        port = "" if address.port in _USUAL_PORTS else address.port
        self.key = f"{address.user}@{address.host}:{port}/{'/'.join(address.top)}/".lower()

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self._address, self._secret, _tls(os.environ.get("SSL_CERT_FILE", "")))

    async def _deliver(self, *, wait: bool) -> Delivery:
        async with job_locks.hold(self.app, job_locks.DELIVERY, wait=wait) as held:
            if held is None:
                return Delivery()
            delivery = await ImapDelivery(held, self._pool).run()
            held.rest = delivery.asked_to_wait
            return await self._noted(delivery)

    @asynccontextmanager
    async def folder(self, name: str) -> AsyncIterator[MailFolder]:
        async with self._pool.client() as client:
            yield ImapFolder(client, categories.levels(name))

    async def close(self) -> None:
        await self._pool.close()

    async def test(self, report: Callable[[str], None]) -> None:
        report(f"Testing {self.label}")
        try:
            async with self._pool.client() as client:
                report("  Logged in.")
                await self._test_folder(client, report)
        except RemoteError as error:
            raise UserError(f"The account does not work: {error}.") from None

    async def _test_folder(self, client: Client, report: Callable[[str], None]) -> None:
        mark, account, now = await client.next_mark(INBOX), self.app.account, time.time()
        report(f"  The folder is {client.naming.name(INBOX)}, and levels are separated by '{client.naming.separator}'.")
        message_id = messages.message_id(account.message_key, "test", now)
        notice = Notice("feedpost test", [Section("This message only tests the account, and can be deleted.")])
        content = notices.write(notice, message_id, now, account.address, self.app.settings.control.address)
        await client.append(INBOX, content, frozenset(["\\Seen"]), now)
        await client.select(INBOX)
        if not (stored := [each for each in await client.messages(mark.uid) if each.message_id == message_id]):
            raise RemoteError("a test message was accepted, and then could not be found")
        await client.remove(stored[0].uid)
        report("  Stored a message, found it again, and removed it.")
        for capability in (each for each in _WITHOUT if each not in client.offers):
            report(f"  The server has no {capability}, so {_WITHOUT[capability]}.")


@cache
def _tls(authorities: str) -> ssl.SSLContext:
    """Returns the TLS context for these authorities. It is cached, as they are too slow to load for each account."""
    import httpx

    return httpx.create_ssl_context()

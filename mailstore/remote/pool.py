"""Connections to one account, logged in once and used again."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from mailstore.remote import login
from mailstore.remote.account import Address, RemoteError, Secret
from mailstore.remote.client import Client, Naming

_KEPT_SECONDS = 240  # after that, a router may have dropped it without a word


class Pool:
    def __init__(self, address: Address, secret: Secret, tls: ssl.SSLContext) -> None:
        self.address = address
        self._secret = secret
        self._tls = tls
        self._naming: Naming | None = None
        self._resting: list[tuple[Client, float]] = []
        self._first_login = asyncio.Lock()

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        client = self._rested() or await self._connect()
        try:
            yield client
        finally:
            self._resting.append((client, time.time()))

    async def close(self) -> None:
        resting, self._resting = self._resting, []
        await asyncio.gather(*(_log_out(client) for client, _ in resting))

    def _rested(self) -> Client | None:
        while self._resting:
            client, since = self._resting.pop()
            if not client.link.lost and time.time() - since < _KEPT_SECONDS:
                return client
            client.link.abort("it was closed")
        return None

    async def _connect(self) -> Client:
        async with self._first_login:  # so that a password command prompts once
            await self._secret.get()
        link, offers = await login.connect(self.address, self._secret, self._tls)
        self._naming = self._naming or await Naming.ask(link, offers, self.address.top)
        return Client(link, offers, self._naming)


async def _log_out(client: Client) -> None:
    with suppress(RemoteError, TimeoutError):
        async with asyncio.timeout(2):
            await client.link.run("LOGOUT")
    client.link.abort("it was closed")

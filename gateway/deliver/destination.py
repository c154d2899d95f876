"""The place where an account's mail goes, with its connections if it is remote."""

import asyncio
import os
import ssl
from dataclasses import replace
from functools import cache
from typing import Self

import httpx

from gateway.context import job_locks
from gateway.context.app import App
from gateway.deliver.imap import RemoteCourier
from gateway.deliver.maildir import LocalCourier
from gateway.deliver.report import Delivery
from gateway.state import outbox
from mailstore.remote.account import Secret
from mailstore.remote.pool import Pool

DELIVERY = "delivery"


class Destination:
    def __init__(self, app: App) -> None:
        self._app = app
        authorities = os.environ.get("SSL_CERT_FILE", "")
        self.pool = Pool(app.remote, _secret(app), _tls(authorities)) if app.remote else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.log_out()

    async def log_out(self) -> None:
        """Of the connections that are not in use."""
        if self.pool:
            await self.pool.close()

    async def deliver(self, wait: bool = True) -> Delivery:
        """Without `wait`, it leaves a remote account to a process that is delivering there already."""
        if not (waiting := await asyncio.to_thread(self._waiting)):
            return Delivery()
        if not self._app.reaches_store:
            return Delivery(waiting=waiting, error="the Maildir is in the home that has this database's message-key")
        if problem := self._app.config.problem.rstrip("."):
            return await asyncio.to_thread(self._noted, Delivery(error=problem))
        if self.pool is None:
            return await asyncio.to_thread(lambda: self._noted(LocalCourier(self._app).run()))
        async with job_locks.hold(self._app, DELIVERY, wait) as held:
            if held is None:
                return Delivery()
            delivery = await RemoteCourier(held, self.pool).run()
            held.rest = delivery.asked_to_wait
            return await asyncio.to_thread(self._noted, delivery)

    def note(self, error: str) -> None:
        """For `status`."""
        with self._app.database.write(durable=False, routine=True) as db:
            outbox.update_destination(db, self._app.account.id, error=error)

    def _noted(self, delivery: Delivery) -> Delivery:
        waiting = self._waiting() if delivery.error else 0
        delivery = replace(delivery, waiting=waiting, error=delivery.error if waiting else "")
        self.note(delivery.error)
        return delivery

    def _waiting(self) -> int:
        return self._app.database.reading(lambda db: outbox.count(db, self._app.account.id))


@cache
def _tls(authorities: str) -> ssl.SSLContext:
    """Loading them is too slow to do for each account."""
    return httpx.create_ssl_context()


def _secret(app: App) -> Secret:
    settings = app.config.deliver
    if settings.token_command:
        return Secret(command=settings.token_command, is_token=True)
    assert app.remote is not None
    return Secret(settings.password.get_secret_value() or app.remote.password, settings.password_command)

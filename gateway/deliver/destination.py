"""The place where an account's mail goes, with its connections if it is remote."""

import asyncio
from dataclasses import replace
from typing import Self

import httpx

from gateway.app import App
from gateway.deliver.local import LocalCourier
from gateway.deliver.remote import RemoteCourier
from gateway.deliver.report import Delivery
from gateway.state import outbox
from mailstore.remote.account import Secret
from mailstore.remote.pool import Pool


class Destination:
    def __init__(self, app: App) -> None:
        self._app = app
        self.pool = Pool(app.remote, _secret(app), httpx.create_ssl_context()) if app.remote else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.pool:
            await self.pool.close()

    async def deliver(self) -> Delivery:
        if not await asyncio.to_thread(self._waiting):
            return Delivery()
        if self.pool:
            delivery = await RemoteCourier(self._app, self.pool).run()
        else:
            delivery = await asyncio.to_thread(LocalCourier(self._app).run)
        waiting = await asyncio.to_thread(self._waiting) if delivery.error else 0
        delivery = replace(delivery, waiting=waiting, error=delivery.error if waiting else "")
        await asyncio.to_thread(self.note, delivery.error)
        return delivery

    def note(self, error: str) -> None:
        """For `status`."""
        with self._app.database.write(durable=False) as db:
            outbox.update_destination(db, self._app.account.id, error=error)

    def _waiting(self) -> int:
        with self._app.database.read() as db:
            return outbox.count(db, self._app.account.id)


def _secret(app: App) -> Secret:
    settings = app.settings.deliver
    if settings.token_command:
        return Secret(command=settings.token_command, is_token=True)
    assert app.remote is not None
    return Secret(settings.password.get_secret_value() or app.remote.password, settings.password_command)

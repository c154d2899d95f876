"""The roles `imap`, `smtp` and `nntp`: the servers that clients log in to."""

import asyncio
import logging
from collections.abc import Callable, Set
from functools import partial

from gateway.common.model import OPERATOR
from gateway.context.app import App
from gateway.control import requests, smtp
from gateway.maintenance import renewal
from gateway.service.folders import Folders
from gateway.service.jobs import BackgroundJob
from gateway.service.listeners import Listeners
from gateway.state import accounts
from mailstore.imap import server as imap
from mailstore.nntp import server as nntp

ROLES = ("imap", "smtp", "nntp")

log = logging.getLogger(__name__)


class Servers:
    def __init__(self, app: App, roles: Set[str], on_request: Callable[[], None]) -> None:
        self.running = {name for name in ROLES if name in roles and getattr(app.settings, name).enabled}
        self.listeners = Listeners(app)
        self.expelling = BackgroundJob(self._expel, rest=20)
        self.renewing = BackgroundJob(partial(asyncio.to_thread, renewal.renew_if_due, app))
        self._app = app
        self._folders = Folders(app)
        self._on_request = on_request

    async def open(self) -> None:
        settings, listen = self._app.settings, self.listeners.open
        if "imap" in self.running:
            await listen("imap", settings.imap, imap.Server(self._folders.of_account).connection)
        if "nntp" in self.running:
            news = nntp.Server(self._folders.groups_of, str(OPERATOR) if settings.nntp.public else None)
            await listen("nntp", settings.nntp, news.connection, has_guests=settings.nntp.public)
        if "smtp" in self.running:
            await listen("smtp", settings.smtp, partial(smtp.Connection, self._app, self._accept))
        if self.running & {"imap", "nntp"}:
            self._folders.claim()
            if not self._app.is_first_home:
                log.warning("This home lacks the database's message-key, so no mail is delivered to its Maildirs.")

    async def _accept(self, account_id: int, content: bytes) -> None:
        await asyncio.to_thread(requests.accept, self._app.database, account_id, content)
        self._on_request()

    async def _expel(self) -> None:
        """Hangs up on the clients whose account has been removed, or has a new password."""
        if slots := [each for each in self.listeners.slots() if each.login]:
            current = await asyncio.to_thread(self._app.database.reading, accounts.every)
            stamps = {each.password_hash for each in current}
            for slot in slots:
                if slot.login and slot.login.stamp not in stamps:
                    slot.hang_up()

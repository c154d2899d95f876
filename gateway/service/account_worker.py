"""What is done for each account apart from polling: delivering, taking commands, and looking after its folders."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from gateway.context.app import App
from gateway.control.folders import ControlFolders
from gateway.control.requests import Requests
from gateway.deliver.destination import Destination
from gateway.deliver.report import Delivery
from gateway.maintenance import expiry, reading_report
from gateway.refresh.poller import Poller
from gateway.web.hosts import Queues

_ACCOUNTS_AT_ONCE_ON_A_SERVER = 8
_MAILDIRS_AT_ONCE = 3


class Stores:
    """Bounds the work at each mail server by itself, so that one that hangs holds up no other."""

    def __init__(self) -> None:
        self._servers = Queues(_ACCOUNTS_AT_ONCE_ON_A_SERVER)
        self._disk = asyncio.Semaphore(_MAILDIRS_AT_ONCE)

    def queue(self, app: App) -> asyncio.Semaphore:
        return self._servers[f"{app.remote.host}:{app.remote.port}"] if app.remote else self._disk


class Office:
    def __init__(self, app: App, poller: Poller, stores: Stores, on_request: Callable[[], None] = lambda: None) -> None:
        self.app = app
        self.destination = Destination(app)
        self.desk = Requests(app, poller, self.destination)
        self.entrances = ControlFolders(app, self.destination, on_request)
        self._stores = stores

    async def deliver(self, wait: bool) -> Delivery:
        async with self._at_the_store():
            return await self.destination.deliver(wait)

    async def look_for_requests(self) -> None:
        """Raises RemoteError or OSError."""
        async with self._at_the_store():
            await self.entrances.look()

    async def look_after_folders(self) -> None:
        """Raises RemoteError or OSError. The report goes first, as it counts what tidying removes."""
        async with self._at_the_store():
            await reading_report.send_if_due(self.app, self.destination)
            await expiry.tidy(self.app, self.destination)

    @asynccontextmanager
    async def _at_the_store(self) -> AsyncIterator[None]:
        async with self._stores.queue(self.app):
            try:
                yield
            finally:
                if not self.app.account.is_operator:  # a server would run out of connections for all of them
                    await self.destination.log_out()

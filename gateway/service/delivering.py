"""The role `deliver`: keeps an office for each account, and wakes those that have work."""

import asyncio
import time
from contextlib import suppress

from sqlalchemy import Connection

from gateway.common.model import Account
from gateway.context import job_locks
from gateway.context.app import App
from gateway.control.folders import CONTROL, UNSUBSCRIBE
from gateway.deliver.destination import DELIVERY
from gateway.maintenance import digests
from gateway.refresh.poller import Poller
from gateway.service.account_worker import Office, Stores
from gateway.service.jobs import BackgroundJob, RetryLater
from gateway.service.metrics import Metrics
from gateway.state import accounts, conversations, outbox
from gateway.state import digests as digest_queries
from gateway.state import job_locks as lock_queries

WATCHED_ACCOUNTS = 10
"""Each takes two connections all the time. The folders of further remote accounts are looked at now and then."""
_SHORTEST_LOOK_PERIOD = 60
_SECONDS_FOR_A_REMOTE_LOOK, _SECONDS_FOR_A_LOCAL_LOOK = 0.5, 0.02  # so the period grows with the accounts


class Delivering:
    def __init__(self, app: App, poller: Poller, metrics: Metrics) -> None:
        self.staffing = BackgroundJob(self._staff, rest=20)
        self.dispatching = BackgroundJob(self._dispatch, rest=4)
        self.digesting = BackgroundJob(self._send_digests, rest=4)
        self._app = app
        self._poller = poller
        self._metrics = metrics
        self._stores = Stores()
        self._clerks: dict[int, _Clerk] = {}

    async def open(self) -> None:
        """So that the first client finds the welcome and the folders."""
        await self._staff()
        clerk = self._clerks.get(self._app.account.id)
        if clerk and not self._app.remote:
            self._metrics.count_delivery(await clerk.office.deliver(wait=False))
            with suppress(OSError):
                await clerk.office.look_for_requests()

    async def close(self) -> None:
        await asyncio.gather(*(each.dismiss() for each in self._clerks.values()))

    def look_after_folders(self) -> None:
        for clerk in self._clerks.values():
            clerk.tidying.wake()

    async def _staff(self) -> None:
        apps = await asyncio.to_thread(self._apps)
        remote = [each.account.id for each in apps.values() if each.remote]
        watched = set(remote[:WATCHED_ACCOUNTS])
        for key, clerk in list(self._clerks.items()):
            if apps.get(key) is not clerk.office.app or clerk.watches != (key in watched):
                await self._clerks.pop(key).dismiss()
        for key, app in apps.items():
            if key not in self._clerks:
                clerk = _Clerk(app, self._poller, self._stores, self._metrics, key in watched)
                if not app.account.welcomed:
                    await asyncio.to_thread(clerk.office.desk.welcome)
                self._clerks[key] = clerk.start()
            period = max(len(remote) * _SECONDS_FOR_A_REMOTE_LOOK, _SHORTEST_LOOK_PERIOD)
            self._clerks[key].look_if_due(period if app.remote else len(apps) * _SECONDS_FOR_A_LOCAL_LOOK)

    def _apps(self) -> dict[int, App]:
        """An account whose terms have not changed keeps the one that it has."""

        def app_of(account: Account) -> App:
            clerk = self._clerks.get(account.id)
            if clerk and clerk.office.app.account.overrides == account.overrides:
                return clerk.office.app
            return self._app.of(account)

        found = map(app_of, self._app.database.reading(accounts.every))
        return {each.account.id: each for each in found if each.reaches_store}

    async def _dispatch(self) -> None:
        def waiting(db: Connection) -> tuple[set[int], set[int]]:
            busy = lock_queries.unavailable(db, DELIVERY, self._app.database.backend.holder())
            return outbox.accounts_waiting(db) - busy, conversations.accounts_waiting(db)

        with_mail, with_requests = await asyncio.to_thread(self._app.database.reading, waiting)
        for key in with_mail & self._clerks.keys():
            self._clerks[key].delivering.wake()
        for key in with_requests & self._clerks.keys():
            self._clerks[key].answering.wake()

    async def _send_digests(self) -> None:
        for key in await asyncio.to_thread(self._app.database.reading, digest_queries.accounts_waiting):
            if clerk := self._clerks.get(key):
                clerk.digesting.wake()


class _Clerk:
    """Runs one account's chores, so that its troubles hold up no other account."""

    def __init__(self, app: App, poller: Poller, stores: Stores, metrics: Metrics, watches: bool) -> None:
        name = app.account.name
        self.delivering = BackgroundJob(self._deliver, name)
        self.answering = BackgroundJob(self._answer, name)
        self.digesting = BackgroundJob(self._send_digests, name)
        self.office = Office(app, poller, stores, self.answering.wake)
        self.tidying = BackgroundJob(self.office.look_after_folders, name)
        self.watches = watches
        self._looking = BackgroundJob(self._look, name)
        self._metrics = metrics
        self._look_period = 0.0
        self._next_look = 0.0
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> "_Clerk":
        work = [each.run() for each in (self.delivering, self.answering, self.digesting, self.tidying, self._looking)]
        work += [self.office.entrances.watch_remote(each) for each in (CONTROL, UNSUBSCRIBE) if self.watches]
        self._tasks = list(map(asyncio.create_task, work))
        for chore in (self.delivering, self.digesting, self.tidying):
            chore.wake()
        return self

    async def dismiss(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.office.destination.log_out()

    def look_if_due(self, period: float) -> None:
        self._look_period = period
        if not self.watches and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + period
            self._looking.wake()

    async def _look(self) -> None:
        if not self.office.app.remote:
            await self.office.look_for_requests()
            return
        async with job_locks.hold(self.office.app, "look") as held:
            if held:
                held.rest = 0.9 * self._look_period  # one worker's look does for all
                await self.office.look_for_requests()

    async def _answer(self) -> None:
        while await self.office.desk.answer_next():
            self.delivering.wake()

    async def _send_digests(self) -> None:
        if await asyncio.to_thread(digests.send_due, self.office.app):
            self.delivering.wake()

    async def _deliver(self) -> None:
        delivery = await self.office.deliver(wait=False)
        self._metrics.count_delivery(delivery)
        if delivery.error and (delivery.asked_to_wait or not delivery.delivered):
            raise RetryLater(f"Mail is waiting: {delivery.error}.", delivery.asked_to_wait)
        if delivery.delivered:
            await asyncio.to_thread(self.office.app.database.backend.release_space)

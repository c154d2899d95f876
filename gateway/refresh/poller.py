"""Decides which source is polled when: many at once, each under a lease, and two at a time from a host."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Self

from gateway.common.errors import StorageError
from gateway.common.model import Outcome, Source, Subscription
from gateway.config import trust
from gateway.context.app import App
from gateway.context.backoff import Backoff
from gateway.refresh.claims import Claim
from gateway.refresh.refresh import Refresher
from gateway.refresh.threads import Threads
from gateway.state import items, leases, pauses, sharing, subscriptions
from gateway.state.leases import Lease, Refusal, Wanted
from gateway.web.client import Web
from gateway.web.gate import POLLS, Gates
from gateway.web.slots import Slots

_WAIT_FOR_POSTS = 5
_TRIES = 2
_HOSTS_IN_HAND = 5000  # the rest stay in the database until these are done

Poll = asyncio.Task[list[Outcome]]
"""It has an outcome for each account that follows the source, and none if the source was not polled."""


class Poller:
    def __init__(
        self, app: App, on_outcomes: Callable[[list[Outcome]], None] = lambda _: None, processes: int = 1
    ) -> None:
        app.require_own_database()
        self._database = app.database
        self._on_outcomes = on_outcomes
        self._slots = Slots(max(app.settings.fetch.at_once // processes, 1))
        authorities = trust.own_authorities(app.home, app.settings)
        self._gates = Gates(app.database)
        self._web = Web(app.settings.fetch, self._gates, authorities, self._slots.awaiting_an_answer)
        # More threads would contend with the event loop.
        self._threads = Threads(max(2 // processes, 1), small_in_place=processes > 1)
        self._refresher = Refresher(app, self._web, self._threads, self._slots, self._wait_for_posts)
        self._claims = self._refresher.claims
        self.fetcher = self._refresher.fetcher
        self.enricher = self._refresher.enricher
        self.ingest = self._refresher.intake.ingest
        self.sleep = self._refresher.sleep
        self._running: set[Poll] = set()
        self._on_host: defaultdict[str, set[Poll]] = defaultdict(set)
        self._with_comments: set[object] = set()
        self._left_on_host: dict[str, int] = {}
        self._unreleased: list[Lease] = []

    async def __aenter__(self) -> Self:
        self._watching = asyncio.create_task(self.sleep.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watching.cancel()
        polls = list(self._running)
        for poll in polls:
            poll.cancel()
        await asyncio.gather(*polls, return_exceptions=True)
        self._refresher.commits.close()
        await self._threads.close()
        await self._web.close()
        await self.enricher.close()

    def start(self, wanted: Iterable[Wanted]) -> list[Poll]:
        """Queues a poll of each source, behind the others of its host."""
        return [self._spawn(self._queued(each), each.host) for each in wanted]

    async def due_hosts(self) -> dict[str, int]:
        """Returns how many due sources wait on each host."""
        return await asyncio.to_thread(self._due_hosts)

    def is_at(self, host: str) -> bool:
        return host in self._on_host

    def start_due(self, hosts: Mapping[str, int]) -> list[Poll]:
        """Works through each host's due sources, beside any other workers. The outcomes go to the callback alone."""
        started = []
        for host, count in hosts.items():
            self._left_on_host[host] = count
            for _ in range(min(count, POLLS) - len(self._on_host[host])):
                started.append(self._spawn(self._work_through(host), host))
        return started

    def poll_now(self, subscription: Subscription, *, is_new: bool = False) -> Poll:
        """Polls ahead of the queue. A new subscription is taken back if its address turns out to hold no feed."""
        return self._spawn(self._at_once(subscription, is_new=is_new))

    def run_beside(self, work: Coroutine[None, None, None]) -> Poll:
        """Starts other work on the web, which is waited for, or stopped, with the polls."""

        async def as_a_poll() -> list[Outcome]:
            await work
            return []

        return self._spawn(as_a_poll())

    async def finish(self) -> None:
        await asyncio.gather(*self._running)

    def _spawn(self, work: Coroutine[None, None, list[Outcome]], host: str = "") -> Poll:
        def forget(done: Poll) -> None:
            self._running.discard(done)
            self._with_comments.discard(done)
            self._on_host[host].discard(done)
            if not self._on_host[host]:
                del self._on_host[host]
                self._left_on_host.pop(host, None)

        poll = asyncio.create_task(work)
        self._running.add(poll)
        self._on_host[host].add(poll)
        poll.add_done_callback(forget)
        return poll

    async def _at_once(self, subscription: Subscription, *, is_new: bool) -> list[Outcome]:
        def filed() -> int:
            return self._database.reading(lambda db: items.count(db, subscription.id))

        def source() -> Source:
            with self._database.read() as db:
                return subscriptions.get_all(db, [subscription.id]).get(subscription.id, subscription).source

        before = await self._threads.run(filed) if is_new else 0
        for _ in range(_TRIES):  # it may be parted from a shared source, or lose its lease to a newcomer
            claim = await self._claims.take_now(await self._threads.run(source), even_if_taken=True)
            if not claim:
                break
            served = [each for each in claim.subscriptions if each.id == subscription.id and each.news_at]
            if is_new and served:  # by the poll that we waited for
                await self._claims.release(claim)
                return [Outcome(served[0], await self._threads.run(filed) - before)]
            own = [each for each in await self._poll(claim) if each.subscription.account_id == subscription.account_id]
            if own:
                if is_new and own[0].no_such_feed:
                    await asyncio.to_thread(self._database.writing, lambda db: sharing.end(db, subscription.id))
                return own
        return []

    async def _work_through(self, host: str) -> list[Outcome]:
        while self._left_on_host.get(host, 0) > 0:
            self._left_on_host[host] -= 1
            if not await self._queued(Wanted(host)):
                break
        return []

    async def _queued(self, wanted: Wanted) -> list[Outcome]:
        async with self._gates[wanted.host].poll() as answered:
            pause = Backoff(0.1, 1)
            while True:
                async with self._slots.hold():
                    claim = await self._claims.take(wanted)
                    if claim is not Refusal.HOST_BUSY:
                        return await self._poll(claim, answered) if isinstance(claim, Claim) else []
                await self._claims.wait_for_others(pause)

    async def _poll(self, claim: Claim, answered: Callable[[], None] = lambda: None) -> list[Outcome]:
        try:
            outcomes = await self._refresher.refresh(claim, answered)
        except StorageError:
            self._unreleased.append(claim.lease)
            raise
        if outcomes:
            self._on_outcomes(outcomes)
        return outcomes

    async def _wait_for_posts(self, host: str) -> None:
        """Lets the host's other polls end first, since a comment threads under its post only if that is filed."""
        self._with_comments.add(asyncio.current_task())
        if others := self._on_host.get(host, set()) - self._with_comments:
            await asyncio.wait(others, timeout=_WAIT_FOR_POSTS)

    def _due_hosts(self) -> dict[str, int]:
        while self._unreleased:
            self._database.routinely(self._unreleased[0].release)
            self._unreleased.pop(0)
        pauses.end_due(self._database)
        return self._database.reading(lambda db: leases.due_hosts(db, self._database.now(), _HOSTS_IN_HAND))

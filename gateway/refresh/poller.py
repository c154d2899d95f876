"""Polls many sources at once, each under a lease, with manners toward their hosts."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import replace
from typing import Self

from gateway.common.errors import FetchError, PrivateAddress, StorageError
from gateway.common.model import OPERATOR, Outcome, Subscription
from gateway.context import job_locks
from gateway.context.app import App
from gateway.refresh import save
from gateway.refresh.fetch import Fetched, Fetcher
from gateway.refresh.refresh import Recorder
from gateway.refresh.threads import Threads
from gateway.state import items, leases, sharing, sources
from gateway.state import subscriptions as subscription_queries
from gateway.state.leases import Lease, Refusal, Wanted
from gateway.web.client import Web
from gateway.web.hosts import PER_HOST, Hosts, Queues

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1
_WAIT_FOR_POSTS = 5
_TRIES = 2
_HOSTS_IN_HAND = 5000  # the rest stay in the database until these are done

log = logging.getLogger(__name__)
Poll = asyncio.Task[list[Outcome]]
"""It has an outcome for each account that follows the source, and none if the source was not polled."""
_Claim = tuple[Lease, list[Subscription]]


class Poller:
    def __init__(
        self, app: App, on_outcomes: Callable[[list[Outcome]], None] = lambda _: None, processes: int = 1
    ) -> None:
        app.require_own_database()
        self._app = app
        self._database = app.database
        self._on_outcomes = on_outcomes
        self._web = Web(app.settings.fetch, Hosts(app.database.backend))
        # More threads would contend with the event loop.
        self._threads = Threads(max(2 // processes, 1), small_in_place=processes > 1)
        self.fetcher = Fetcher(self._web, self._threads, app.home.rules)
        self._recorder = Recorder(app, self._web, self.fetcher, self._threads)
        self._slots = asyncio.Semaphore(max(app.settings.fetch.at_once // processes, 1))
        self._queues = Queues()
        self._running: set[Poll] = set()
        self._on_host: defaultdict[str, set[Poll]] = defaultdict(set)
        self._with_comments: set[object] = set()
        self._left_on_host: dict[str, int] = {}
        self._unreleased: list[Lease] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for poll in (polls := list(self._running)):
            poll.cancel()
        await asyncio.gather(*polls, return_exceptions=True)
        await self._threads.close()
        self._web.close()
        self._recorder.close()

    def start(self, wanted: Iterable[Wanted]) -> list[Poll]:
        """Each waits its turn."""
        return [self._spawn(self._in_turn(each), each.host) for each in wanted]

    async def start_due(self) -> list[Poll]:
        """Works through each host's due sources, beside any other workers. The outcomes go to the callback alone."""
        started = []
        for host, count in (await asyncio.to_thread(self._due_hosts)).items():
            self._left_on_host[host] = count
            for _ in range(min(count, PER_HOST) - len(self._on_host[host])):
                started.append(self._spawn(self._work_through(host), host))
        return started

    def poll_now(self, subscription: Subscription, is_new: bool = False) -> Poll:
        """Goes ahead of the queue. A new subscription is taken back if its address turns out to hold no feed."""
        return self._spawn(self._at_once(subscription, is_new))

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

    async def _at_once(self, subscription: Subscription, is_new: bool) -> list[Outcome]:
        def filed() -> int:
            return self._database.reading(lambda db: items.count(db, subscription.id))

        wanted = Wanted(subscription.source.host, subscription.source.id, even_if_early=True)
        before = await self._threads.run(filed) if is_new else 0
        for _ in range(_TRIES):  # the first other account to subscribe takes the operator's lease away
            while (claimed := await self._claim(wanted)) in (Refusal.TAKEN, Refusal.HOST_BUSY):
                await self._wait_for_others(_FIRST_PAUSE)
            if isinstance(claimed, Refusal):
                break
            lease, subscribers = claimed
            if is_new and (served := [each for each in subscribers if each.id == subscription.id and each.news_at]):
                await self._threads.run(self._database.writing, lease.release, durable=False, routine=True)
                return [Outcome(served[0], await self._threads.run(filed) - before)]  # by the poll that we waited for
            outcomes = await self._poll(lease, subscribers)
            if own := [each for each in outcomes if each.subscription.account_id == subscription.account_id]:
                if is_new and own[0].no_such_feed:
                    await asyncio.to_thread(self._database.writing, lambda db: sharing.end(db, subscription.id))
                return own
        return []

    async def _work_through(self, host: str) -> list[Outcome]:
        while self._left_on_host.get(host, 0) > 0:
            self._left_on_host[host] -= 1
            if not await self._in_turn(Wanted(host)):
                break
        return []

    async def _in_turn(self, wanted: Wanted) -> list[Outcome]:
        async with self._queues[wanted.host]:
            pause = _FIRST_PAUSE
            while True:
                async with self._slots:
                    if (claimed := await self._claim(wanted)) is not Refusal.HOST_BUSY:
                        return [] if isinstance(claimed, Refusal) else await self._poll(*claimed)
                await self._wait_for_others(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _poll(self, lease: Lease, subscribers: list[Subscription]) -> list[Outcome]:
        try:
            outcomes = await self._refresh(lease, subscribers)
        except StorageError:
            self._unreleased.append(lease)
            raise
        if outcomes:
            self._on_outcomes(outcomes)
        return outcomes

    async def _refresh(self, lease: Lease, subscribers: list[Subscription]) -> list[Outcome]:
        source = subscribers[0].source
        try:
            is_behind = any(each.behind for each in subscribers)
            kept = await self._threads.run(self._last_response, source.id) if is_behind else None
            result = await self.fetcher.poll(source, self._database.now(), is_behind, kept)
            if isinstance(result.error, PrivateAddress) and not source.access.trusted:
                return await self._part_ways(lease, subscribers, result)
            if result.feed and any(item.parent for item in result.feed.items):
                await self._let_posts_go_first(source.host)
            outcomes = await self._recorder.record(lease, subscribers, result)
            if outcomes and not outcomes[0].error and outcomes[0].subscription.source.further:
                outcomes = await self._read_further(subscribers, outcomes)
        except StorageError:
            raise
        except Exception as error:  # a fault of ours over one feed must not stop the others
            log.debug("While polling %s", subscribers[0].label, exc_info=True)
            result = Fetched(error=FetchError(f"feedpost could not process it ({error!r}). Please report this"))
            return await self._recorder.record(lease, subscribers, result)
        return outcomes

    async def _part_ways(self, lease: Lease, subscribers: list[Subscription], refused: Fetched) -> list[Outcome]:
        """If the operator is among them, that subscription goes on alone."""
        others = [each for each in subscribers if each.account_id != OPERATOR]
        own = [
            Wanted(each.source.host, await self._threads.run(save.confine, self._app, each), even_if_early=True)
            for each in subscribers
            if each not in others
        ]
        outcomes = await self._recorder.record(lease, others, refused) if others else []
        if not others:
            await self._threads.run(self._database.writing, lease.release, durable=False, routine=True)
        for wanted in own:
            if not isinstance(claimed := await self._claim(wanted), Refusal):
                outcomes += await self._refresh(*claimed)
        return outcomes

    async def _read_further(self, before: list[Subscription], outcomes: list[Outcome]) -> list[Outcome]:
        """`before` has the subscriptions as this poll found them: a first fetch is one for the linked feeds too."""
        wanted = {each.id: each for each in await self._threads.run(self._recorder.further_readers, before)}
        again = Wanted(before[0].source.host, before[0].source.id, even_if_early=True)
        claimed: _Claim | Refusal = Refusal.NOT_DUE
        while wanted and (claimed := await self._claim(again)) is Refusal.HOST_BUSY:
            await self._wait_for_others(_FIRST_PAUSE)
        if isinstance(claimed, Refusal):
            return outcomes
        lease, current = claimed
        subscribers = [
            replace(wanted[each.id], source=each.source, behind=each.behind) for each in current if each.id in wanted
        ]
        new = await self._recorder.read_further(lease, current[0].source, subscribers)
        return [replace(each, new=each.new + new[each.subscription.id]) for each in outcomes]

    async def _let_posts_go_first(self, host: str) -> None:
        """A comment can thread under its post only if the post has been filed."""
        self._with_comments.add(asyncio.current_task())
        if others := self._on_host.get(host, set()) - self._with_comments:
            await asyncio.wait(others, timeout=_WAIT_FOR_POSTS)

    async def _wait_for_others(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        await self._threads.run_sized(0, job_locks.free_abandoned, self._database)

    async def _claim(self, wanted: Wanted) -> _Claim | Refusal:
        def claim() -> _Claim | Refusal:
            holder = self._database.backend.holder()
            with self._database.write(durable=False, routine=True) as db:
                lease = leases.claim(db, wanted, holder, self._database.now(), self._recorder.lease_seconds, PER_HOST)
                return (
                    lease if isinstance(lease, Refusal) else (lease, subscription_queries.active_on(db, lease.source))
                )

        return await self._threads.run_sized(0, claim)

    def _last_response(self, source_id: int) -> sources.Kept | None:
        return self._database.reading(lambda db: sources.last_response(db, source_id))

    def _due_hosts(self) -> dict[str, int]:
        while self._unreleased:
            self._database.writing(self._unreleased[0].release, durable=False, routine=True)
            self._unreleased.pop(0)
        return self._database.reading(lambda db: leases.due_hosts(db, self._database.now(), _HOSTS_IN_HAND))

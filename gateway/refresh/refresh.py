"""Takes what a poll retrieved through to its commit, fetching pictures, pages and linked feeds on the way."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from gateway.common.model import Feed, FetchAccess, LinkedFeed, Outcome, Source, Subscription
from gateway.context.app import App
from gateway.context.scopes import Scopes
from gateway.refresh import linked, save
from gateway.refresh.drafts import Draft
from gateway.refresh.enrich import Enricher
from gateway.refresh.fetch import Fetched, Fetcher
from gateway.refresh.save import Prepared
from gateway.refresh.scratch import Scratch
from gateway.refresh.threads import Threads
from gateway.state import linked as linked_queries
from gateway.state.leases import Lease
from gateway.web.client import Web

_RENEWAL_SECONDS = 30


class Recorder:
    def __init__(self, app: App, web: Web, fetcher: Fetcher, threads: Threads) -> None:
        self._app = app
        self._fetcher = fetcher
        self._enricher = Enricher(web, fetcher)
        self._threads = threads
        self._scratch = Scratch(app.home.locks)
        self.lease_seconds = 2 * app.settings.fetch.timeout + 4 * _RENEWAL_SECONDS

    def close(self) -> None:
        self._scratch.close()

    async def record(self, lease: Lease, subscribers: list[Subscription], result: Fetched) -> list[Outcome]:
        now, response = self._app.database.now(), result.response
        size = len(response.body) * len(subscribers) if response else 0
        begun = await self._threads.run_sized(size, save.begin, self._app, lease, subscribers, result, now)
        if not isinstance(begun, Prepared):
            return begun
        assert response is not None
        access = replace(begun.subscribers[0].source.access, private=response.private)
        async with self._enriched(lease, begun.incomplete, access):
            return await self._threads.run(save.record, self._app, lease, begun, result, now)

    def further_readers(self, subscribers: list[Subscription]) -> list[Subscription]:
        owners = ((each, self._app.of_account(each.account_id)) for each in subscribers)
        return [each for each, owner in owners if owner and Scopes(owner).of(each).further_reading]

    async def read_further(self, lease: Lease, source: Source, subscribers: list[Subscription]) -> Counter[int]:
        """Releases the lease, and returns how many new items the linked feeds had for each subscription."""
        database, run, new = self._app.database, self._threads.run, Counter[int]()

        async def record(state: LinkedFeed, feed: Feed | None) -> bool:
            now = database.now()
            prepared = await run(save.prepare, self._app, subscribers, feed and replace(feed, title=source.title), now)
            async with self._enriched(lease, prepared.incomplete, source.access):
                filed = await run(save.record_linked, self._app, lease, prepared, state, now)
            if filed is None or not await self._renew(lease):
                return False
            new.update(filed)
            return True

        known = await run(database.reading, partial(linked_queries.feeds_of, source_id=source.id))
        await linked.follow(
            source, tuple(each.id for each in subscribers), known, self._fetcher, record, database.now()
        )
        await run(database.writing, lease.release, durable=False, routine=True)
        return new

    @asynccontextmanager
    async def _enriched(self, lease: Lease, drafts: list[Draft], access: FetchAccess) -> AsyncIterator[None]:
        if not drafts:
            yield
            return
        with self._scratch.folder() as directory:
            work = asyncio.create_task(self._enricher.enrich(drafts, access, Path(directory)))
            try:
                while not (await asyncio.wait([work], timeout=_RENEWAL_SECONDS))[0] and await self._renew(lease):
                    pass
            finally:
                work.cancel()
                await asyncio.wait([work])
            if not work.cancelled():
                work.result()
            yield

    async def _renew(self, lease: Lease) -> bool:
        extend = partial(lease.extend, until=self._app.database.now() + self.lease_seconds)
        return await self._threads.run(self._app.database.writing, extend, durable=False, routine=True)

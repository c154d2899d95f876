"""Takes what a poll retrieved through to its commit, fetching pictures, pages and linked feeds on the way."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from gateway.app import App
from gateway.model import Feed, Grant, LinkedFeed, Outcome, Source, Subscription
from gateway.refresh import committing, further_reading
from gateway.refresh.committing import Prepared
from gateway.refresh.drafts import Draft
from gateway.refresh.enrichment import Enricher
from gateway.refresh.retrieval import Retrieved, Retriever
from gateway.refresh.scratch import Scratch
from gateway.refresh.threads import Threads
from gateway.state import linked
from gateway.state.leases import Lease
from gateway.subscribing.scopes import Scopes
from gateway.web.client import Web

_RENEWAL_SECONDS = 30


class Recorder:
    def __init__(self, app: App, web: Web, retriever: Retriever, threads: Threads) -> None:
        self._app = app
        self._retriever = retriever
        self._enricher = Enricher(web, retriever)
        self._threads = threads
        self._scratch = Scratch(app.home.locks)
        self.lease_seconds = 2 * app.settings.fetch.timeout + 4 * _RENEWAL_SECONDS

    def close(self) -> None:
        self._scratch.close()

    async def record(self, lease: Lease, subscribers: list[Subscription], result: Retrieved) -> list[Outcome]:
        now, response = self._app.database.now(), result.response
        size = len(response.body) * len(subscribers) if response else 0
        begun = await self._threads.run_sized(size, committing.begin, self._app, lease, subscribers, result, now)
        if not isinstance(begun, Prepared):
            return begun
        assert response is not None
        grant = replace(begun.subscribers[0].source.grant, private=response.private)
        async with self._enriched(lease, begun.incomplete, grant):
            return await self._threads.run(committing.record, self._app, lease, begun, result, now)

    def further_readers(self, subscribers: list[Subscription]) -> list[Subscription]:
        owners = ((each, self._app.of_account(each.account_id)) for each in subscribers)
        return [each for each, owner in owners if owner and Scopes(owner).of(each).further_reading]

    async def read_further(self, lease: Lease, source: Source, subscribers: list[Subscription]) -> Counter[int]:
        """Releases the lease, and returns how many new items the linked feeds had for each subscription."""
        database, run, new = self._app.database, self._threads.run, Counter[int]()

        async def record(state: LinkedFeed, feed: Feed | None) -> bool:
            now = database.now()
            prepared = await run(
                committing.prepare, self._app, subscribers, feed and replace(feed, title=source.title), now
            )
            async with self._enriched(lease, prepared.incomplete, source.grant):
                filed = await run(committing.record_linked, self._app, lease, prepared, state, now)
            if filed is None or not await self._renew(lease):
                return False
            new.update(filed)
            return True

        known = await run(database.reading, partial(linked.feeds_of, source_id=source.id))
        await further_reading.follow(
            source, tuple(each.id for each in subscribers), known, self._retriever, record, database.now()
        )
        await run(database.writing, lease.release, durable=False, routine=True)
        return new

    @asynccontextmanager
    async def _enriched(self, lease: Lease, drafts: list[Draft], grant: Grant) -> AsyncIterator[None]:
        if not drafts:
            yield
            return
        with self._scratch.folder() as directory:
            work = asyncio.create_task(self._enricher.enrich(drafts, grant, Path(directory)))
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

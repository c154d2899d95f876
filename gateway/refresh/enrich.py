"""Fetches what makes an item whole: its article, its pictures, its recording.

Whatever fails is left out. Only time spent on requests counts against a limit, and never the wait for
a free slot, so a busy hour costs no picture. What is fetched waits on disk,
so memory depends on the number of requests under way and not on the number of items.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from gateway.common import urls
from gateway.common.durations import MINUTE
from gateway.common.errors import FetchError, UserError
from gateway.common.model import FetchAccess, Item, Response
from gateway.compose import enclosures, pictures, rasters
from gateway.context.app import App
from gateway.pages.rules import Rules
from gateway.refresh import whole_article
from gateway.refresh.allowance import Allowance
from gateway.refresh.converters import Converters
from gateway.refresh.drafts import Draft
from gateway.refresh.fetch import Fetcher
from gateway.refresh.scraper import Extract, Scraper
from gateway.refresh.scratch import Scratch
from gateway.web.client import Options, Web
from gateway.web.gate import DOCUMENTS, SHORT_WAIT

PICTURE_SECONDS = 10
"""Of silence. One that keeps coming has longer."""
PAGE_SECONDS = whole_article.PAGE_SECONDS
RECORDING_SECONDS = 90
SECONDS_FOR_A_FEED = 15 * MINUTE
"""In which any request of one poll is under way."""
MAX_PAGE_MEGABYTES = whole_article.MAX_PAGE_MEGABYTES
MAX_PICTURE_MEGABYTES = 15
MAX_RECORDING_MEGABYTES = 35
_AT_ONCE = 96
_LEAST_RATE = 1000  # bytes a second; on a slow line, all pictures under way share it
_TRIES = 8  # of a picture whose host says that it is asked too much
_PAGES_AT_ONCE = 12
_PICTURE_TYPES = "image/png, image/jpeg, image/gif, */*;q=0.1"  # many hosts send WebP to whoever names it

log = logging.getLogger(__name__)


class Enricher:
    def __init__(self, app: App, web: Web, fetcher: Fetcher) -> None:
        self.web = web
        self.slots = asyncio.Semaphore(_AT_ONCE)
        self.page_slots = asyncio.Semaphore(_PAGES_AT_ONCE)
        self.recording_slot = asyncio.Semaphore(1)
        self.converters = Converters()
        self._fetcher = fetcher
        self._scratch = Scratch(app.home.locks)

    async def close(self) -> None:
        await self.converters.close()
        self._scratch.close()

    @asynccontextmanager
    async def complete(
        self,
        drafts: Sequence[Draft],
        access: FetchAccess,
        keep_lease: Callable[[], Coroutine[None, None, object]],
        waiting: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> AsyncIterator[None]:
        """Fetches what the drafts lack, which stays on disk within the block. It gives up if `keep_lease` returns."""
        if not drafts:
            yield
            return
        with self._scratch.folder() as directory:
            tasks = [
                asyncio.create_task(each) for each in (self._enrich(drafts, access, Path(directory)), keep_lease())
            ]
            try:
                with waiting():
                    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
            done.pop().result()
            yield

    async def _enrich(self, drafts: Sequence[Draft], access: FetchAccess, directory: Path) -> None:
        """Completes the drafts, the newest first, since time may run out."""
        accounts = {draft.account_id for draft in drafts if draft.wants_page}
        try:
            scrapers = await self._fetcher.scrapers(access, accounts) if accounts else {}
        except UserError:  # it is the pages that are held up by a wrong rule file, and not the feeds
            scrapers = dict.fromkeys(accounts, self._fetcher.scraper_with(access, Rules()))
        run = _Run(self, scrapers, access, directory)
        tasks = [asyncio.create_task(run.complete(draft)) for draft in sorted(drafts, key=lambda draft: -draft.date)]
        try:
            await asyncio.wait(tasks)
        finally:
            everything = [*tasks, *run.shared_tasks]
            for task in everything:
                task.cancel()
            for result in await asyncio.gather(*everything, return_exceptions=True):
                if isinstance(result, Exception):
                    log.debug("An item is delivered as the feed gave it", exc_info=result)


class _Run:
    def __init__(
        self, enricher: Enricher, scrapers: Mapping[int | None, Scraper], access: FetchAccess, directory: Path
    ) -> None:
        self._downloads: dict[str, asyncio.Task[Path | None]] = {}
        self._enricher = enricher
        self._scrapers = scrapers
        self._access = access
        self._directory = directory
        self._extracts: dict[tuple[Item, Scraper], asyncio.Task[Extract | None]] = {}
        self._own_pages = asyncio.Semaphore(DOCUMENTS)
        self._file_numbers = count()
        self._allowance = Allowance(enricher.slots, SECONDS_FOR_A_FEED)

    @property
    def shared_tasks(self) -> list[asyncio.Task[object]]:
        """The downloads and extractions. Each runs once, however many items and accounts want it."""
        return [*self._downloads.values(), *self._extracts.values()]

    async def complete(self, draft: Draft) -> None:
        if draft.wants_page:
            await self._full_text(draft)
        work: list[Awaitable[None]] = (
            [self._pictures(draft, pictures.addresses(draft.article.html)[: pictures.MAX_COUNT])]
            if draft.wants_pictures
            else []
        )
        work += (self._inline(draft, url) for url in pictures.to_convert(draft.article.html)[: pictures.MAX_COUNT])
        await asyncio.gather(*work, *([self._recording(draft)] if draft.wants_recording else []))

    async def _full_text(self, draft: Draft) -> None:
        item = replace(draft.item, link=draft.secrets.real(draft.item.link))
        key = (item, self._scrapers[draft.account_id])
        if key not in self._extracts:
            self._extracts[key] = asyncio.create_task(self._extract(*key))
        if extract := await asyncio.shield(self._extracts[key]):
            await asyncio.to_thread(draft.take, extract)

    async def _extract(self, item: Item, scraper: Scraper) -> Extract | None:
        async with self._own_pages, self._enricher.page_slots:  # a page is in memory until its article is out
            get = partial(self._get, options=whole_article.PAGE_OPTIONS)
            page = await get(item.link)
            if page and page.status == 200:
                with suppress(UserError):
                    return await scraper.extract(item, page, get=get)
        return None

    async def _pictures(self, draft: Draft, addresses: Iterable[str]) -> None:
        waiting = list(addresses)
        room = pictures.MAX_PER_MESSAGE
        while waiting and room > 0:  # a few at a time, so that a gallery is not fetched far past what fits
            some, waiting = waiting[:6], waiting[6:]
            await asyncio.gather(*(self._picture(draft, url) for url in some))
            room -= sum(path.stat().st_size for path in map(draft.files.get, some) if path)

    async def _picture(self, draft: Draft, url: str) -> None:
        async def download() -> Path | None:
            get = partial(self._get_picture, draft.secrets.real(url))
            response = await get()
            site = urls.origin(draft.item.link) if response and response.status == 403 else ""
            if site:
                response = await get(referer=f"{site}/")  # many sites show their pictures only on their own pages
            if not response or response.status != 200:
                return None
            job, path = rasters.job_for(response.body), self._stored(response.body)
            del response  # the picture waits for its turn on disk
            return await self._converted(path, job)

        draft.files[url] = await self._once(url, download)

    async def _inline(self, draft: Draft, url: str) -> None:
        async def convert() -> Path | None:
            data = pictures.inline_data(url)
            job = "draw" if url.startswith("data:image/svg") else rasters.job_for(data)
            return await self._converted(self._stored(data), job)

        draft.files[url] = await self._once(url, convert)

    async def _converted(self, path: Path | None, job: str) -> Path | None:
        """Gives a picture a form and a size that suit mail."""
        if job in ("draw", "convert") and path:
            async with self._enricher.converters.turn() as converter:
                if self._allowance.is_spent:
                    return path
                began = time.monotonic()
                # One that cannot be converted is embedded as it is, or else linked.
                if converted := await converter.convert(job, await asyncio.to_thread(path.read_bytes)):
                    await asyncio.to_thread(path.write_bytes, converted)
                self._allowance.spend(time.monotonic() - began)
        return None if job == "refuse" else path

    async def _recording(self, draft: Draft) -> None:
        async def download(url: str) -> Path | None:
            async with self._enricher.recording_slot:
                response = await self._get(
                    url, Options(MAX_RECORDING_MEGABYTES, RECORDING_SECONDS, "*/*", is_file=True)
                )
                is_recording = response and response.status == 200 and response.body.lstrip()[:1] != b"<"
                return self._stored(response.body) if response and is_recording else None

        recording = enclosures.recording(draft.item)
        if recording and (recording.size or 0) <= MAX_RECORDING_MEGABYTES * 2**20:
            draft.enclosure_file = await self._once(recording.url, partial(download, draft.secrets.real(recording.url)))

    async def _once(self, url: str, download: Callable[[], Coroutine[None, None, Path | None]]) -> Path | None:
        if url not in self._downloads:
            self._downloads[url] = asyncio.create_task(download())
        return await asyncio.shield(self._downloads[url])

    def _stored(self, data: bytes) -> Path | None:
        if not data:
            return None
        path = self._directory / str(next(self._file_numbers))
        path.write_bytes(data)
        return path

    async def _get_picture(self, url: str, referer: str = "") -> Response | None:
        options = Options(MAX_PICTURE_MEGABYTES, 3 * PICTURE_SECONDS, _PICTURE_TYPES, referer, is_file=True)
        options = options._replace(silence=PICTURE_SECONDS, least_rate=_LEAST_RATE)
        for tried in range(_TRIES):  # the gate spaces them
            response = await self._get(url, options._replace(is_refused_alone=tried > 0))
            if not response or not response.is_overloaded or (response.retry_after or 0) > SHORT_WAIT:
                break
        return response

    async def _get(self, url: str, options: Options) -> Response | None:
        asking = partial(self._allowance.asking, patience=options.silence or options.seconds)
        try:
            response = await self._enricher.web.get_linked(url, self._access, options._replace(asking=asking))
        except FetchError:
            return None
        self._allowance.note(urls.host(response.url), response, is_file=options.is_file)
        return response

"""Gets a source's feed: asks for it, parses it, and follows a web page to the feed that it names."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from gateway import feeds
from gateway.common import cadence, urls
from gateway.common.errors import FetchError, NotAFeed, UserError
from gateway.common.model import Feed, FetchAccess, Response, Source, Subscription, Validators
from gateway.context.app import App
from gateway.identity.keys import digest
from gateway.pages import discovery
from gateway.pages.rules import Rules
from gateway.refresh.scraper import Index, Scraper, load_rules
from gateway.refresh.threads import Threads
from gateway.state import sources
from gateway.web import failures
from gateway.web.client import Web

_CANDIDATES_TRIED = 3


@dataclass(frozen=True, slots=True)
class Fetched:
    """The result of asking for a source. With neither a feed nor an error, nothing has changed."""

    response: Response | None = None
    feed: Feed | None = None
    body_hash: int | None = None
    error: UserError | None = None
    other_feeds: tuple[str, ...] = ()
    index: Index | None = None
    """How a page's links were found."""
    is_named: bool = False
    """Whether the address gave a page, which named this feed."""
    after_sleep: bool = False
    """Whether it failed while this machine slept, or just after."""

    @property
    def size(self) -> int:
        return len(self.response.body) if self.response else 0

    @property
    def has_comments(self) -> bool:
        return self.feed is not None and any(item.parent for item in self.feed.items)

    def access(self, source: Source) -> FetchAccess:
        """Returns the source's access for the pictures and pages that its items name."""
        return replace(source.access, private=self.response.private) if self.response else source.access


class Fetcher:
    def __init__(self, app: App, web: Web, threads: Threads) -> None:
        self._app = app
        self._transformations = asyncio.Semaphore(2)
        self._web = web
        self._threads = threads

    async def poll(self, source: Source, subscriptions: Sequence[Subscription] = ()) -> Fetched:
        """Asks for the source. If a subscription is behind, a 304 brings the feed too, from the last response."""
        database, is_behind = self._app.database, any(each.behind for each in subscriptions)
        now, last_response = database.now(), partial(sources.last_response, source_id=source.id)
        kept = await self._threads.run(database.reading, last_response) if is_behind else None
        is_current = kept and kept.content_type is not None and digest(kept.body) == source.body_hash
        distrusted = cadence.distrusts_validators(source.downloaded_at, now, random.random())
        in_full = source.move is not None and source.move.met_again(source, now).has_held
        validators = Validators() if distrusted or in_full or (is_behind and not is_current) else source.validators
        result = await self.get(
            source.url, source.access, validators, None if is_behind or in_full else source.body_hash
        )
        validated = source.move.url if source.move else source.url
        if result.response and result.response.status == 304 and result.response.permanent_url != validated:
            result = await self.get(source.url, source.access, Validators())  # they were another address's validators
        if kept and not result.error and result.response and result.response.status == 304:
            again = replace(result.response, body=kept.body, content_type=kept.content_type or "")
            result = await self._threads.run(_read, again, None)
        if source.page is not None:
            return await self._scrape(result, source.access, source.page)
        # A feed that once worked and now shows a page is failing, whatever that page names.
        return result if source.succeeded_at else await self._follow_page(result, source.access)

    async def scraper(self, access: FetchAccess, *, with_rules: bool = True) -> Scraper:
        """Makes a scraper, or raises UserError for a wrong rule file. Rules are read anew, so edits need no restart."""
        rules = await asyncio.to_thread(load_rules, self._app.home.rules) if with_rules else Rules()
        return Scraper(self._web, self._threads, access, rules, self._transformations)

    async def _scrape(self, result: Fetched, access: FetchAccess, selector: str) -> Fetched:
        if not isinstance(result.error, NotAFeed) or not (response := result.response):
            return result  # it failed, is unchanged, or is a feed after all
        try:
            index = await (await self.scraper(replace(access, private=response.private))).index(response, selector)
        except UserError as error:
            return replace(result, error=error)
        return Fetched(response, index.as_feed(), digest(response.body), index=index)

    async def successor(self, source: Source) -> str:
        """Another working feed that the source's site names, if it no longer names this one."""
        site = source.site if source.site.startswith("http") else urls.join(source.url, "/")
        page = await self.get(site, source.access, Validators())
        found = await self._follow_page(page, source.access)
        if not (found.feed and found.response) or found is page:
            return ""
        named = (found.response.permanent_url, *found.other_feeds)
        return "" if urls.link_key(source.url) in map(urls.link_key, named) else named[0]

    async def get(
        self, url: str, access: FetchAccess, validators: Validators, known_hash: int | None = None
    ) -> Fetched:
        try:
            response = await self._web.get(url, access, validators)
        except FetchError as error:
            return Fetched(error=error)
        if response.status == 304 and validators != Validators():
            return Fetched(response)
        if not 200 <= response.status < 300:
            return Fetched(response, error=FetchError(failures.of_status(response.status)))
        return await self._threads.for_size(len(response.body)).run(_read, response, known_hash)

    async def _follow_page(self, page: Fetched, access: FetchAccess) -> Fetched:
        if not isinstance(page.error, NotAFeed) or not (response := page.response):
            return page
        named = await self._threads.run(discovery.feeds_named, response.body, response.url, response.content_type)
        if not named:
            return replace(
                page,
                error=NotAFeed(
                    f"{page.error}, and it names none. To follow the links on the page itself, "
                    "add it with --page (by mail: subscribe ADDRESS as page)"
                ),
            )
        attempts = []
        for url in named[:_CANDIDATES_TRIED]:
            found = await self.get(url, replace(access, private=response.private), Validators())
            if found.feed:
                return replace(found, is_named=True, other_feeds=tuple(each for each in named if each != url))
            attempts.append(found.error)
            if found.response and found.response.retry_after:
                page = replace(page, response=replace(response, retry_after=found.response.retry_after))
                break
        kind = NotAFeed if isinstance(attempts[0], NotAFeed) else FetchError
        return replace(page, error=kind(f"it names the feed {urls.escaped(named[0])}, but {attempts[0]}"))


def _read(response: Response, known_hash: int | None) -> Fetched:
    body_hash = digest(response.body)
    if body_hash == known_hash:
        return Fetched(response, body_hash=body_hash)
    try:
        return Fetched(response, feeds.parse(response.body, response.url, response.content_type), body_hash)
    except (NotAFeed, FetchError) as error:
        return Fetched(response, error=error)

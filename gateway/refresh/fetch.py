"""Gets a source's feed: asks for it, parses it, and follows a web page to the feed that it names."""

import asyncio
import random
from collections.abc import Callable, Collection, Coroutine
from dataclasses import replace
from functools import partial

from gateway import feeds
from gateway.common import cadence, urls, watch_rules
from gateway.common.errors import FetchError, NotAFeed, Postponed, UserError
from gateway.common.item_links import Secrets
from gateway.common.model import OPERATOR, Feed, FetchAccess, Outline, Response, Source, Validators
from gateway.context.app import App
from gateway.feeds import abridging
from gateway.identity.keys import digest
from gateway.pages import documents, redesigns, rules, sites, watching
from gateway.pages.rules import Rules
from gateway.refresh import forwarding
from gateway.refresh.fetched import Fetched
from gateway.refresh.finding import Finder
from gateway.refresh.scraper import Scraper, load_rules
from gateway.refresh.threads import Threads
from gateway.state import rules as stored_rules
from gateway.state import sources
from gateway.state.sources import Kept
from gateway.web import failures
from gateway.web.client import PATIENCE, Web

_NO_VALIDATORS = Validators()
_REFUSED_ALONE = 2


class Fetcher:
    def __init__(self, app: App, web: Web, threads: Threads) -> None:
        self._app = app
        self._transformations = asyncio.Semaphore(2)
        self._web = web
        self._threads = threads
        self._finder = Finder(self.get, threads)

    async def look(self, access: FetchAccess, page: str | None, account_id: int | None, url: str = "") -> Fetched:
        """Asks for an address as a first poll would, by default the access's own. With `page`, it reads the links."""
        url = url or access.url
        known = await self._finder.by_address(url, access) if page is None else None
        if known:
            return known
        result = await self.get(url, access)
        if page is not None:
            return await self._scrape(result, access, page, account_id)
        result = await self._forwarded(result, partial(self.get, access=result.access(access), patience=PATIENCE))
        return await self._found(result, access, account_id, is_first_try=True)

    async def poll(
        self, source: Source, account_id: int | None, *, is_behind: bool = False, has_missed: bool = False
    ) -> Fetched:
        """Asks for the source, and reads a page by that account's rules.

        If a subscription `is_behind`, a 304 brings the feed too, from the last response. Unless one `has_missed` that
        response, what a page had in it is no news.
        """
        has_worked = bool(source.succeeded_at)
        known = await self._by_address(source) if not has_worked and source.page is None else None
        if known:
            return known
        result, validators = await self._conditionally(source, is_behind=is_behind)
        if source.page is not None:
            kept = None if has_missed or not isinstance(result.error, NotAFeed) else await self._kept(source)
            before = kept if _was_taken_in(kept, source) else None
            return await self._scrape(result, source.access, source.page, account_id, source, before)
        get_new = partial(self._at_new_address, source, result.access(source.access), validators)
        result = await self._forwarded(result, get_new, has_worked=has_worked)
        if has_worked:  # a feed that now shows a page is failing, whatever that page names
            return result
        return await self._found(result, source.access, account_id, is_first_try=not source.failures)

    async def _by_address(self, source: Source) -> Fetched | None:
        """Gets the feed that a new source's address is known to stand for, if there is one."""
        if source.refusals and source.move:  # its page has named this, and then the turn was over
            named = await self.get(source.move.url, source.access)
            if named.feed or isinstance(named.error, Postponed):
                return replace(named, is_named=bool(named.feed))
        return await self._finder.by_address(source.url, source.access)

    async def _conditionally(self, source: Source, *, is_behind: bool) -> tuple[Fetched, Validators]:
        """Makes the conditional GET. Also returns the validators that it has sent."""
        now = self._app.database.now()
        kept = await self._kept(source) if is_behind else None
        is_current = kept and kept.content_type is not None and _was_taken_in(kept, source)
        distrusted = cadence.distrusts_validators(source.downloaded_at, now, random.random())
        in_full = source.move is not None and source.move.met_again(source, now).has_held
        validators = Validators() if distrusted or in_full or (is_behind and not is_current) else source.validators
        known = None if is_behind or in_full else source
        is_refused_alone = source.refusals >= _REFUSED_ALONE
        result = await self.get(source.url, source.access, validators, known, is_refused_alone=is_refused_alone)
        validated = source.move.url if source.move else source.url
        if result.response and result.response.status == 304 and result.response.permanent_url != validated:
            result = await self.get(source.url, source.access, Validators())  # they were another address's validators
        return await self._as_kept(result, kept), validators

    async def _at_new_address(self, source: Source, access: FetchAccess, validators: Validators, url: str) -> Fetched:
        is_pending = source.move is not None and source.move.url == url and bool(source.body_hash)
        kept = await self._kept(source) if is_pending else None
        new = await self.get(
            url, access, validators if _was_taken_in(kept, source) else _NO_VALIDATORS, patience=PATIENCE
        )
        return await self._as_kept(new, kept)

    async def _forwarded(
        self, result: Fetched, get: Callable[[str], Coroutine[None, None, Fetched]], *, has_worked: bool = False
    ) -> Fetched:
        """Follows a feed that says in its content where it has moved."""
        old = result.response
        if not old or (has_worked and result.error and old.url != old.permanent_url):
            return result  # a page behind a temporary redirect does not speak for the feed
        moved = await forwarding.follow(result, get, self._threads, self._app.database.now())
        if not moved.response or moved.response.url == old.url:
            return moved
        response = replace(moved.response, restricted=moved.response.restricted or old.restricted)
        return replace(moved, response=response, is_named=not has_worked and not result.feed)

    async def _found(
        self, result: Fetched, access: FetchAccess, account_id: int | None, *, is_first_try: bool
    ) -> Fetched:
        """Gets the feed that a page names. To a page with none it adds what following it as a page would bring."""
        found = await self._finder.by_page(result, access, may_guess=is_first_try)
        if found.feed or found.article or not is_first_try:
            return found
        return replace(found, choices=(await self._scrape(found, access, "", account_id)).choices)

    async def _kept(self, source: Source) -> Kept | None:
        last_response = partial(sources.last_response, source_id=source.id)
        return await self._threads.run(self._app.database.reading, last_response)

    async def _as_kept(self, result: Fetched, kept: Kept | None) -> Fetched:
        """Gives a 304 the feed from the last response."""
        if not kept or result.error or not result.response or result.response.status != 304:
            return result
        again = replace(result.response, body=kept.body, content_type=kept.content_type or "")
        return await self._threads.run(self._read, again)

    async def read_again(self, source: Source, account_id: int) -> Fetched:
        """Reads the source's last response as its poll did."""
        kept = await self._kept(source)
        if not kept:
            return Fetched()
        url = source.move.url if source.move else source.url
        response = Response(url, url, 200, kept.body, kept.content_type or "", private=source.access.private)
        result = await self._threads.run(self._read, response)
        if source.page is None:
            return result
        return await self._scrape(result, source.access, source.page, account_id, source)

    async def scraper(self, access: FetchAccess, account_id: int | None) -> Scraper:
        """Makes a scraper with the account's rules and the home's, or raises UserError for a wrong rule file."""
        return (await self.scrapers(access, [account_id]))[account_id]

    async def scrapers(self, access: FetchAccess, account_ids: Collection[int | None]) -> dict[int | None, Scraper]:
        """Makes a scraper for each account. Those with no rules of their own share one, and so fetch a page once."""

        def load() -> dict[int | None, Scraper]:  # anew each time, so that an edit needs no restart
            common = load_rules(self._app.home.rules)
            found = dict.fromkeys(account_ids, self.scraper_with(access, common))
            for key, files in self._app.database.reading(
                lambda db: stored_rules.of_accounts(db, filter(None, account_ids))
            ).items():
                own = rules.parse({name: text.encode() for name, text in files.items()})
                found[key] = self.scraper_with(access, own.before(common), () if key == OPERATOR else files)
            return found

        return await asyncio.to_thread(load)

    def scraper_with(self, access: FetchAccess, chosen: Rules, doubted: Collection[str] = ()) -> Scraper:
        return Scraper(self._web, self._threads, access, chosen, self._transformations, doubted)

    async def _scrape(
        self,
        result: Fetched,
        access: FetchAccess,
        selector: str,
        account_id: int | None,
        source: Source | None = None,
        before: Kept | None = None,
    ) -> Fetched:
        """Reads a page's links as a feed, or its watched part. `before` is the page as it was at the last poll."""
        response, outline, part = result.response, source.outline if source else None, watch_rules.selector_in(selector)
        if not response or not (isinstance(result.error, NotAFeed) or (result.feed and part is not None)):
            return result  # it failed, is unchanged, or is a feed after all
        try:
            scraper = await self.scraper(result.access(access), account_id)
            if part is not None:
                return await self._watched(scraper, response, part, outline)
            index = await scraper.index(response, selector)
        except UserError as error:
            return replace(result, feed=None, error=error)

        def as_fetched() -> Fetched:
            earlier = before and documents.read_html(before.body, response.url, before.content_type or "")
            feed = index.as_feed(earlier, self._app.database.now())
            review = redesigns.review(index, feed.items, selector, outline, source.stories if source else ())
            feed = replace(feed, moved=review.moved, is_a_menu=review.outline.picks_a_menu)
            choices = index.choices if index.found and not (source and source.succeeded_at) else ()
            return Fetched(response, feed, digest(response.body), index=index, choices=choices, review=review)

        return await self._threads.run(as_fetched)

    async def _watched(self, scraper: Scraper, response: Response, part: str, before: Outline | None) -> Fetched:
        page = await self._threads.run(watching.page_of, response)
        if part:
            await scraper.require_quick(page, part)
        present, outline = await self._threads.run(watching.read, page, part, before)
        feed = Feed(page.title, page.url, (), secrets=Secrets.of_page(page.url, page.text), watched=present)
        return Fetched(response, feed, digest(response.body), review=redesigns.Review(outline, ()))

    async def successor(self, source: Source) -> str:
        """Another working feed that the source's site names, if it no longer names this one."""
        site = source.site if source.site.startswith("http") else urls.join(source.url, "/")
        page = await self.get(site, source.access, Validators())
        found = await self._finder.by_page(page, source.access)
        if not (found.feed and found.response) or found is page:
            return ""
        named = (found.response.permanent_url, *found.other_feeds)
        return "" if urls.link_key(source.url) in map(urls.link_key, named) else named[0]

    async def get(
        self,
        url: str,
        access: FetchAccess,
        validators: Validators = _NO_VALIDATORS,
        known: Source | None = None,
        *,
        patience: float = 0,
        is_refused_alone: bool = False,
    ) -> Fetched:
        """Asks for a feed. It waits for up to `patience` seconds if the host has asked for a pause.

        What is the same as in the last response of the `known` source is not read again.
        """
        options = self._web.for_feeds._replace(
            validators=validators, patience=patience, is_refused_alone=is_refused_alone
        )
        try:
            response = await self._web.get(url, access, options)
        except FetchError as error:
            return Fetched(error=error)
        if response.status == 304 and validators != Validators():
            return Fetched(response)
        if response.is_challenge or not 200 <= response.status < 300:
            return _refused(response, access)
        if not response.body.strip():
            return Fetched(response, error=FetchError("the server sent an empty answer"))
        return await self._threads.for_size(len(response.body)).run(self._read, response, known)

    def _read(self, response: Response, known: Source | None = None) -> Fetched:
        body_hash = digest(response.body)
        if known and body_hash == known.body_hash:
            return Fetched(response, body_hash=body_hash)
        earlier = self._last_read(known) if known and abridging.is_long(response.body) else b""
        parse = partial(feeds.parse_changes, earlier=earlier) if earlier else feeds.parse
        try:
            return Fetched(response, parse(response.body, response.url, response.content_type), body_hash)
        except (NotAFeed, FetchError) as error:
            return Fetched(response, error=error)

    def _last_read(self, source: Source) -> bytes:
        """Returns the last response, if all of its entries have been taken in."""
        kept = self._app.database.reading(partial(sources.last_response, source_id=source.id))
        return kept.body if kept and _was_taken_in(kept, source) else b""


def _was_taken_in(kept: Kept | None, source: Source) -> bool:
    """Returns whether the kept response is the last that worked, and not that of a later failure."""
    return kept is not None and digest(kept.body) == source.body_hash


def _refused(response: Response, access: FetchAccess) -> Fetched:
    error, host = failures.of_answer(response, access), urls.host(response.url)
    if response.is_refusal:
        return Fetched(response, error=Postponed(host, response.rests_until, str(error)))
    if response.status == 404 and sites.has_outages(response.url):
        outage = "YouTube answers 404, as it does for hours on some days"
        return Fetched(response, error=Postponed(host, 0, str(error)), postponed=outage)
    return Fetched(response, error=error)

"""One GET, with its redirects.

Each request has a connection of its own, made to an address that the policy has checked: one shared
pool costs ten times the CPU, and would follow redirects unchecked.
"""

import asyncio
import base64
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import httpx
from socksio import SOCKSError

from gateway import __version__
from gateway.common import durations, urls
from gateway.common.errors import FetchError
from gateway.common.model import FetchAccess, Response, Validators
from gateway.config import trust
from gateway.config.settings import Fetch
from gateway.web import connecting, failures, policy, responses
from gateway.web.chain import Chain
from gateway.web.hosts import Hosts
from gateway.web.routing import LOOKUP_THREADS, Route, Router

MAX_REDIRECTS = 10
_PERMANENT = (301, 308)
_REDIRECTS = (*_PERMANENT, 302, 303, 307)
_HEADERS = {
    "User-Agent": f"feedpost/{__version__} (feed-to-mail gateway)",
    "Accept": "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}


class _Options(NamedTuple):
    megabytes: int
    seconds: int
    validators: Validators = Validators()
    accept: str = ""
    referer: str = ""
    is_https_only: bool = False


class Web:
    def __init__(
        self,
        settings: Fetch,
        hosts: Hosts,
        authorities: str = "",
        waiting: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """Sets up the client. `waiting` is entered for as long as a server has not answered."""
        self._waiting = waiting
        self._authorities = authorities
        self._settings = settings
        self._router = Router(settings)
        self._lookups = asyncio.Semaphore(LOOKUP_THREADS)
        self._hosts = hosts

    def close(self) -> None:
        self._router.close()
        self._hosts.close()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return trust.context(self._authorities)

    async def get(self, url: str, access: FetchAccess, validators: Validators) -> Response:
        """Fetches the address, and returns the response whatever its status. Raises FetchError if there is none."""
        return await self._get(url, access, _Options(self._settings.max_megabytes, self._settings.timeout, validators))

    async def get_linked(
        self, url: str, access: FetchAccess, megabytes: int, seconds: int, accept: str, referer: str = ""
    ) -> Response:
        """Fetches a picture or a page that a feed names."""
        return await self._get(
            urls.without_credentials(url), access, _Options(megabytes, seconds, accept=accept, referer=referer)
        )

    async def get_securely(self, url: str, access: FetchAccess, seconds: int) -> Response:
        """Fetches a small file, and follows no redirect that leaves HTTPS."""
        return await self._get(url, access, _Options(1, seconds, is_https_only=True))

    async def _get(self, url: str, access: FetchAccess, options: _Options) -> Response:
        try:
            async with asyncio.timeout(options.seconds) as deadline:
                return await self._follow(url, access, options, deadline)
        except TimeoutError:
            limit = durations.spell(options.seconds)
            raise FetchError(f"it did not arrive within {limit}. To wait longer, raise fetch.timeout") from None
        except FetchError:
            raise
        except (httpx.InvalidURL, ValueError, OverflowError) as error:  # UnicodeError is a ValueError
            raise FetchError(f"its address, or one that it redirects to, is not valid: {error}") from None

    async def _follow(self, url: str, access: FetchAccess, options: _Options, deadline: asyncio.Timeout) -> Response:
        permanent_url, owners_own, restricted = url, url == access.url, False
        first_url, chain = url, Chain(access)
        for _ in range(MAX_REDIRECTS + 1):
            target = httpx.URL(url)
            if target.scheme not in ("http", "https") or not target.host:
                raise FetchError("it redirects to something other than a web address")
            if options.is_https_only and target.scheme != "https":
                raise FetchError("it redirects to an address without TLS")
            route = await self._router.route(
                target, access, partial(self._lookup_slot, deadline), owners_own=owners_own
            )
            restricted |= route.restricted
            if owners_own and access.private is None:
                access = replace(access, private=route.private)
            async with (
                _queued_for(self._hosts.slot(target.host), deadline),
                self._open(target, route, chain.add_to(_headers(target, access, options), target)) as answer,
            ):
                if chain.meets_challenge(target, answer):
                    continue
                location = responses.header(answer, "location")
                if answer.status_code not in _REDIRECTS or not location:
                    return Response(
                        url=url,
                        permanent_url=permanent_url,
                        status=answer.status_code,
                        body=await responses.body(answer, options.megabytes),
                        content_type=responses.header(answer, "content-type"),
                        validators=responses.validators(answer),
                        max_age=responses.max_age(answer),
                        retry_after=responses.retry_after(answer),
                        private=access.private,
                        restricted=restricted,
                        link_header=", ".join(answer.headers.get_list("link"))[:10_000],
                    )
            chain.note_cookies(target, answer)
            following = urls.without_credentials(urls.join(url, urls.escaped(location.encode("latin-1"))))
            # A chain that comes back, with a cookie, has not moved the feed.
            if following == first_url or (answer.status_code in _PERMANENT and permanent_url == url):
                permanent_url = following
            url, owners_own = following, False
        raise FetchError(f"it redirects more than {MAX_REDIRECTS} times")

    @asynccontextmanager
    async def _lookup_slot(self, deadline: asyncio.Timeout) -> AsyncIterator[None]:
        async with _queued_for(self._lookups, deadline):
            with self._waiting():
                yield

    @asynccontextmanager
    async def _open(self, url: httpx.URL, route: Route, headers: httpx.Headers) -> AsyncIterator[httpx.Response]:
        tls = self._tls if url.scheme == "https" or route.proxy else _NO_TLS
        try:
            async with httpx.AsyncHTTPTransport(verify=tls, proxy=route.proxy) as transport:
                with self._waiting():
                    answer = await connecting.send(transport, url, route, headers)
                yield answer
        except (httpx.HTTPError, SOCKSError, OSError) as error:
            raise failures.of_transport(error, url.host, proxied=route.proxy is not None) from None


_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # trusts nobody, and saves loading the authorities


@asynccontextmanager
async def _queued_for(slot: AbstractAsyncContextManager[None], deadline: asyncio.Timeout) -> AsyncIterator[None]:
    """Holds a slot. The wait for it does not count against the deadline."""
    loop = asyncio.get_running_loop()
    remaining = (deadline.when() or 0) - loop.time()
    deadline.reschedule(None)
    async with slot:
        deadline.reschedule(loop.time() + remaining)
        yield


def _headers(url: httpx.URL, access: FetchAccess, options: _Options) -> httpx.Headers:
    validators = options.validators
    wanted = {"Host": url.netloc, **{name: value.encode() for name, value in _HEADERS.items()}}
    if options.accept:
        wanted["Accept"] = options.accept.encode()
    if options.referer:
        wanted["Referer"] = options.referer.encode()
    if validators.etag:
        wanted["If-None-Match"] = validators.etag.encode("latin-1")
    if validators.last_modified:
        wanted["If-Modified-Since"] = validators.last_modified.encode("latin-1")
    if policy.may_see_credentials(url, access):
        if access.user or access.password:
            wanted["Authorization"] = b"Basic " + base64.b64encode(f"{access.user}:{access.password}".encode())
        wanted |= {name.title(): value.encode() for name, value in access.headers.items()}
    return httpx.Headers([(name.encode(), value) for name, value in wanted.items()])

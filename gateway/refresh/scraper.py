"""Reads pages that have no feed: the links of an index, and the fields of each page that it links to."""

import asyncio
import mimetypes
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from lxml import etree
from w3lib.encoding import html_to_unicode

from gateway import feeds
from gateway.common import markup, urls
from gateway.common.errors import FetchError, NotAFeed, UserError
from gateway.common.model import Enclosure, Feed, FetchAccess, Item, Response
from gateway.common.redaction import Secrets
from gateway.pages import documents, fulltext, links, programs, rules, scripts, stories
from gateway.pages.documents import Document
from gateway.pages.links import Link
from gateway.pages.rules import Rules
from gateway.pages.scripts import Script
from gateway.refresh import sandbox
from gateway.refresh.threads import Threads
from gateway.web.client import Web

_STYLE_SHEET_MEGABYTES, _STYLE_SHEET_SECONDS = 2, 15
_PAGE_TYPES = ("text/html", "application/xhtml+xml", "text/xml", "application/xml")
_TOKEN = re.compile(r"(?<=[?&;])(?:s|sid|\w{0,9}sess\w{0,9})=[\w.-]{16,}&?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Index:
    page: Document
    """After any transformation."""
    links: list[Link]
    method: str

    def as_feed(self) -> Feed:
        # A long token that several links share names the session, and not the story.
        tokens = Counter(token for link in self.links for token in set(_TOKEN.findall(link.url)))
        sessions = {token for token, count in tokens.items() if count >= max(2, len(self.links) / 2)}
        found_items = tuple(_item(link, sessions) for link in self.links)
        return Feed(
            self.page.title,
            self.page.url,
            found_items,
            secrets=Secrets.of(self.page.url, self.page.text, (each.url for each in self.links)),
        )


@dataclass(frozen=True, slots=True)
class Extract:
    item: Item
    script: Script | None = None
    page: Document | None = None
    missed: bool = False


def load_rules(directory: Path) -> Rules:
    files = (each for each in directory.glob("*") if each.suffix.lower() in (".xml", ".toml") and each.name[0] != ".")
    return rules.parse({each.name: each.read_bytes() for each in files})


class Scraper:
    """Reads the pages of one poll, during which each style sheet is fetched once."""

    def __init__(
        self, web: Web, threads: Threads, access: FetchAccess, chosen: Rules, slots: asyncio.Semaphore
    ) -> None:
        self._web = web
        self._threads = threads
        self._access = access
        self._rules = chosen
        self._slots = slots
        self._sheets: dict[str, bytes] = {}
        self._sheet_lock = asyncio.Lock()

    async def index(self, response: Response, selector: str) -> Index:
        """Finds the links on an index page, and raises UserError if there are none."""
        page = await self._threads.run(documents.read, response.body, response.url, response.content_type)
        if page.is_xml and not page.style_sheet:
            raise NotAFeed("it is XML that is no feed and names no style sheet, so its links cannot be found")
        if page.is_xml and not selector and (rule := self._rules.for_style_sheet(page.style_sheet)):
            found = await self._threads.run(links.by_rule, page, rule.text_path, rule.address_path)
            method = f"the rule in {rule.file}"
        else:
            page = await self._transformed(page) if page.is_xml else page
            if selector:
                found, method = await self._selected(page, selector), f"the selector '{selector}'"
            else:
                found, place = await self._threads.run(stories.find, page)
                method = "the story finder" + (f" (much as the selector '{place}' would)" if place else "")
        if not found:
            raise FetchError(f"{method} finds no links on it. 'feedpost preview' shows what it sees")
        if len(found) > feeds.MAX_ITEMS:
            raise FetchError(f"{method} finds more than {feeds.MAX_ITEMS:,} links on it. Choose fewer with a selector")
        return Index(page, found, method)

    async def extract(self, item: Item, response: Response) -> Extract:
        """Returns the item, with what its own page adds to it."""
        media_type = response.content_type.partition(";")[0].strip().lower()
        if media_type and media_type not in _PAGE_TYPES and not media_type.startswith("text/"):
            file = Enclosure(item.link, media_type, len(response.body))
            return Extract(replace(item, enclosures=(file,)) if item.is_link else item)
        page = await self._threads.run(documents.read, response.body, response.url, response.content_type)
        script, missed = self._rules.script_for(item.link, response.url), False
        if script:
            source = await self._transformed(page) if script.transform and page.style_sheet else page
            fields = await self._threads.run(script.run, source)
            item, missed = scripts.filled(item, fields, source.base), script.missed(fields)
            if fields.get("content", "").strip():
                return Extract(replace(item, title=item.title or source.title), script, source)
        readable = await self._transformed(page) if page.style_sheet else page
        article = await self._threads.run(fulltext.extract, readable.text, readable.url, item.title or readable.title)
        if len(markup.visible_text(article)) > len(markup.visible_text(item.html)):
            item = replace(item, html=article, base=readable.base)
        title = item.title or (readable.title if item.is_link else "")
        return Extract(replace(item, title=title), script, source if script else None, missed)

    async def _transformed(self, page: Document) -> Document:
        sheet, document = await self._style_sheet(page.style_sheet), etree.tostring(page.root, encoding="utf-8")
        output = await self._in_sandbox("transform", sheet, document, f"its style sheet {page.style_sheet}")
        return await self._threads.run(documents.as_html, output.decode(errors="replace"), page.url)

    async def _selected(self, page: Document, selector: str) -> list[Link]:
        if not self._access.trusted:  # XPath can be made to run for ever, and the threads serve all accounts
            path, text = (each.encode(errors="replace") for each in (documents.selector_path(selector), page.text))
            await self._in_sandbox("select", path, text, f"the selector '{selector}'")
        return await self._threads.run(links.selected, page, selector)

    async def _in_sandbox(self, job: str, program: bytes, document: bytes, name: str) -> bytes:
        async with self._slots:
            try:
                return await sandbox.run(programs.__file__, job, program + b"\0" + document)
            except FetchError as error:
                raise FetchError(f"{name} cannot be run: {error}") from None

    async def _style_sheet(self, url: str) -> bytes:
        async with self._sheet_lock:
            if url not in self._sheets:
                try:
                    got = await self._web.get_linked(
                        url, self._access, _STYLE_SHEET_MEGABYTES, _STYLE_SHEET_SECONDS, "*/*"
                    )
                    if got.status != 200:
                        raise FetchError(f"the server answered {got.status}")
                except UserError as error:
                    raise FetchError(f"its style sheet {url} cannot be fetched: {error}") from None
                text = html_to_unicode(got.content_type, got.body)[1].lstrip().replace("\0", "")
                self._sheets[url] = (text.partition("?>")[2] if text.startswith("<?xml ") else text).encode()
            return self._sheets[url]


def _item(link: Link, sessions: set[str]) -> Item:
    """Makes an item of a link. Its address alone identifies it, so the text is kept apart from the title."""
    media_type = mimetypes.types_map.get("." + link.url.partition("?")[0].rpartition(".")[2].lower(), "")
    is_file = media_type.startswith(("image/", "audio/", "video/")) or media_type.endswith(("pdf", "zip", "msword"))
    enclosures = (Enclosure(link.url, media_type),) if is_file else ()
    address = _TOKEN.sub(lambda token: "" if token[0] in sessions else token[0], link.url).rstrip("?&;")
    return Item(
        urls.link_key(address), address, base=link.url, enclosures=enclosures, link_text=link.text, is_link=True
    )

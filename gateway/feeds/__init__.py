"""Reads RSS, Atom and JSON Feed into one model."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from gateway.common.errors import FetchError, NotAFeed
from gateway.common.model import Feed
from gateway.common.redaction import Secrets
from gateway.feeds import jsonfeed, xml, xmlfeed

MAX_TAGS = 3_000_000
MAX_ITEMS = 50_000


def parse(body: bytes, url: str, content_type: str = "") -> Feed:
    """Parses a feed. Raises NotAFeed, saying what the document is instead, or FetchError if it is past a limit."""
    is_declared = html_body_declared_encoding(body[:200]) is not None  # servers are wrong more often than documents
    encoding, text = html_to_unicode(None if is_declared else content_type, body)
    feed = _parse(text, url)
    if not is_declared or http_content_type_encoding(content_type) in (None, encoding) or body.isascii():
        return feed
    # Stored keys come from the text as the header has it.
    with suppress(NotAFeed, ValueError):
        pairs = zip(feed.items, _parse(html_to_unicode(content_type, body)[1], url).items, strict=True)
        feed = replace(feed, items=tuple(replace(item, literal=keyed.literal or keyed) for item, keyed in pairs))
    return feed


def _parse(text: str, url: str) -> Feed:
    text = text.lstrip("\ufeff\x00 \t\r\n")
    if not text:
        raise NotAFeed("the response is empty")
    base = url.partition("#")[0].partition("?")[0]  # a query may hold a token, which must not reach the mail
    is_json = text.startswith("{")
    # Counted before parsing, as a tree takes a hundred times the memory of its smallest nodes.
    if (text.count("{") + text.count("[") if is_json else text.count("<")) > MAX_TAGS:
        raise FetchError(f"it has more than {MAX_TAGS:,} tags or objects")
    feed = jsonfeed.read(text, base) if is_json else xmlfeed.read(xml.parse(text), base)
    if len(feed.items) > MAX_ITEMS:
        raise FetchError(f"it has more than {MAX_ITEMS:,} items")
    return replace(feed, secrets=Secrets.of(url, text, chain([feed.link], (item.link for item in feed.items))))

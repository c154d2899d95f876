"""Reads RSS, Atom and JSON Feed into one model."""

from dataclasses import replace
from itertools import chain

from w3lib.encoding import html_to_unicode

from gateway.common.errors import FetchError, NotAFeed
from gateway.common.model import Feed
from gateway.common.redaction import Secrets
from gateway.feeds import jsonfeed, xml, xmlfeed

MAX_TAGS = 3_000_000
MAX_ITEMS = 50_000


def parse(body: bytes, url: str, content_type: str = "") -> Feed:
    """Parses a feed. Raises NotAFeed, saying what the document is instead, or FetchError if it is past a limit."""
    _, text = html_to_unicode(content_type, body)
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

"""Finds the feeds that a web page names."""

import re

from lxml import etree
from w3lib.encoding import html_to_unicode

from gateway.common import urls
from gateway.pages import documents

_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json"}
_VAGUE_TYPES = {"application/json", "application/xml", "text/xml"}
_FEED_WORD = re.compile(r"\b(?:feed|rss|atom)", re.IGNORECASE)
_FEED_PATH = re.compile(r"(?:/(?:feed|rss|atom)(?:/|\.xml|\.json)?|\.rss|\.atom|/index\.xml)$", re.IGNORECASE)
_COMMENTS = re.compile(r"comment|kommentar|comentario", re.IGNORECASE)


def feeds_named(body: bytes, url: str, content_type: str = "") -> list[str]:
    """Returns the feeds that a page names, likeliest first. Plain links on its site count only if it declares none."""
    document = documents.as_html(html_to_unicode(content_type, body)[1], url)
    page, base = document.root, document.base
    declared = sorted(filter(_declares_feed, page.iter("link")), key=_is_for_comments)
    found = [_address(link, base) for link in declared] or [
        target
        for link in page.iter("a")
        if _FEED_PATH.search(target := _address(link, base)) and urls.host(target) == urls.host(url)
    ]
    return list(dict.fromkeys(each for each in found if each.startswith(("http://", "https://"))))


def _address(link: etree._Element, base: str) -> str:
    return urls.without_credentials(urls.resolve(base, link.get("href", "")))


def _description(link: etree._Element) -> str:
    return f"{link.get('title', '')} {link.get('href', '')}"


def _declares_feed(link: etree._Element) -> bool:
    media_type = link.get("type", "").partition(";")[0].strip().lower()
    return bool({"alternate", "feed"} & set(link.get("rel", "").lower().split())) and (
        media_type in _FEED_TYPES or (media_type in _VAGUE_TYPES and bool(_FEED_WORD.search(_description(link))))
    )


def _is_for_comments(link: etree._Element) -> bool:
    return _COMMENTS.search(_description(link)) is not None

"""JSON Feed 1.0 and 1.1. A field of the wrong type counts as missing."""

import json
import re
from typing import Any

from gateway import markup, urls
from gateway.errors import NotAFeed
from gateway.feeds import dates, media, prose
from gateway.model import Enclosure, Feed, Item

Json = dict[str, Any]

_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)
_ITEMS_START = re.compile(r'"items"\s*:\s*\[')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)


def read(text: str, url: str) -> Feed:
    try:
        feed, cut_off = _decode(text)
    except (ValueError, RecursionError) as error:
        raise NotAFeed(f"its JSON is broken: {error}") from None
    if not isinstance(feed.get("items"), list):
        raise NotAFeed("it is JSON, but not a JSON Feed")
    author = _author(feed)
    items = [item for entry in _objects(feed, "items") if not (item := _item(entry, url, author)).is_blank]
    if not items and "jsonfeed.org" not in _text(feed, "version"):
        raise NotAFeed("it is JSON, but not a JSON Feed")
    return Feed(
        title=markup.one_line(_text(feed, "title")),
        link=urls.resolve(url, _text(feed, "home_page_url")),
        items=tuple(items),
        language=_text(feed, "language"),
        cut_off=cut_off,
    )


def _decode(text: str) -> tuple[Json, bool]:
    try:
        return _DECODER.raw_decode(text)[0], False
    except ValueError:
        text = _STRING_OR_LAST_COMMA.sub(lambda match: match[1] or "", text)
    try:
        return _DECODER.raw_decode(text)[0], False
    except ValueError:
        if not (start := _ITEMS_START.search(text)):
            raise
    feed: Json = _DECODER.decode(text[: start.end()] + "]}")
    position = start.end()
    while gap := _BETWEEN_ITEMS.match(text, position):
        try:
            entry, position = _DECODER.raw_decode(text, gap.end())
        except ValueError:
            break
        feed["items"].append(entry)
    return feed, True


def _item(entry: Json, url: str, feed_author: str) -> Item:
    guid = markup.one_line(_text(entry, "id"))
    link = urls.resolve(url, _text(entry, "url", "external_url")) or urls.resolve("", guid)
    tags = entry["tags"] if isinstance(entry.get("tags"), list) else []
    return Item(
        guid=guid,
        link=link,
        title=prose.loose_title(_text(entry, "title")),
        html=_text(entry, "content_html") or markup.from_plain(_text(entry, "content_text", "summary")),
        base=link or url,
        published=dates.parse(_text(entry, "date_published")),
        updated=dates.parse(_text(entry, "date_modified")),
        author=_author(entry) or feed_author,
        tags=tuple(filter(None, (markup.one_line(tag) for tag in tags if isinstance(tag, str)))),
        enclosures=tuple(
            Enclosure(
                target,
                markup.one_line(_text(attachment, "mime_type")).lower()[:100],
                media.positive_number(attachment.get("size_in_bytes")),
                media.positive_number(attachment.get("duration_in_seconds")),
            )
            for attachment in _objects(entry, "attachments")
            if (target := urls.resolve(url, _text(attachment, "url")))
        ),
        thumbnail=urls.resolve(url, _text(entry, "image", "banner_image")),
        language=_text(entry, "language"),
    )


def _author(holder: Json) -> str:
    people = _objects(holder, "authors") or _objects(holder, "author")
    return ", ".join(filter(None, (markup.one_line(_text(person, "name")) for person in people)))


def _text(holder: Json, *keys: str) -> str:
    values = (holder.get(key) for key in keys)
    return next((markup.without_controls(value).strip() for value in values if value and isinstance(value, str)), "")


def _objects(holder: Json, key: str) -> list[Json]:
    value = holder.get(key)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]

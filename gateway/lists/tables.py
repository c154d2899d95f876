"""Lists in rows and columns: YouTube's subscriptions, and any CSV file with a heading and a column of addresses."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from gateway.common import categories
from gateway.common.errors import UserError
from gateway.common.markup import one_line
from gateway.common.model import FeedSpec
from gateway.lists.contents import Contents

_ADDRESS = re.compile(r"(?:https?|feed)://\S+", re.IGNORECASE)
_CHANNEL = re.compile(r"(?i:https?://(?:www\.)?youtube\.com/channel/)(UC[\w-]{22})/?")


def recognises(text: str) -> bool:
    return bool(_delimiter(text))


def is_youtube(text: str) -> bool:
    return recognises(text) and any(map(_channel, islice(_rows(text, _delimiter(text)), 2)))


def read(text: str) -> Contents:
    contents = Contents()
    try:
        rows = list(_rows(text, _delimiter(text)))
    except csv.Error as error:
        raise UserError(f"it is not valid CSV ({error}).") from None
    # YouTube's headings are in the user's language, so its rows are known by their shape.
    headings = [] if _channel(rows[0]) else [cell.lower() for cell in rows[0]]
    for number, row in enumerate(rows[bool(headings) :], 1 + bool(headings)):
        contents.add(_channel(row) or _feed(dict(zip(headings, row, strict=False))), f"Row {number}")
    return contents


def _channel(row: list[str]) -> FeedSpec | None:
    found = next(filter(None, map(_CHANNEL.fullmatch, row)), None)
    if not found or found[1] not in row:
        return None
    title = next((cell for cell in row if cell not in (found[0], found[1])), "")
    return FeedSpec(f"https://www.youtube.com/feeds/videos.xml?channel_id={found[1]}", title, "YouTube", found[0])


def _feed(cells: dict[str, str]) -> FeedSpec:
    addresses = {heading: cell for heading, cell in cells.items() if _ADDRESS.fullmatch(cell)}
    words = {heading: cell for heading, cell in cells.items() if heading not in addresses}
    return FeedSpec(
        _under(addresses, "xml|rss|feed|atom") or _under(addresses, ""),
        _under(words, "^(?:feed.?)?(?:title|name)"),
        categories.clean(_under(words, "category|folder|group")),
    )


def _under(cells: dict[str, str], heading: str) -> str:
    return next((cell for name, cell in cells.items() if re.search(heading, name)), "")


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    rows = ([one_line(cell) for cell in row] for row in csv.reader(io.StringIO(text), delimiter=delimiter))
    return filter(any, rows)


def _delimiter(text: str) -> str:
    """Returns the sign that splits the start of the text into a heading and a row with an address, if any does."""
    for sign in ",;\t":
        rows = _rows(text[:10_000], sign)
        first, second = next(rows, []), next(rows, [])
        is_heading = len(first) == len(second) > 1 and "://" not in "".join(first) and not first[0].startswith("#")
        if _channel(first) or (is_heading and any(map(_ADDRESS.fullmatch, second))):
            return sign
    return ""

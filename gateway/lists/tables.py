"""Lists in rows and columns: YouTube's subscriptions, and any CSV file with a heading and a column of addresses."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gateway.common import categories
from gateway.common.errors import UserError
from gateway.common.markup import one_line
from gateway.common.model import FeedSpec
from gateway.lists.contents import Contents

_ADDRESS = re.compile(r"(?:https?|feed)://\S+", re.IGNORECASE)
_CHANNEL = re.compile(r"(?i:https?://(?:www\.)?youtube\.com/channel/)(UC[\w-]{22})/?")


class _Shape(NamedTuple):
    delimiter: str
    headings: list[str]
    start: int
    """How many rows come before the first that has an address."""
    is_youtube: bool


def recognises(text: str) -> bool:
    return _shape(text) is not None


def is_youtube(text: str) -> bool:
    return (shape := _shape(text)) is not None and shape.is_youtube


def read(text: str) -> Contents:
    contents, shape = Contents(), _shape(text)
    assert shape
    try:
        for number, row in islice(enumerate(_rows(text, shape.delimiter), 1), shape.start, None):
            contents.add(_channel(row) or _feed(dict(zip(shape.headings, row, strict=False))), f"Row {number}")
    except csv.Error as error:
        raise UserError(f"it is not valid CSV ({error}).") from None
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


def _shape(text: str) -> _Shape | None:
    """Finds the first row with an address, and the headings above it. A title or a note may stand above those."""
    for sign in ",;\t":
        above: list[str] = []
        for start, row in enumerate(_rows(text[:10_000], sign)):
            if "://" in "".join(row):
                # YouTube's headings are in the user's language, so its rows are known by their shape.
                has_headings = len(above) == len(row) > 1 and not above[0].startswith("#")
                if _channel(row) or (has_headings and any(map(_ADDRESS.fullmatch, row))):
                    return _Shape(sign, [cell.lower() for cell in above], start, _channel(row) is not None)
                break
            above = row
    return None

"""Reads which items were read or deleted from a copy of newsboat's `cache.db`."""

import sqlite3
from collections import defaultdict
from contextlib import closing

from gateway.common.errors import UserError
from gateway.common.model import ImportedState

_WRITE_AND_READ_VERSIONS = slice(18, 20)  # a copy in memory cannot be in WAL mode
_MAX_STEPS = 200_000_000


def histories(cache: bytes) -> dict[str, ImportedState]:
    """Returns what was read and deleted in each feed, by the feed's address."""
    image = bytearray(cache)
    image[_WRITE_AND_READ_VERSIONS] = b"\1\1"
    keys: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    try:
        with closing(sqlite3.connect(":memory:")) as db:
            db.deserialize(image)
            db.set_progress_handler(lambda: True, _MAX_STEPS)
            query = "SELECT feedurl, guid, url, deleted FROM rss_item WHERE deleted OR NOT unread LIMIT 5000000"
            for feed, guid, link, deleted in db.execute(query):
                keys[str(feed)][0 if deleted else 1].add(str(guid or link))
    except sqlite3.Error as error:
        raise UserError(
            f"the cache.db that goes with it cannot be read ({error}). Move it away to do without."
        ) from None
    return {feed: ImportedState(frozenset(deleted), frozenset(read)) for feed, (deleted, read) in keys.items()}

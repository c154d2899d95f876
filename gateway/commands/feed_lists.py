"""Reads a list of feeds in any format, with the files that go with it, and writes one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gateway.archives.uploads import MAX_WHOLE_BYTES, Upload, text_of
from gateway.common.errors import UserError
from gateway.common.model import FeedSpec, Subscription
from gateway.context.app import App
from gateway.deliver import destination
from gateway.lists import bandit, formats, lines, opml, own, rss2email, tables
from gateway.lists.contents import Contents
from gateway.lists.formats import Format
from gateway.state import newsboat
from mailstore.maildir import names

_USUAL_PLACES = {
    Format.RSS2EMAIL: ("rss2email.json", "rss2email.json"),
    Format.LINES: ("cache.db", "newsboat/cache.db"),
}


class Companion(NamedTuple):
    """Another reader's record of what was seen."""

    data: bytes
    changed_at: float | None = None


def is_companion(file: Upload) -> bool:
    head = file.head()
    if head.startswith(formats.SQLITE_MAGIC):
        return True
    is_small_json = head.lstrip().startswith(b"{") and file.size <= MAX_WHOLE_BYTES
    return is_small_json and b'"feeds"' in head and not own.recognises(text_of(head)) and _is_state(file.data())


def _is_state(data: bytes) -> bool:
    return formats.is_rss2email_state(text_of(data[:100_000] + data[-1000:]))


def companions_of(path: Path) -> list[Companion]:
    """Reads the other reader's record from beside the list, or else from its usual place. Mail never calls this."""
    try:
        kind = formats.recognise(text_of(Upload.of_path(path).head()))
    except UserError:
        return []
    if kind not in _USUAL_PLACES:
        return []
    beside, usual = _USUAL_PLACES[kind]
    places = [path.with_name(beside), *([path.with_suffix(".json")] if kind is Format.RSS2EMAIL else [])]
    if kind is Format.RSS2EMAIL or path.name == "urls":
        places.append(Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / usual)
    return [
        Companion(each.read_bytes(), each.stat().st_mtime) for each in [each for each in places if each.is_file()][:1]
    ]


def read(data: bytes, companions: Sequence[Companion] = ()) -> Contents:
    text = text_of(data)
    kind = formats.recognise(text)
    if kind is Format.OWN:
        return own.read(text)
    if kind is Format.TABLE:
        return tables.read(text)
    caches = [each for each in companions if each.data.startswith(formats.SQLITE_MAGIC)]
    states = [each for each in companions if each not in caches]
    if kind is Format.RSS2EMAIL:
        return (
            rss2email.read(text, text_of(states[0].data), states[0].changed_at)
            if states
            else rss2email.read(text, None, None)
        )
    if kind is Format.LINES:
        return lines.read(text, newsboat.histories(caches[0].data) if caches else {})
    if kind is Format.FEED2IMAP:
        from gateway.lists import feed2imap

        return feed2imap.read(text)
    return bandit.read(text) if kind is Format.BANDIT else opml.read(data)


def export_list(app: App, list_format: str) -> bytes:
    feeds = app.feeds()
    if list_format.lower() == "opml":
        return as_opml(feeds)
    if list_format.lower() != "bandit":
        raise UserError(f"There is no format '{list_format}'. Choose opml or bandit.")
    read_so_far = _read_links(app)
    return bandit.write(((each, read_so_far.get(each.handle, ())) for each in feeds), app.settings.fetch.every)


def as_opml(feeds: Sequence[Subscription]) -> bytes:
    return opml.write(
        FeedSpec(each.url, each.whole_title, each.category, each.source.site, page=each.source.page) for each in feeds
    )


def _read_links(app: App) -> dict[str, list[str]]:
    """Returns the links of the read messages in the Maildir, by the feed's handle."""
    found: dict[str, list[str]] = {}
    maildir = destination.of(app).maildir
    for _, path, fields in maildir.headers() if maildir.exists(()) else ():
        link = "".join(fields.get("archived-at", "").split())
        if link and "S" in names.split_file_name(path.name)[1]:
            handle = fields.get("list-id", "").rpartition("<")[2].partition(".")[0]
            found.setdefault(handle, []).append(link.strip("<>"))
    return found

"""The YAML settings of feed2imap and of feed2imap-go. Folders come from the targets."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import yaml

from gateway.common import categories, durations
from gateway.common.errors import UserError
from gateway.common.markup import one_line
from gateway.common.model import FeedSpec
from gateway.lists.contents import Contents

_MAX_ENTRIES = 100_000  # aliases can make a small file endless
_MAX_DEPTH = 20
_INHERITED = ("min-frequency", "disable", "body")
_LEFT_OUT = ("filter", "item-filter", "cookies")
_Entry = dict[str, Any]


def read(text: str) -> Contents:
    try:
        document = yaml.load(text, yaml.BaseLoader)  # which builds nothing but strings, lists and dictionaries
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UserError(f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    document = document if isinstance(document, dict) else {"feeds": document}
    contents = Contents()
    defaults = document["options"] if isinstance(document.get("options"), dict) else {}
    for count, (entry, path) in enumerate(_entries(document.get("feeds"), (), defaults)):
        if count > _MAX_ENTRIES:
            raise UserError(f"it has more than {_MAX_ENTRIES:,} entries.")
        if "group" not in entry:
            _add(contents, entry, path)
    contents.note(
        "feed2imap", "its accounts, passwords and cache were not copied, so what the feeds list now is delivered"
    )
    return contents


def _entries(listed: object, path: tuple[str, ...], inherited: _Entry) -> Iterator[tuple[_Entry, tuple[str, ...]]]:
    if len(path) > _MAX_DEPTH:
        raise UserError(f"its groups are nested more than {_MAX_DEPTH} deep.")
    for written in listed if isinstance(listed, list) else ():
        entry = {key: inherited[key] for key in _INHERITED if key in inherited}
        entry |= written if isinstance(written, dict) else {"group": ""}
        yield entry, path
        if "group" in entry:
            yield from _entries(
                entry.get("feeds"), (*path, _text(entry, "target" if "target" in entry else "group")), entry
            )


def _add(contents: Contents, entry: _Entry, path: tuple[str, ...]) -> None:
    name = one_line(_text(entry, "name"))
    if entry.keys() & {"exec", "execurl"}:
        contents.skip(name or "A feed", "it runs a command")
        return
    if left_out := [key for key in _LEFT_OUT if key in entry]:
        contents.note(name, f"left out {', '.join(left_out)}")
    hours = _text(entry, "min-frequency")
    every = min(int(hours) * durations.HOUR, durations.LONGEST_INTERVAL) if hours.isdecimal() and len(hours) < 9 else 0
    feed = FeedSpec(
        _text(entry, "url"),
        name,
        _category(path, _text(entry, "target" if "target" in entry else "name")),
        every=every or None,
        paused=_text(entry, "disable").lower() in ("true", "yes", "on"),
        options={"full_text": True} if _text(entry, "body") == "fetch" else {},
    )
    contents.add(feed, name or "A feed")


def _category(path: tuple[str, ...], target: str) -> str:
    scheme, is_address, rest = target.partition("://")
    if not is_address:
        return categories.clean("/".join([*path, "" if target in ("~", "null") else target]))
    mailbox = rest.rstrip("/").rpartition("/")[2] if scheme == "maildir" else rest.rpartition("@")[2].partition("/")[2]
    return categories.from_mailbox(unquote(mailbox))


def _text(entry: _Entry, key: str) -> str:
    """Returns a key's value as text. A list's strings are joined, which is how a target shares a prefix."""
    value = entry.get(key, "")
    return "".join(each for each in (value[:20] if isinstance(value, list) else [value]) if isinstance(each, str))[
        :9000
    ]

"""Weighs one entry against one known item.

Keep these rules: one key alone never makes a match, a key that several items share is no anchor,
and doubt means no match, so that the entry is delivered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gateway.identity.keys import TEXT_VERSION, Sighting, resemblance

KEYS = ("guid", "link", "title", "date")
_CLOSE = 0.45
_CLOSE_UNDER_A_NEW_DATE = 0.7
_TELLING_PAIRS = 16  # a shorter text may be a stock phrase, such as "All systems are up"
_CAPTION_PAIRS = 40  # up to here, the picture or the recording is the content


class Text(Enum):
    SAME = auto()
    CLOSE = auto()
    OTHER = auto()
    ABSENT = auto()


@dataclass(frozen=True, slots=True)
class Match:
    reason: str
    strength: int
    edited: bool
    tentative: bool = False
    """Holds only in a feed that is rewriting its keys; in any other, the entry is a new event."""
    relinked: bool = False


@dataclass(frozen=True, slots=True)
class _Comparison:
    agree: set[str]
    differ: set[str]
    trusted: set[str]
    """Of the keys that agree, those that are unique in the feed."""
    text: Text
    telling: bool
    renumbered: bool


def match(entry: Sighting, history: Sequence[Sighting], unique: set[str]) -> Match | None:
    """`unique` names the entry's keys that no other item of the feed has."""
    seen = _compare(entry, history, unique)
    if _is_next_in_series(seen):
        return None
    if seen.text is Text.OTHER:
        reason = _rewritten(seen)
    elif not seen.differ and seen.text is not Text.CLOSE:
        reason = "every key agrees"
    elif seen.trusted & {"guid", "link"}:
        reason = _anchored(seen)
    else:
        reason = _unanchored(seen)
    tentative = reason is None and _could_be_regenerated(seen)
    if reason is None and not tentative:
        return None
    return Match(
        reason or "the feed regenerates its keys",
        strength=2 * len(seen.agree) + len(seen.trusted) + {Text.SAME: 3, Text.CLOSE: 1}.get(seen.text, 0),
        edited=seen.text in (Text.CLOSE, Text.OTHER) or "title" in seen.differ,
        tentative=tentative,
        relinked="link" not in seen.agree,
    )


def _compare(entry: Sighting, history: Sequence[Sighting], unique: set[str]) -> _Comparison:
    agree: set[str] = set()
    differ: set[str] = set()
    for key in KEYS:
        value, earlier = getattr(entry, key), {getattr(each, key) for each in history} - {None}
        if value is not None and earlier:
            (agree if value in earlier else differ).add(key)
    text = _compare_text(entry, [each for each in history if each.text_version == TEXT_VERSION], differ)
    distinct = text is Text.SAME and "text" in unique
    return _Comparison(
        agree,
        differ,
        trusted=(agree & unique) | ({"text"} if distinct else set()),
        text=text,
        telling=distinct and len(entry.sketch) // 2 >= _TELLING_PAIRS,
        renumbered="title" in differ and any(entry.series == each.series for each in history),
    )


def _compare_text(entry: Sighting, history: list[Sighting], differ: set[str]) -> Text:
    if not history:
        return Text.ABSENT
    media = {each.media for each in history} - {None}
    other_media = entry.media is not None and bool(media) and entry.media not in media
    if other_media and (differ & {"title", "date"} or len(entry.sketch) // 2 <= _CAPTION_PAIRS):
        return Text.OTHER
    if any(entry.text == each.text for each in history):
        return Text.SAME if entry.text is not None or entry.media in media else Text.ABSENT
    if entry.text is None:
        return Text.ABSENT
    if all(each.text is None for each in history):
        return Text.CLOSE  # the text was added later
    needed = _CLOSE_UNDER_A_NEW_DATE if entry.published and "date" in differ else _CLOSE
    return Text.CLOSE if any(resemblance(entry.sketch, each.sketch) >= needed for each in history) else Text.OTHER


def _is_next_in_series(seen: _Comparison) -> bool:
    """ "Build 124" after "Build 123" reads like an edit, and is none."""
    return (
        seen.renumbered and "date" not in seen.agree and (bool(seen.differ - {"title"}) or seen.text is not Text.SAME)
    )


def _rewritten(seen: _Comparison) -> str | None:
    # Comics and status pages reuse one slot, and give it a new guid, title or date.
    moved_on = seen.differ - {"link"} or (seen.differ and "date" not in seen.agree)
    return "only the text changed" if not moved_on and seen.trusted and len(seen.agree) > 1 else None


def _anchored(seen: _Comparison) -> str | None:
    """A guid or a link that is unique in the feed agrees."""
    if seen.text is Text.CLOSE and {"guid", "date"} <= seen.differ:
        return None
    if "title" in seen.differ and "date" not in seen.agree:
        readdressed = bool(seen.differ & {"guid", "link"})
        if readdressed and ("date" in seen.differ or not seen.telling):
            return None
        if seen.text is Text.ABSENT and ("date" in seen.differ or len(seen.agree) < 2):
            return None
    if len(seen.agree) + (seen.text is not Text.ABSENT) < 2:
        return None
    return f"its {'guid' if 'guid' in seen.trusted else 'link'} is known, and a second key agrees"


def _unanchored(seen: _Comparison) -> str | None:
    if "date" in seen.agree:
        if "title" in seen.differ:
            return "its date and text are known" if {"date", "text"} <= seen.trusted else None
        if seen.text is Text.CLOSE:
            pinned = "title" in seen.trusted or ("date" in seen.trusted and not seen.differ)
            return "its date is known, and the text is close" if pinned else None
        backed = "title" in seen.agree or seen.text is Text.SAME
        return "its date is known, with its title or text" if backed and seen.trusted else None
    if seen.differ & {"title", "date"}:
        return None
    if seen.text is Text.CLOSE:
        return "its title is known, and the text is close" if "title" in seen.trusted and not seen.differ else None
    return "its title and text are known" if seen.telling and "title" in seen.agree else None


def _could_be_regenerated(seen: _Comparison) -> bool:
    if "title" in seen.differ or "date" in seen.agree:
        return False
    return seen.text is Text.SAME or (seen.text is Text.ABSENT and "title" in seen.trusted)

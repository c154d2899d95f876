"""Weighs one entry against one known item.

Keep these rules: one key alone never makes a match, a key that several items share is no anchor,
and doubt means no match, so that the entry is delivered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from gateway.identity.keys import TEXT_VERSION, Sighting, resemblance

KEYS = ("guid", "link", "title", "date")
_NEAR = 0.85
_CLOSE = 0.45
_CLOSE_UNDER_A_NEW_DATE = 0.7
_TELLING_PAIRS = 16  # a shorter text may be a stock phrase, such as "All systems are up"
_CAPTION_PAIRS = 40  # up to here, the picture or the recording is the content


class Text(Enum):
    """The value is its weight as evidence."""

    SAME = 3
    NEAR = 2
    CLOSE = 1
    ABSENT = 0
    OTHER = -1

    @property
    def is_edited(self) -> bool:
        return self not in (Text.SAME, Text.ABSENT)


@dataclass(frozen=True, slots=True)
class Match:
    reason: str
    strength: int
    edited: bool
    company: int = 0
    """If not 0, the match holds only in a feed that is rewriting its keys: where no entry came back
    unchanged, and at least this many found a match. Anywhere else, the entry is a new event."""


@dataclass(frozen=True, slots=True)
class _Comparison:
    agree: set[str]
    differ: set[str]
    trusted: set[str]
    """Of the keys that agree, those that are unique in the feed."""
    text: Text
    telling: bool
    renumbered: bool
    republished: bool
    """The date that differs is one of publication, not of revision."""
    same_moment: bool
    """The dates agree, and hold a time of day."""
    same_site: bool


def match(entry: Sighting, history: Sequence[Sighting], unique: set[str]) -> Match | None:
    """`unique` names the entry's keys that no other item of the feed has."""
    seen = _compare(entry, history, unique)
    if _is_next_in_series(seen):
        return None
    if seen.text is Text.OTHER:
        reason = _rewritten(seen)
    elif not seen.differ and not seen.text.is_edited:
        reason = "every key agrees"
    elif seen.trusted & {"guid", "link"}:
        reason = _anchored(seen)
    else:
        reason = _unanchored(seen)
    company = 0 if reason else _company_needed(seen)
    if not reason and not company:
        return None
    return Match(
        reason or "the feed regenerates its keys",
        strength=2 * len(seen.agree) + len(seen.trusted) + seen.text.value,
        edited=seen.text.is_edited or "title" in seen.differ,
        company=company,
    )


def _compare(entry: Sighting, history: Sequence[Sighting], unique: set[str]) -> _Comparison:
    agree: set[str] = set()
    differ: set[str] = set()
    for key in KEYS:
        value, earlier = getattr(entry, key), {getattr(each, key) for each in history} - {None}
        if value is not None and earlier:
            (agree if value in earlier else differ).add(key)
    text = _compare_text(entry, [each for each in history if each.text_version == TEXT_VERSION], agree, differ)
    distinct = text is Text.SAME and "text" in unique
    return _Comparison(
        agree,
        differ,
        trusted=(agree & unique) | ({"text"} if distinct else set()),
        text=text,
        telling=distinct and entry.pairs >= _TELLING_PAIRS,
        renumbered="title" in differ and any(entry.series == each.series for each in history),
        republished=entry.published and "date" in differ,
        same_moment="date" in agree and (entry.date or 0) % 86400 != 0,
        same_site=any(entry.site == each.site for each in history),
    )


def _compare_text(entry: Sighting, history: list[Sighting], agree: set[str], differ: set[str]) -> Text:
    if not history:
        return Text.ABSENT
    media = {each.media for each in history} - {None}
    if entry.media is not None and media and entry.media not in media and _media_decides(entry, agree, differ):
        return Text.OTHER
    had_text = any(each.text is not None for each in history)
    if entry.text is None:
        if had_text or "title" not in differ:
            return Text.SAME if entry.media in media and not had_text else Text.ABSENT
    elif any(entry.text == each.text for each in history):
        return Text.SAME
    elif not had_text:
        return Text.CLOSE  # the text was added later
    shared = max(resemblance(entry.sketch, each.sketch) for each in history)
    if shared >= _NEAR and entry.pairs >= _TELLING_PAIRS:
        return Text.NEAR
    if shared >= (_CLOSE_UNDER_A_NEW_DATE if entry.published and "date" in differ else _CLOSE):
        return Text.CLOSE
    return Text.ABSENT if entry.text is None else Text.OTHER  # with no text, it was the titles that were compared


def _media_decides(entry: Sighting, agree: set[str], differ: set[str]) -> bool:
    """Whether another picture or recording makes this other content."""
    if entry.text is None or (entry.published and "date" in differ):
        return True
    if "date" in agree:
        return entry.pairs <= _CAPTION_PAIRS and bool(differ)
    return "title" in differ or (entry.pairs <= _CAPTION_PAIRS and "date" not in differ)


def _is_next_in_series(seen: _Comparison) -> bool:
    """After "Build 123", "Build 124" reads like an edit, and is none."""
    if not seen.renumbered or "date" in seen.agree or (seen.telling and not seen.republished):
        return False
    return bool(seen.differ - {"title"}) or seen.text is not Text.SAME


def _rewritten(seen: _Comparison) -> str | None:
    if seen.same_moment and "title" in seen.agree and seen.trusted & {"guid", "link"}:
        return "its title and time are known, with its guid or link"
    # Comics and status pages reuse one slot, and give it a new guid, title or date.
    moved_on = seen.differ - {"link"} or (seen.differ and "date" not in seen.agree)
    return "only the text changed" if not moved_on and seen.trusted and len(seen.agree) > 1 else None


def _anchored(seen: _Comparison) -> str | None:
    """A guid or a link that is unique in the feed agrees."""
    if seen.text.is_edited and {"guid", "date"} <= seen.differ:
        return None
    if "title" in seen.differ and "date" not in seen.agree:
        if seen.differ & {"guid", "link"} and ("date" in seen.differ or not seen.telling):
            return None
        if seen.text is Text.CLOSE and seen.republished:
            return None  # one template, filled in for another event
        if seen.text is Text.ABSENT and ("date" in seen.differ or len(seen.agree) < 2):
            return None
    if len(seen.agree) + (seen.text is not Text.ABSENT) < 2:
        return None
    return f"its {'guid' if 'guid' in seen.trusted else 'link'} is known, and a second key agrees"


def _unanchored(seen: _Comparison) -> str | None:
    readdressed = "link" in seen.differ or ("guid" in seen.differ and "link" not in seen.agree)
    if "date" in seen.agree:
        if "title" in seen.differ:
            distinctive = seen.telling or (seen.text is Text.NEAR and seen.same_moment and "guid" not in seen.differ)
            pinned = distinctive or ("text" in seen.trusted and seen.differ == {"title"})
            return "its date and text are known" if pinned and "date" in seen.trusted else None
        if seen.text.is_edited:
            pinned = "title" in seen.trusted or ("date" in seen.trusted and not seen.differ)
            pinned &= not readdressed or (seen.text is Text.NEAR and seen.same_moment)
            return "its date is known, and the text is close" if pinned else None
        backed = "title" in seen.agree or seen.text is Text.SAME
        return "its date is known, with its title or text" if backed and seen.trusted else None
    if seen.differ & {"title", "date"}:
        return None
    if seen.text.is_edited:
        return "its title is known, and the text is close" if "title" in seen.trusted and not seen.differ else None
    return "its title and text are known" if seen.telling and "title" in seen.agree else None


def _company_needed(seen: _Comparison) -> int:
    """For a look-alike that no rule has matched. 0 if nothing would make it a match."""
    if "title" in seen.differ:
        return 0
    if "date" in seen.agree:
        return 2 if seen.text.is_edited and seen.text is not Text.OTHER and "title" in seen.trusted else 0
    if seen.text is not Text.SAME and not (seen.text is Text.ABSENT and "title" in seen.trusted):
        return 0
    if "link" in seen.agree:
        return 1
    # Under a new link it is the next daily thread, unless the site has moved or a whole feed does it at once.
    return 5 if "date" in seen.differ and seen.same_site else 2

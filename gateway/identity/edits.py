"""Tells an edit, which the item's message must show, from noise, which it need not.

Noise is what has been replaced three times running while the rest stayed, such as a sponsor's line.
Once such a part stays, it is shown after all.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gateway.common.model import Item
from gateway.identity import keys
from gateway.identity.keys import Sighting

_RUNNING = 3
_REST = 0.25  # the share of the words that must stay
_SHARED_BY = 3
_LONGEST_STATUS = 7  # words; "This incident has been resolved" is news however many items say it


class Revisions(NamedTuple):
    """What is remembered of an item from its first edit on."""

    fingerprint: int
    parts: list[int]
    """Both are those of its latest form."""
    recent: list[int] | None = None
    """The parts that came with the latest changes. None until that is known."""
    running: int = 0
    """How many changes running have taken away only such parts."""
    most: int = 0
    """The most parts that one of those changes has brought."""
    withheld: Sequence[int] = ()
    """The parts that its message does not show yet."""
    shareable: Sequence[int] = ()
    """Those of them that are long enough to be a line of the feed's own."""


class Change(NamedTuple):
    revisions: Revisions | None
    is_edit: bool = False
    is_pending: bool = False
    """Whether the next poll must look at it again, even if the feed has not changed."""


class Listed(NamedTuple):
    """An entry that is a known item."""

    item: Item
    entry: Sighting
    history: Sequence[Sighting]
    revisions: Revisions | None


def follow(listed: Sequence[Listed]) -> list[Change]:
    """Says what has become of each known item."""
    changes = [_compare(*each) for each in listed]
    counts = Counter(part for each in changes if each.revisions for part in each.revisions.shareable)
    for index, ((revisions, _, _), before) in enumerate(zip(changes, (each.revisions for each in listed), strict=True)):
        # A line that several items have gained together is the feed's own, and is noise even when it stays.
        if revisions and any(counts[part] < _SHARED_BY for part in revisions.withheld):
            has_stayed = before is not None and before.parts == revisions.parts
            shown = revisions._replace(withheld=[], shareable=[])
            changes[index] = Change(shown, is_edit=True) if has_stayed else Change(revisions, is_pending=True)
    return changes


def _compare(item: Item, entry: Sighting, history: Sequence[Sighting], before: Revisions | None) -> Change:
    if before is None and _has_been_seen(entry, history):
        return Change(None)
    if before and entry.fingerprint == before.fingerprint:
        return Change(before)
    words = keys.parts(item, entry)
    if before is None:
        return Change(Revisions(entry.fingerprint, sorted(words), withheld=[], shareable=[]), is_edit=True)
    added, removed = sorted(words.keys() - set(before.parts)), set(before.parts) - words.keys()
    if not (added or removed):
        return Change(before._replace(fingerprint=entry.fingerprint))
    recent = removed if before.recent is None else set(before.recent)
    goes_on = (
        removed <= recent and bool(removed or not recent) and (before.running < _RUNNING or len(added) <= before.most)
    )
    after = Revisions(entry.fingerprint, sorted(words), added, 0, 0, [], [])
    if goes_on:
        recent = (recent - removed) | set(added)
        after = after._replace(recent=sorted(recent), running=before.running + 1, most=max(before.most, len(added)))
    rest_stays = sum(words.values()) - sum(words[part] for part in added) >= _REST * sum(words.values())
    if after.running >= _RUNNING and rest_stays and words.keys().isdisjoint(before.withheld):
        shareable = [part for part in added if not 0 < words[part] <= _LONGEST_STATUS]
        return Change(after._replace(withheld=added, shareable=shareable))
    return Change(after, is_edit=True)


def _has_been_seen(entry: Sighting, history: Sequence[Sighting]) -> bool:
    # Forms without extras are from before those counted, and their messages are left as they are.
    has_same_extras = any(each.extras in (None, entry.extras) for each in history)
    return has_same_extras and all(
        any(getattr(entry, key) == getattr(each, key) for each in history) for key in ("title", "text")
    )

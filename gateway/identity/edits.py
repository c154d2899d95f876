"""Tells an edit, which the item's message must show, from noise, which it need not.

Noise is a part that has been replaced three times running while the rest stayed, such as a sponsor's line.
Once such a part stays, it is shown after all.
"""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gateway.common.model import Item
from gateway.identity import keys
from gateway.identity.keys import Sighting

_RUNNING = 3
_HEAD = 2  # the title and the picture come before the parts of the text
_SHARED_BY = 3


class Revisions(NamedTuple):
    """What is remembered of an item from its first edit on."""

    fingerprint: int
    parts: list[int]
    """Both are those of its latest form."""
    replaced: list[int]
    """For each part, how many times running it has been replaced."""
    withheld: list[int]
    """The parts that its message does not show yet."""


class Change(NamedTuple):
    revisions: Revisions | None
    is_edit: bool = False
    is_pending: bool = False
    """Whether the next poll must look at it again, even if the feed has not changed."""


def follow(listed: Sequence[tuple[Item, Sighting, Sequence[Sighting], Revisions | None]]) -> list[Change]:
    """Says what has become of each known item, given as its entry, with its history and revisions."""
    changes = [_compare(*each) for each in listed]
    counts = Counter(part for each in changes if each.revisions for part in set(each.revisions.withheld))
    for index, (revisions, _, _) in enumerate(changes):
        # A line that several items have gained together is the feed's own, and is noise even when it stays.
        if revisions and any(counts[part] < _SHARED_BY for part in revisions.withheld):
            before = listed[index][3]
            has_stayed = before is not None and before.parts == revisions.parts
            changes[index] = (
                Change(revisions._replace(withheld=[]), is_edit=True)
                if has_stayed
                else Change(revisions, is_pending=True)
            )
    return changes


def _compare(item: Item, entry: Sighting, history: Sequence[Sighting], before: Revisions | None) -> Change:
    if before is None:
        if _has_been_seen(entry, history):
            return Change(None)
        parts = keys.parts(item, entry)
        return Change(Revisions(entry.fingerprint, parts, [0] * len(parts), []), is_edit=True)
    if entry.fingerprint == before.fingerprint or (parts := keys.parts(item, entry)) == before.parts:
        return Change(before._replace(fingerprint=entry.fingerprint))
    replaced, is_replacement = _replacements(before, parts)
    old, waiting = set(before.parts), set(before.withheld)
    changed = [(part, times) for part, times in zip(parts, replaced, strict=True) if part not in old or part in waiting]
    rest_stays = not old.isdisjoint(parts[_HEAD:])
    if is_replacement and rest_stays and changed and all(times >= _RUNNING for _, times in changed):
        return Change(Revisions(entry.fingerprint, parts, replaced, [part for part, _ in changed]))
    return Change(Revisions(entry.fingerprint, parts, replaced, []), is_edit=True)


def _has_been_seen(entry: Sighting, history: Sequence[Sighting]) -> bool:
    # Forms without details are from before pictures counted, and their messages are left as they are.
    is_same_media = any(entry.media == each.media or each.details is None for each in history)
    return is_same_media and all(
        any(getattr(entry, key) == getattr(each, key) for each in history) for key in ("title", "text")
    )


def _replacements(before: Revisions, parts: list[int]) -> tuple[list[int], bool]:
    """The new counts, and whether every change put one part in the place of one other."""
    replaced = [
        0 if old == new else times + 1
        for old, new, times in zip(before.parts[:_HEAD], parts, before.replaced, strict=False)
    ]
    is_replacement = True
    for tag, i, j, k, m in SequenceMatcher(None, before.parts[_HEAD:], parts[_HEAD:], autojunk=False).get_opcodes():
        times = before.replaced[_HEAD + i : _HEAD + j]
        if tag == "equal":
            replaced += [0] * (m - k)
        elif j - i == m - k:
            replaced += [each + 1 for each in times]
        else:
            replaced += [max(times, default=0)] * (m - k)
            is_replacement = False
    return replaced, is_replacement

"""Pairs the entries of one response with the items already known. Position is never used."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gateway.identity import likeness
from gateway.identity.keys import Sighting

MAX_EDITS = 3
LOOKUP_KEYS = ("guid", "link", "title", "text", "date")
_FLOOD = 10
_CANDIDATES_PER_KEY = 10


class Verdict(Enum):
    NEW = auto()
    KNOWN = auto()
    REKEYED = auto()
    """Known, in a form not seen before."""
    EDITED = auto()


@dataclass(frozen=True, slots=True)
class Known:
    id: int
    sightings: Sequence[Sighting]
    """Oldest first."""
    edits: int = 0


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reason: str
    known: Known | None = None
    unique: frozenset[str] = frozenset()
    """Of a new item's keys, those that no other item of the feed has."""


def lookups(entries: Sequence[Sighting], unfamiliar: Iterable[Sighting]) -> dict[str, set[int]]:
    """The keys whose known items `compare` needs, besides those that have an entry's fingerprint."""
    listed = _counts(entries)
    wanted: dict[str, set[int]] = {key: set() for key in LOOKUP_KEYS}
    for entry in unfamiliar:
        keys = _keys(entry)
        # A key that the whole feed shares would fetch its whole history, and decide nothing.
        distinct = [pair for pair in keys if listed[pair] == 1]
        for key, value in distinct if {key for key, _ in distinct} - {"guid", "date"} else keys:
            wanted[key].add(value)
    return wanted


def compare(entries: Sequence[Sighting], known: Sequence[Known]) -> list[Decision]:
    """One decision for each entry. Identical entries have been merged."""
    decisions = _identical(entries, known)
    if len(decisions) == len(entries):
        return [decisions[index] for index in range(len(entries))]
    listed, holders = _counts(entries), _holders(known)

    def unique(entry: Sighting) -> set[str]:
        return {pair[0] for pair in _keys(entry) if listed[pair] == 1 and len(holders.get(pair, ())) <= 1}

    taken = {decision.known.id for decision in decisions.values() if decision.known}
    matches = [
        (match, index, item)
        for index, entry in enumerate(entries)
        if holders and index not in decisions
        for item in _candidates(entry, holders)
        if item.id not in taken and (match := likeness.match(entry, item.sightings, unique(entry)))
    ]
    for match, index, item in _credible(matches, steady=bool(decisions)):
        if index not in decisions and item.id not in taken:
            taken.add(item.id)
            edited = match.edited and item.edits < MAX_EDITS
            decisions[index] = Decision(Verdict.EDITED if edited else Verdict.REKEYED, match.reason, item)
    return [decisions.get(index) or _new(entry, listed, holders) for index, entry in enumerate(entries)]


def is_backlog(entries: Sequence[Sighting], decisions: Sequence[Decision], last_fetch: float | None) -> bool:
    """Whether a feed has changed beyond recognition and is offering its past as news."""
    if last_fetch is None or len(entries) < _FLOOD or any(each.known for each in decisions):
        return False
    return 2 * sum(entry.date is not None and entry.date < last_fetch for entry in entries) > len(entries)


_Key = tuple[str, int]
_Pairing = tuple[likeness.Match, int, Known]


def _keys(entry: Sighting) -> list[_Key]:
    return [(key, value) for key in LOOKUP_KEYS if (value := getattr(entry, key)) is not None]


def _counts(entries: Sequence[Sighting]) -> Counter[_Key]:
    return Counter(pair for entry in entries for pair in _keys(entry))


def _holders(known: Sequence[Known]) -> dict[_Key, list[Known]]:
    holders = defaultdict(list)
    for item in sorted(known, key=lambda each: each.id):
        for pair in {pair for sighting in item.sightings for pair in _keys(sighting)}:
            holders[pair].append(item)
    return holders


def _candidates(entry: Sighting, holders: dict[_Key, list[Known]]) -> Iterable[Known]:
    recent = (item for pair in _keys(entry) for item in holders.get(pair, [])[-_CANDIDATES_PER_KEY:])
    return {item.id: item for item in recent}.values()


def _identical(entries: Sequence[Sighting], known: Sequence[Known]) -> dict[int, Decision]:
    """When two forms of one item are listed side by side, they were two items: the older form keeps it."""
    position = {entry.fingerprint: index for index, entry in enumerate(entries)}
    forms = [(age, item, each.fingerprint) for item in known for age, each in enumerate(item.sightings)]
    decisions: dict[int, Decision] = {}
    taken: set[int] = set()
    for _, item, fingerprint in sorted(forms, key=lambda form: form[0]):
        index = position.get(fingerprint)
        if index is not None and index not in decisions and item.id not in taken:
            decisions[index] = Decision(Verdict.KNOWN, "it is unchanged", item)
            taken.add(item.id)
    return decisions


def _credible(matches: list[_Pairing], steady: bool) -> list[_Pairing]:
    """Strongest first. `steady` says that some entries came back unchanged."""
    alike = min(len({item.id for _, _, item in matches}), len({index for _, index, _ in matches}))
    kept = [each for each in matches if not each[0].company or (not steady and alike >= each[0].company)]
    return sorted(kept, key=lambda pairing: (pairing[0].company, -pairing[0].strength, -pairing[2].id))


def _new(entry: Sighting, listed: Counter[_Key], holders: dict[_Key, list[Known]]) -> Decision:
    reused = [pair[0] for pair in _keys(entry) if pair in holders]
    reason = f"only its {' and '.join(reused)} were seen before" if reused else "none of its keys is known"
    unique = frozenset(pair[0] for pair in _keys(entry) if listed[pair] == 1 and pair not in holders)
    return Decision(Verdict.NEW, reason, unique=unique)

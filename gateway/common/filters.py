"""Rules that pick items by words or patterns. A pattern that is broken, or runs out of time, hides nothing."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from weakref import WeakValueDictionary

import regex

from gateway.common import categories, markup, patterns, words
from gateway.common.errors import UserError
from gateway.common.model import Item, Why, Withheld

ACTIONS = ("mute", "only", "mark_read", "star", "refile")
FIELDS = ("title", "author", "category", "link", "text")
QUOTES = "\"'“”‘’„«»"
_DOUBLE_QUOTES = '"“”„«»'
_MAX_RULE = 500
_FIELD = re.compile(rf"(?:({'|'.join(FIELDS)})(?: ?: ?| (?=[/{QUOTES}])))?(.*)", re.IGNORECASE)
_TARGET = re.compile(r"(.+) (?:->|to|into) (.+)", re.IGNORECASE)
_PIECE = re.compile(
    rf"""(?:(?:{"|".join(FIELDS)}) ?:? ?)?(?:/.+?/i?(?=,|$)|["“„«][^"”“»]*["”“»]|['‘][^'’]*['’](?=,|$))?"""
    r"(?:[^,]|(?<=\d),(?=\d))*",
    re.IGNORECASE,
)
SECONDS_FOR_A_PATTERN = 0.5
_SECONDS_FOR_A_SLOW_PATTERN = 0.02  # or one pattern could hold a poll for minutes


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Rule:
    written: str
    fields: tuple[str, ...]
    wanted: "regex.Pattern[str] | str"
    """A pattern, or words that have been folded."""
    category: str
    """Where `refile` sends the item."""


@dataclass(frozen=True, slots=True)
class FilterResult:
    muted: bool = False
    read: bool = False
    starred: bool = False
    category: str = ""
    matches: tuple[tuple[str, str], ...] = ()
    """The action and the text of each rule that matched."""

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(f"{action} {written}" for action, written in self.matches)

    @property
    def withheld(self) -> Withheld | None:
        if not self.muted:
            return None
        muting = [written for action, written in self.matches if action == "mute"]
        return Withheld(Why.MUTED, muting[0]) if muting else Withheld(Why.NOT_CHOSEN)


def several(action: str, written: str) -> list[str]:
    """Splits a typed list such as `Trump, Musk` into rules. A comma in quotes, a pattern or a number does not count."""
    text, target = markup.one_line(written), ""
    parts = _TARGET.fullmatch(text[:_MAX_RULE]) if action == "refile" else None
    if parts:
        text, target = parts[1], text[parts.end(1) :]
    found, at = [], 0
    while at < len(text):
        piece = _PIECE.match(text, at)
        assert piece, "each part of it is optional"
        found.append(piece[0].strip())
        at = len(text) - len(re.sub(r"^,? ?(?:(?:and|or) )?", "", text[piece.end() :]))
    return [each + target for each in found if each] or [written]


_IN_USE = WeakValueDictionary[tuple[str, str], Rule]()


@lru_cache(maxsize=64)
def _parsed(rules: tuple[tuple[str, str], ...]) -> list[Rule]:
    """Parses a feed's rules. Whole sets are kept, so that no number of rules can push each other out."""
    return [rule(*each) for each in rules]


def rule(action: str, written: str) -> Rule:
    """Parses a filter: `[FIELD:]WORDS` or `[FIELD:]/PATTERN/`, and for refile ` to CATEGORY` after it."""
    return _IN_USE.get((action, written)) or _IN_USE.setdefault((action, written), _parse(action, written))


def _parse(action: str, written: str) -> Rule:
    text, category = unicodedata.normalize("NFC", markup.one_line(written)), ""
    if action == "refile":
        parts = _TARGET.fullmatch(text[:_MAX_RULE])
        if not parts:
            raise UserError("Write it like: refile WORDS to CATEGORY")
        text, category = parts[1], categories.clean(parts[2].strip(QUOTES))
    parts = _FIELD.fullmatch(text)
    wanted = parts[2].strip().strip(QUOTES) if parts else ""
    if not parts or not wanted or len(text) > _MAX_RULE:
        raise UserError(f"A filter needs some words or a /pattern/, of at most {_MAX_RULE} characters.")
    if parts[2].lstrip().startswith(tuple(_DOUBLE_QUOTES)) and set(wanted) & set(_DOUBLE_QUOTES):
        raise UserError(f"A filter is one phrase in quotes, with nothing after it, and not: {text}")
    fields = (parts[1].lower(),) if parts[1] else ("title", "author", "category", "text")
    if pattern := re.fullmatch(r"/(.+)/i?", wanted):
        return Rule(written, fields, patterns.compiled(pattern[1]), category)
    return Rule(written, fields, words.folded(wanted), category)


@lru_cache(maxsize=16384)
def fault(action: str, written: str) -> str:
    """Returns why a filter cannot be used, or an empty string."""
    try:
        rule(action, written)
    except UserError as error:
        return str(error)
    return ""


def usable(rules: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Returns the rules without those whose pattern is broken.

    A broken `only` rule takes the other `only` rules with it, since they would hide what it was to let through.
    """
    broken = {(action, written) for action, written in rules if "/" in written and fault(action, written)}
    if any(action == "only" for action, _ in broken):
        broken |= {(action, written) for action, written in rules if action == "only"}
    return tuple(each for each in rules if each not in broken)


class _Subject:
    """An item's fields, each prepared once for all of the rules."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self._for_words: dict[tuple[str, ...], str] = {}
        self._for_patterns: dict[tuple[str, ...], list[str]] = {}

    def fits(self, chosen: Rule, seconds: float) -> bool:
        wanted, fields = chosen.wanted, chosen.fields
        if isinstance(wanted, str):
            if fields not in self._for_words:  # no phrase has a line end, so none can span two values
                self._for_words[fields] = "\n".join(map(words.folded, self._values(fields)))
            return words.is_in(wanted, self._for_words[fields])
        if fields not in self._for_patterns:
            self._for_patterns[fields] = [unicodedata.normalize("NFC", each) for each in self._values(fields)]
        values = self._for_patterns[fields]
        return any(wanted.search(each, timeout=seconds, concurrent=len(each) > 1000) for each in values)

    def _values(self, fields: tuple[str, ...]) -> list[str]:
        return [value for field in fields for value in self._written(field)]

    def _written(self, field: str) -> Sequence[str]:
        if field == "category":
            return self._item.tags
        return [self._text if field == "text" else getattr(self._item, field)]

    @cached_property
    def _text(self) -> str:
        return markup.visible_text(self._item.html)


def apply(item: Item, rules: Sequence[tuple[str, str]], slow: set[str] | None = None) -> FilterResult:
    """Runs the filters on an item. `rules` are actions with their text, the most specific first.

    A rule that runs out of time is added to `slow`, and those that are in it get less time.
    """
    subject, slow, fitting = _Subject(item), set() if slow is None else slow, []
    is_unwanted = any(action == "only" for action, _ in rules)
    for (action, written), parsed in zip(rules, _parsed(tuple(rules)), strict=True):
        seconds = _SECONDS_FOR_A_SLOW_PATTERN if written in slow else SECONDS_FOR_A_PATTERN
        try:
            if subject.fits(parsed, seconds):
                fitting.append((action, parsed))
        except (TimeoutError, MemoryError):  # the library bounds the memory of one search
            slow.add(written)
            if action == "only":
                is_unwanted = False
    actions = {action for action, _ in fitting}
    return FilterResult(
        muted="mute" in actions or (is_unwanted and "only" not in actions),
        read="mark_read" in actions,
        starred="star" in actions,
        category=next((each.category for action, each in fitting if action == "refile"), ""),
        matches=tuple((action, each.written) for action, each in fitting),
    )

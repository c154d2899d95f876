"""Rules that pick items by words or patterns. A pattern has a time limit, past which it hides nothing."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from gateway.common import categories, markup, patterns
from gateway.common.errors import UserError
from gateway.common.model import Item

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
_IN_A_WORD = r"[\pL\pN]"
SECONDS_FOR_A_PATTERN = 0.5
_SECONDS_FOR_A_SLOW_PATTERN = 0.02  # or one pattern could hold a poll for minutes
_UNSPACED_FROM = 0x0E00  # from Thai on, most scripts put no spaces between words


@dataclass(frozen=True, slots=True)
class Rule:
    written: str
    fields: tuple[str, ...]
    pattern: "regex.Pattern[str]"
    category: str
    """Where `refile` sends the item."""


@dataclass(frozen=True, slots=True)
class FilterResult:
    muted: bool = False
    read: bool = False
    starred: bool = False
    category: str = ""
    reasons: tuple[str, ...] = ()

    @property
    def why_muted(self) -> str:
        matched = (f"it matched {each}" for each in self.reasons if each.startswith("mute "))
        return next(matched, "it matched no 'only' filter") if self.muted else ""


def several(action: str, written: str) -> list[str]:
    """Splits a typed list such as `Trump, Musk` into rules. A comma in quotes, a pattern or a number does not count."""
    text, target = markup.one_line(written), ""
    if action == "refile" and (parts := _TARGET.fullmatch(text[:_MAX_RULE])):
        text, target = parts[1], text[parts.end(1) :]
    found, at = [], 0
    while at < len(text) and (piece := _PIECE.match(text, at)):
        found.append(piece[0].strip())
        at = len(text) - len(re.sub(r"^,? ?(?:(?:and|or) )?", "", text[piece.end() :]))
    return [each + target for each in found if each] or [written]


@lru_cache(maxsize=1024)
def rule(action: str, written: str) -> Rule:
    """Parses a filter: `[FIELD:]WORDS` or `[FIELD:]/PATTERN/`, and for refile ` to CATEGORY` after it."""
    text, category = unicodedata.normalize("NFC", markup.one_line(written)), ""
    if action == "refile":
        if not (parts := _TARGET.fullmatch(text[:_MAX_RULE])):
            raise UserError("Write it like: refile WORDS to CATEGORY")
        text, category = parts[1], categories.clean(parts[2].strip(QUOTES))
    parts = _FIELD.fullmatch(text)
    wanted = parts[2].strip().strip(QUOTES) if parts else ""
    if not parts or not wanted or len(text) > _MAX_RULE:
        raise UserError(f"A filter needs some words or a /pattern/, of at most {_MAX_RULE} characters.")
    if parts[2].lstrip().startswith(tuple(_DOUBLE_QUOTES)) and set(wanted) & set(_DOUBLE_QUOTES):
        raise UserError(f"A filter is one phrase in quotes, with nothing after it, and not: {text}")
    fields = (parts[1].lower(),) if parts[1] else ("title", "author", "category", "text")
    return Rule(written, fields, _compile(wanted), category)


def _compile(wanted: str) -> "regex.Pattern[str]":
    if not (written := re.fullmatch(r"/(.+)/i?", wanted)):
        before, after = (sign.isalnum() and ord(sign) < _UNSPACED_FROM for sign in (wanted[0], wanted[-1]))
        source = f"(?<!{_IN_A_WORD})" * before + regex.escape(wanted) + f"(?!{_IN_A_WORD})" * after
        return regex.compile(source, regex.IGNORECASE)
    try:
        return patterns.compiled(written[1])
    except patterns.BadPattern as error:
        raise UserError(f"The pattern {wanted} cannot be used: {error}.") from None


class _Subject:
    def __init__(self, item: Item) -> None:
        self._item = item

    @cached_property
    def _text(self) -> str:
        return markup.visible_text(self._item.html)

    def fits(self, chosen: Rule, seconds: float) -> bool:
        return any(
            chosen.pattern.search(unicodedata.normalize("NFC", value), timeout=seconds, concurrent=len(value) > 1000)
            for field in chosen.fields
            for value in self._values(field)
        )

    def _values(self, field: str) -> Sequence[str]:
        return (
            self._item.tags if field == "category" else [self._text if field == "text" else getattr(self._item, field)]
        )


def apply(item: Item, rules: Sequence[tuple[str, str]], slow: set[str] | None = None) -> FilterResult:
    """Runs the filters on an item. `rules` are actions with their text, the most specific first.

    A rule that runs out of time is added to `slow`, and those that are in it get less time.
    """
    subject, slow, fitting = _Subject(item), set() if slow is None else slow, []
    is_unwanted = any(action == "only" for action, _ in rules)
    for action, written in rules:
        seconds = _SECONDS_FOR_A_SLOW_PATTERN if written in slow else SECONDS_FOR_A_PATTERN
        try:
            if subject.fits(each := rule(action, written), seconds):
                fitting.append((action, each))
        except TimeoutError:
            slow.add(written)
            is_unwanted &= action != "only"
    actions = {action for action, _ in fitting}
    return FilterResult(
        muted="mute" in actions or (is_unwanted and "only" not in actions),
        read="mark_read" in actions,
        starred="star" in actions,
        category=next((each.category for action, each in fitting if action == "refile"), ""),
        reasons=tuple(f"{action} {each.written}" for action, each in fitting),
    )

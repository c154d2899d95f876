"""Rules that pick items by words or patterns. They run on RE2, whose time is linear whatever the pattern."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import re2

from gateway.common import categories, markup
from gateway.common.errors import UserError
from gateway.common.model import Item

ACTIONS = ("mute", "mark_read", "star", "refile")
FIELDS = ("title", "author", "category", "link", "text")
QUOTES = "\"'“”‘’„«»"
_DOUBLE_QUOTES = '"“”„«»'
_MAX_RULE = 500
_FIELD = re.compile(rf"(?:({'|'.join(FIELDS)})(?: ?: ?| (?=[/{QUOTES}])))?(.*)", re.IGNORECASE)
_TARGET = re.compile(r"(.+) (?:->|to|into) (.+)", re.IGNORECASE)
_WORD_EDGE = r"[^\pL\pN]"
_UNSPACED_FROM = 0x0E00  # from Thai on, most scripts put no spaces between words


@dataclass(frozen=True, slots=True)
class Rule:
    written: str
    fields: tuple[str, ...]
    pattern: Any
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
        return next((f"it matched {each}" for each in self.reasons if each.startswith("mute ")), "")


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


def _compile(wanted: str) -> Any:
    if written := re.fullmatch(r"/(.+)/i?", wanted):
        source = written[1]
    else:
        before, after = (sign.isalnum() and ord(sign) < _UNSPACED_FROM for sign in (wanted[0], wanted[-1]))
        source = f"(?:^|{_WORD_EDGE})" * before + re2.escape(wanted) + f"(?:$|{_WORD_EDGE})" * after
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = False, False, True
    try:
        return re2.compile(source, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise UserError(f"The pattern {wanted} cannot be used: {reason}. Look-around is not supported.") from None


class _Subject:
    def __init__(self, item: Item) -> None:
        self._item = item

    @cached_property
    def _text(self) -> str:
        return markup.visible_text(self._item.html)

    def fits(self, chosen: Rule) -> bool:
        return any(
            chosen.pattern.search(unicodedata.normalize("NFC", value).encode(errors="replace").decode())
            for field in chosen.fields
            for value in self._values(field)
        )

    def _values(self, field: str) -> Sequence[str]:
        return (
            self._item.tags if field == "category" else [self._text if field == "text" else getattr(self._item, field)]
        )


def apply(item: Item, rules: Sequence[tuple[str, str]]) -> FilterResult:
    """Runs the filters on an item. `rules` are actions with their text, the most specific first."""
    subject = _Subject(item)
    fitting = [(action, each) for action, written in rules if subject.fits(each := rule(action, written))]
    actions = {action for action, _ in fitting}
    return FilterResult(
        muted="mute" in actions,
        read="mark_read" in actions,
        starred="star" in actions,
        category=next((each.category for action, each in fitting if action == "refile"), ""),
        reasons=tuple(f"{action} {each.written}" for action, each in fitting),
    )

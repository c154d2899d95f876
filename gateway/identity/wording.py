"""An entry's words and figures, without letter case, punctuation, or counters such as "7 comments".

Stored keys are made of them, so any change to the result needs a new `KEY_VERSION`.
"""

import re
import string
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gateway.common import markup

_PUNCTUATION = string.punctuation.replace("'", "").encode()
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_OTHER_SEPARATOR = re.compile(r"[\x1c-\x1f\x85\xa0-\xbf\u1680\u2000-\u200a\u2010-\u206f\u3000]")
_WITHOUT_SPACES = r"[\u0e00-\u0eff\u3001-\u9fff\uff00-\uffef]"  # in these scripts, each character counts as a word
_RUN_WITHOUT_SPACES = re.compile(f"{_WITHOUT_SPACES}{_WITHOUT_SPACES}*")
_COUNTED = (
    "comment comments reply replies response responses view views point points vote votes upvotes like likes "
    "pts answer answers share shares reads hits downloads "
    "kommentar kommentare aufrufe commentaire commentaires comentario "
    "comentarios comentário comentários commento commenti reacties komentarzy комментарий комментария "
    "комментариев комментарии просмотров"
)
_COUNTER_WORDS = frozenset(f"{_COUNTED} ago viewed times posts 评 評 阅 回 コ".encode().split())
_NOUN = "|".join(_COUNTED.split())
_COUNT = r"\d[\d.,]{0,12}+[km]?"
_COUNTER = re.compile(
    rf"\b(?:{_COUNT}|no|one) ?(?:new )?(?:{_NOUN})\b|\b(?:{_NOUN}) ?[:(\[] ?{_COUNT}"
    rf"|\b(?:viewed|read|shared|seen|downloaded) {_COUNT} times?\b"
    r"|\b\d+ new posts?\b|\b(?:\d{1,3}|an?) (?:second|minute|hour|day|week|month|year)s? ago\b"
    rf"|{_COUNT} ?(?:条评论|則評論|条回复|次阅读|件のコメント)|(?:评论|評論|回复|阅读|コメント) ?[:：(（] ?{_COUNT}"
)
# Each counter holds one of these near its start. They are found faster, as each begins with a fixed sign.
_COUNTER_MARKS = [
    re.compile(each)
    for each in (
        rf"\d[\d.,]*+[km]? ?(?:new )?(?:{_NOUN}|time|post|[条則次件])",
        r"[:(\[：（] ?\d",
        rf"no ?(?:new )?(?:{_NOUN})",
        rf"one ?(?:new )?(?:{_NOUN})",
        " ago",
    )
]
_BEFORE_A_MARK, _AFTER_A_MARK = 20, 60
_SIGN = re.compile(r"[-−+<>=≠≤≥%$€£\d](?:(?<=\d)\d*+(?:[.,]\d++)*+|(?<=[-−+])(?<![^\s(].)(?=\d)|(?<![-−+\d]))")
_ASCII_SIGN = re.compile(_SIGN.pattern.replace(r"[-−+<>=≠≤≥%$€£\d]", "[-+<>=%$0-9]"))  # twice as quick
_OTHER_SIGN = re.compile(r"[−≠≤≥€£\d]")
_REST_OF_SENTENCE = re.compile(r"[^\W\d]?(?:[ ,;]{1,2}[^\W\d]{1,30}|[ ,;]{1,2}\d[\d,]{0,12}){0,30}+[.!?](?!\S)")


class Wording(NamedTuple):
    words: list[bytes]
    figures: str
    """Its numbers and signs. A counter is left out, unless it stands within a sentence."""


def of(text: str) -> Wording:
    lowered = text.lower()
    found, counters = _words_and_counters(lowered)
    apart = [each for each in counters if not _is_prose(each)]
    signed = _without(apart) if apart else lowered
    has_other_signs = not signed.isascii() and _OTHER_SIGN.search(markup.unusual(signed))
    return Wording(found, " ".join((_SIGN if has_other_signs else _ASCII_SIGN).findall(signed)))


def words(text: str) -> list[bytes]:
    return _words_and_counters(text.lower())[0]


def _words_and_counters(lowered: str) -> tuple[list[bytes], list[re.Match[str]]]:
    found = _split(lowered)
    if _COUNTER_WORDS.isdisjoint(found):
        return found, []
    counters = list(_counters(" ".join(lowered.split())))
    return _split(_without(counters)) if counters else found, counters


def _split(text: str) -> list[bytes]:
    if not text.isascii():
        unusual = markup.unusual(text)
        for separator in set(_OTHER_SEPARATOR.findall(unusual)):
            text = text.replace(separator, "'" if separator == "’" else " ")
        if _RUN_WITHOUT_SPACES.search(unusual):
            text = _RUN_WITHOUT_SPACES.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text.encode(errors="replace").translate(_TO_SPACES).split()


def _counters(text: str) -> Iterator[re.Match[str]]:
    """Yields what `_COUNTER.finditer` would."""
    end = 0
    for first, last in sorted(mark.span() for pattern in _COUNTER_MARKS for mark in pattern.finditer(text)):
        while (
            found := _COUNTER.search(text, max(end, first - _BEFORE_A_MARK), last + _AFTER_A_MARK)
        ) and found.start() < last:
            end = found.end()
            yield found


def _without(counters: Iterable[re.Match[str]]) -> str:
    """Returns the text in which they were found, with a space for each."""
    pieces, end, text = [], 0, ""
    for each in counters:
        text = each.string
        pieces.append(text[end : each.start()])
        end = each.end()
    return " ".join([*pieces, text[end:]])


def _is_prose(counter: re.Match[str]) -> bool:
    return not counter[0].endswith("ago") and _REST_OF_SENTENCE.match(counter.string, counter.end()) is not None

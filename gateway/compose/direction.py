"""Decides for each block whether it runs from right to left. It goes by most of the words, and not by the first."""

import re

from gateway.common import markup
from gateway.compose.tree import Element

_LETTER = "[\u05d0-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(_LETTER)
_WORD = re.compile(rf"({_LETTER}+)|https?://\S+|((?:(?!{_LETTER})[^\W\d_])+)")
_BLOCKS = ("p", "div", "li", "ul", "ol", "dl", "blockquote", "table", "figcaption", "h1", "h2", "h3", "h4", "h5", "h6")
_SAMPLE = 2000


def matters(text: str) -> bool:
    return not text.isascii() and _RIGHT_TO_LEFT.search(markup.unusual(text)) is not None


def of(text: str) -> str:
    """Returns rtl or ltr, or an empty string for a text with no words. Latin names are common in rtl text."""
    words = _WORD.findall(text[:_SAMPLE])
    right, left = (sum(bool(word[side]) for word in words) for side in (0, 1))
    return "rtl" if right and 3 * right >= 2 * left else "ltr" if left else ""


def set_on_blocks(root: Element) -> None:
    for block in root.iter(*_BLOCKS):
        if block.get("dir", "auto").lower() != "auto":
            continue
        if found := of(_opening(block)):
            block.set("dir", found)


def _opening(block: Element) -> str:
    pieces, size = [], 0
    for piece in block.itertext():
        pieces.append(piece)
        size += len(piece)
        if size > _SAMPLE:
            break
    return " ".join(pieces)

"""Titles, bodies and names, in the several ways that feeds escape them."""

import base64
import binascii
import re
from collections.abc import Callable

from gateway.common import markup
from gateway.feeds.node import inner_html, text_of
from gateway.feeds.xml import Element

_CLOSED_TAG = re.compile(r"</(a|b|i|u|em|strong|span|font|code|cite|su[bp]|small|p|div|h\d)>|<br\s*/>", re.I)
_ESCAPED_TWICE = re.compile(r"\s*&lt;(?:p|div|a|img|br|span|table|h\d)\b")
_ADDRESS_AND_NAME = re.compile(r"[^\s@]+@[^\s(]+ ?\((.+)\)|(.+?) <[^\s@<]+@\S+>")


def title(element: Element | None, *, atom: bool, mend: Callable[[str], str] = str) -> str:
    """Returns a title as plain text. `mend` gets it first, as it was written."""
    if element is None:
        return ""
    kind = element.get("type", "").lower()
    if len(element):
        return markup.one_line(markup.visible_text(mend(inner_html(element, text_is_html=False))))
    text = mend(element.text or "")
    if "html" in kind:
        return markup.one_line(markup.visible_text(text))
    return markup.one_line(text) if atom and kind else loose_title(text)


def loose_title(text: str) -> str:
    """Returns the text of a title that does not say whether it is HTML. It is, if it closes a formatting tag."""
    return markup.one_line(markup.visible_text(text) if _CLOSED_TAG.search(text) else markup.decode_entities(text))


def body(element: Element, default_type: str) -> str:
    """Returns the element's content as HTML. With a `default_type` of "", the content decides its type."""
    kind = element.get("type", default_type).lower()
    if len(element):
        return inner_html(element, text_is_html="xhtml" not in kind and default_type != "text").strip()
    text = (element.text or "").strip()
    if element.get("mode") == "base64":  # Atom 0.3
        try:
            text = base64.b64decode(text).decode(errors="replace")
        except (binascii.Error, ValueError):
            return ""
    if kind in ("text", "plain", "text/plain"):
        # Many Atom feeds leave the type out, and send HTML all the same.
        return text if "type" not in element.attrib and _CLOSED_TAG.search(text) else markup.from_plain(text)
    if markup.has_tags(text):
        return text
    if _ESCAPED_TWICE.match(text):
        return markup.decode_entities(text)
    return markup.from_plain(markup.decode_entities(text))


def person(element: Element, mend: Callable[[str], str] = str) -> str:
    """Returns a person's name alone, from Atom's element or from RSS's `address (Name)`."""
    if len(element):
        name = element.find("{*}name")
        element = element[0] if name is None else name
    text = markup.shortened(loose_title(mend(text_of(element))), 200)
    match = _ADDRESS_AND_NAME.fullmatch(text)
    return (match[1] or match[2]) if match else text

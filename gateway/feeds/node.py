"""An XML element whose children are found by usual prefix and lower-case name."""

import html
import re
from collections.abc import Set
from functools import lru_cache

from lxml import etree

from gateway.common import markup, urls
from gateway.feeds.namespaces import usual_prefix
from gateway.feeds.xml import Element

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_NAMESPACE_DECLARATION = re.compile(r' xmlns(?::[\w.-]+)?="[^"]*"')
_TAG_PREFIX = re.compile(r"(</?)[\w.-]+:")
_EMPTY_TAG = re.compile(r"<(?!(?:br|hr|img|source|track|wbr|col|area|embed)\b)([\w-]+)((?:\s[^<>]*)?)/>")


@lru_cache(maxsize=2048)
def qualified(tag: str, own_prefix: str, own_namespace: str) -> str:
    """Returns a tag as `prefix:name`. Names in no namespace, or in that of the feed's root, get `own_prefix`."""
    namespace, _, local = tag.lstrip("{").rpartition("}")
    prefix = own_prefix if namespace in ("", own_namespace) else usual_prefix(namespace)
    return f"{prefix or '?'}:{local.lower()}"


class Node:
    __slots__ = ("_children", "_own", "element")

    def __init__(self, element: Element, own: tuple[str, str]) -> None:
        self.element = element
        self._own = own
        self._children: dict[str, list[Element]] = {}
        for child in element:
            tag = child.tag
            if isinstance(tag, str):
                self._children.setdefault(qualified(tag, *own), []).append(child)

    def all(self, *names: str) -> list[Element]:
        found: list[Element] = []
        for name in names:
            if name in self._children:
                found += self._children[name]
        return found

    def has_any(self, names: Set[str]) -> bool:
        return not names.isdisjoint(self._children)

    def nodes(self, *names: str) -> list["Node"]:
        return [Node(child, self._own) for child in self.all(*names)]

    def first(self, *names: str) -> Element | None:
        """Returns the first child that is not empty, in the order of `names`."""
        for child in self.all(*names):
            if len(child):
                return child
            text = child.text
            if text and not text.isspace():
                return child
        return None

    def text(self, *names: str) -> str:
        child = self.first(*names)
        return "" if child is None else markup.one_line(text_of(child))


def text_of(element: Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def inner_html(element: Element, *, text_is_html: bool) -> str:
    """Returns the markup inside an element that has child elements."""
    quote = str if text_is_html else html.escape
    pieces = [quote(element.text or "")]
    for child in element:
        written = etree.tostring(child, encoding="unicode", with_tail=False)
        written = _TAG_PREFIX.sub(r"\1", _NAMESPACE_DECLARATION.sub("", written))
        pieces += [_EMPTY_TAG.sub(r"<\1\2></\1>", written), quote(child.tail or "")]
    return "".join(pieces)


def xml_base(element: Element, document_url: str) -> str:
    """Returns the xml:base that is in force at the element, or an empty string if there is none."""
    bases = []
    for each in (element, *element.iterancestors()):
        if base := each.get(_XML_BASE):
            bases.append(base)
    url = document_url if bases else ""
    for base in reversed(bases):
        url = urls.join(url, base.strip())
    return url


def address(element: Element, reference: str | None, document_url: str) -> str:
    """Resolves an address that stands in or on `element`."""
    if not reference:
        return ""
    absolute = reference.startswith(("https://", "http://"))
    return urls.resolve("" if absolute else xml_base(element, document_url) or document_url, reference)


def language(element: Element) -> str:
    return (element.get(_XML_LANG) or "").strip()

"""The links of a page: all of them, those that a selector or a rule picks, and their texts."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from lxml import etree

from gateway.common import markup, urls
from gateway.feeds.xml import Element
from gateway.pages import documents
from gateway.pages.documents import Document

LINK_TAGS = ("a", "area", "frame", "iframe")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_USELESS = re.compile(
    r"\W*(?:(?:read|learn|see|view|show)(?: the)?(?: full)? ?(?:more|on|story|article|post|details)?|more|details|here"
    r"|click(?: here)?|link|permalink|continue(?: reading)?|full (?:story|article|text)|weiterlesen|mehr|lire la suite"
    r"|leer más|подробнее|更多|详细|详情|全文|阅读全文|查看|点击这里|続きを読む|\d+ comments?|comments?|https?://\S+|\d*)\W*",
    re.IGNORECASE,
)


class Link(NamedTuple):
    url: str
    text: str
    """Empty if the page gives none that is of use."""
    element: Element | None = None


def of_elements(elements: Iterable[Element], page: Document) -> list[Link]:
    base = page.base
    return [
        Link(url, _text(each), each)
        for each in elements
        if (url := _address(each.get("href") or each.get("src") or "", base, page))
    ]


def selected(page: Document, selector: str) -> list[Link]:
    """Returns the links that a selector picks. It may pick links, their addresses, or elements around or in them."""
    elements = []
    for node in documents.select(page.root, documents.selector_path(selector)):
        if (element := _element_of(node)) is not None:
            inside = list(element.iter(*LINK_TAGS)) or list(element.iterancestors("a"))
            elements += inside
    return merged(of_elements(elements, page))


def by_rule(page: Document, text_path: str, address_path: str) -> list[Link]:
    texts, addresses = (documents.select(page.root, path) for path in (text_path, address_path))
    paired = texts if len(texts) == len(addresses) else _nearest(texts, addresses)
    found = (
        Link(
            _address(_plain(address), page.url, page),
            useful(_plain(text)) if text is not None else "",
            _element_of(address),
        )
        for address, text in zip(addresses, paired, strict=True)
    )
    return merged(link for link in found if link.url)


def merged(links: Iterable[Link]) -> list[Link]:
    """Keeps one link for each address, with the best text: a heading's, else any written text, else a picture's."""
    found: dict[str, Link] = {}
    for link in links:
        key = urls.link_key(link.url)
        if key not in found or _standing(link) > _standing(found[key]):
            found[key] = link
    return list(found.values())


def lineage(element: Element | None) -> list[Element]:
    return [] if element is None else [element, *element.iterancestors()]


def is_heading(link: Link) -> bool:
    near = [] if link.element is None else [*islice(link.element.iterancestors(), 2), *link.element.iter(*_HEADINGS)]
    return any(each.tag in _HEADINGS[:4] for each in near)


def _standing(link: Link) -> tuple[bool, ...]:
    is_written = link.element is not None and any(map(str.strip, link.element.itertext()))
    return (True, is_heading(link), is_written) if link.text else ()


def useful(text: str) -> str:
    text = markup.one_line(text)[:1000]
    if (text[:1] in "\"'“‘" and text[-1:] in "\"'”’") or (text.count('"') == 1 and '"' in (text[0], text[-1])):
        text = text.strip("\"'“”‘’ ")
    return "" if _USELESS.fullmatch(text) else text


def _address(reference: str, base: str, page: Document) -> str:
    url = urls.without_credentials(urls.resolve(base, reference.strip().strip("\"'")))
    is_elsewhere = url.partition("#")[0] != page.url.partition("#")[0]
    return url if is_elsewhere and url.startswith("http") and not reference.strip().startswith("#") else ""


def _text(link: Element) -> str:
    heading = next(link.iter(*_HEADINGS), link)  # a whole card may be one link
    choices = (
        "".join(heading.itertext()),
        link.get("title", ""),
        *(each.get("alt", "") for each in link.iter("img", "area")),
    )
    shown, full = useful(choices[0]), useful(choices[1])
    if full and shown.endswith(("...", "…")):  # old portals cut the text short, and put all of it in the title
        return full
    return next(filter(None, map(useful, choices)), "")


def _plain(node: Any) -> str:
    return markup.visible_text(documents.content_of(node, is_xml=True))


def _element_of(node: Any) -> Element | None:
    element: Element | None = node if etree.iselement(node) else getattr(node, "getparent", lambda: None)()
    return element


def _nearest(texts: list[Any], addresses: list[Any]) -> list[Any]:
    """Returns for each address the text under the lowest ancestor that holds no other address."""
    text_under: dict[Element, Any] = {}
    for text in texts:
        for ancestor in lineage(_element_of(text)):
            text_under.setdefault(ancestor, text)
    counts: dict[Element, int] = {}
    for ancestor in (each for address in addresses for each in lineage(_element_of(address))):
        counts[ancestor] = counts.get(ancestor, 0) + 1
    return [
        next(
            (text_under[each] for each in lineage(_element_of(address)) if each in text_under and counts[each] == 1),
            None,
        )
        for address in addresses
    ]

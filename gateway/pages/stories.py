"""Finds a page's list of stories by itself.

Links that sit alike in the page form a group. The group that reads most like headlines is the list,
and other headlines join it if their addresses have the same shape.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import islice
from statistics import median
from typing import NamedTuple

from gateway import urls
from gateway.feeds.xml import Element
from gateway.pages import links
from gateway.pages.documents import Document
from gateway.pages.links import Link

_FURNITURE = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|footer|foot|sidebar|breadcrumbs?|pagination|pager|share|social|tags?"
    r"|tagcloud|byline|author|cookies?|banner|masthead|blogroll|ads?|sponsors?|promo|contentinfo|complementary)(?:$|[\s_-])",
    re.IGNORECASE,
)
_PAGING = re.compile(
    r"\W*(?:(?:more|older|newer|next|prev|previous|all|view all|see all|back to)(?: [\w ]{0,20})?|archives?|home|top"
    r"|about(?: us)?|contact(?: us)?|log ?in|privacy(?: policy)?|更多.{0,4}|[上下]一页|首页|\d{1,3}|[«»‹›<>]+)\W*",
    re.IGNORECASE,
)
_STATE_CLASS = re.compile(r"\d|^(?:odd|even|first|last|alt|active|new|featured|sticky)$")
_HEADINGS = {"h1", "h2", "h3", "h4"}
_BLOCKS = {"ul", "ol", "dl", "table", "div"}
_SMALLEST_LIST = 3
_SHORTEST_HEADLINE = 14


class Stories(NamedTuple):
    links: list[Link]
    selector: str
    """CSS that picks the main list, or empty if the page has none."""


def find(page: Document) -> Stories:
    everything = links.of_elements(page.root.iter(*links.LINK_TAGS), page)
    candidates = _outside_furniture(everything, use_names=True) or _outside_furniture(everything, use_names=False)
    whole = {link.url for link in candidates}
    # "3 comments" points into a story that is listed already.
    candidates = [link for link in candidates if "#" not in link.url or link.url.partition("#")[0] not in whole]
    texts = {link.url: link.text for link in links.merged(candidates)}
    groups: dict[str, list[Link]] = defaultdict(list)
    for link in candidates:
        groups[_place(link.element)].append(link)
    lists = {place: _without_menus(group) for place, group in groups.items() if len({link.url for link in group}) >= 2}
    place = max(lists, key=lambda each: _score(lists[each], texts), default="")
    main = {link.url for link in lists.get(place, ())}
    if (
        len(main) < _SMALLEST_LIST
        and len(texts) <= 2 * _SMALLEST_LIST
        and not any(_is_heading(link) for link in lists.get(place, ()))
    ):
        return Stories(links.merged(link for link in candidates if not _is_paging(link)), "")
    shapes = {shape for shape, count in Counter(map(_shape, main)).items() if 2 * count >= len(main)}
    usual_length = sorted(_length(texts.get(url, "")) for url in main)[len(main) // 2] if main else 0

    def belongs(link: Link) -> bool:
        if link.element is not None and link.element.tag != "a":
            return urls.host(link.url) == urls.host(page.url)
        is_alike = _shape(link.url) in shapes and not _is_in_a_sentence(link)
        is_headline = is_alike and (
            _is_heading(link) or "#" in _shape(link.url) or 2 * _length(link.text) >= max(usual_length, 30)
        )
        return (link.url in main or is_headline) and not (_is_paging(link) and not (link.url in main and is_alike))

    chosen = [link for link in candidates if belongs(link)]
    headlines = {link.url: link for link in reversed(chosen) if link.text and _is_heading(link)}
    return Stories(
        links.merged(
            headlines.get(link.url) or link._replace(text=link.text or texts.get(link.url, "")) for link in chosen
        ),
        place,
    )


def _outside_furniture(found: Iterable[Link], use_names: bool) -> list[Link]:
    @cache
    def is_furniture(element: Element) -> bool:
        if element.tag in ("nav", "footer", "aside") or (element.tag == "header" and not _is_in_content(element)):
            return True
        names = " ".join(element.get(name, "") for name in ("id", "class", "role"))
        # A post's own classes name its tags and author, and a wrapper's name the layout.
        is_content = element.tag in ("html", "body", "main", "article") or re.search(
            r"\b(?:post|hentry|(?:has|with|no)-\w+)(?:\s|$)", names
        )
        return use_names and not is_content and bool(_FURNITURE.search(names))

    return [link for link in found if not any(map(is_furniture, _lineage(link.element)))]


def _without_menus(group: list[Link]) -> list[Link]:
    """Unnamed menus sit just like unnamed lists of stories, but hold a word or two for each link."""
    blocks: dict[Element | None, list[Link]] = defaultdict(list)
    for link in group:
        blocks[next((each for each in _lineage(link.element) if each.tag in _BLOCKS), None)].append(link)
    lengths = {block: median(_length(link.text) for link in members) for block, members in blocks.items()}
    shortest = min(max(lengths.values()) / 2, _SHORTEST_HEADLINE)
    return [
        link
        for block, members in blocks.items()
        if len(members) < _SMALLEST_LIST or not 0 < lengths[block] < shortest
        for link in members
    ]


def _is_in_content(element: Element) -> bool:
    return next(element.iterancestors("article", "main", "li", "section"), None) is not None


def _lineage(element: Element | None) -> list[Element]:
    return [] if element is None else [element, *element.iterancestors()]


def _place(element: Element | None) -> str:
    """As a CSS selector."""
    steps = []
    for each in _lineage(element)[:5]:
        names = [
            name
            for name in each.get("class", "").split()
            if re.fullmatch(r"[\w-]+", name) and not _STATE_CLASS.search(name)
        ]
        step = str(each.tag) + "".join(f".{name}" for name in names[:1] if each.tag not in ("body", "html"))
        if each.tag == "td":  # a column holds one kind of thing
            step += f":nth-of-type({1 + sum(1 for _ in islice(each.itersiblings('td', preceding=True), 50))})"
        steps.append(step)
    return " > ".join(reversed(steps))


def _score(group: list[Link], texts: dict[str, str]) -> float:
    distinct = {link.url: link for link in group}.values()
    weights = (
        min(_length(link.text or texts.get(link.url, "")) or 12, 70) ** 1.5
        * (2.5 if _is_heading(link) else 0.2 if _is_in_a_sentence(link) else 1)
        for link in distinct
    )
    return float(sum(weights))


def _length(text: str) -> int:
    return len(text) + 2 * sum(sign >= "\u2e80" for sign in text)  # one Chinese character says more than a letter


def _is_heading(link: Link) -> bool:
    near = [] if link.element is None else [*_lineage(link.element)[1:3], *link.element.iter(*_HEADINGS)]
    return any(each.tag in _HEADINGS for each in near)


def _is_in_a_sentence(link: Link) -> bool:
    parent = None if link.element is None else link.element.getparent()
    return parent is not None and parent.tag == "p" and len(parent.text or "") > 20 and bool(link.text)


def _is_paging(link: Link) -> bool:
    shown = " ".join("".join(link.element.itertext()).split()) if link.element is not None else ""
    return bool(_PAGING.fullmatch(shown[:100]))


def _shape(url: str) -> str:
    """The address without what differs from story to story."""
    address, _, query = urls.link_key(url).partition("#")[0].partition("?")
    site, *folders, last = [*address.split("/"), ""] if "/" not in address else address.split("/")
    kind = "#" if re.fullmatch(r"\D{0,12}\d+(?:\.\w+)?", last) else "*"
    keys = sorted(pair.partition("=")[0] + "#" * pair[-1:].isdigit() for pair in query.split("&"))
    return "/".join([site, *(re.sub(r"\d+", "0", each) for each in folders), last if query else kind, *keys])

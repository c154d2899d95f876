"""Finds a page's list of stories by itself.

Links that sit alike in the page form a group. The group that reads most like headlines is the list,
and other lists of equal standing join it, as do headlines whose addresses have the same shape.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from statistics import median
from typing import NamedTuple

from gateway.common import urls
from gateway.feeds.xml import Element
from gateway.pages import links
from gateway.pages.documents import Document
from gateway.pages.links import Link, is_heading, lineage

_FURNITURE = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|footer|foot|sidebar|breadcrumbs?|pagination|pager|share|social|tags?"
    r"|tagcloud|byline|author|cookies?|banner|masthead|blogroll|ads?|sponsors?|promo|contentinfo|complementary)(?:$|[\s_-])",
    re.IGNORECASE,
)
_PAGING = re.compile(
    r"\W*(?:(?:more|older|newer|next|prev|previous|all|view all|see all|back to)"
    r"(?:(?: \w+)? (?:stories|posts?|news|articles|entries|items|pages?|releases|results|top|home|list))?"
    r"|archives?|home|top"
    r"|about(?: us)?|contact(?: us)?|log ?in|privacy(?: policy)?|更多.{0,4}|[上下]一页|首页|\d{1,3}|[«»‹›<>]+)\W*",
    re.IGNORECASE,
)
_STATE_CLASS = re.compile(r"\d|^(?:odd|even|first|last|alt|active|new|featured|sticky)$")
_BLOCKS = {"ul", "ol", "dl", "table", "div"}
_SMALLEST_LIST = 3
_SHORTEST_HEADLINE = 14


class Stories(NamedTuple):
    links: list[Link]
    selector: str
    """CSS that picks the main list, or empty if the page has none."""


def find(page: Document) -> Stories:
    everything = links.of_elements(page.root.iter(*links.LINK_TAGS), page)
    whole = {link.url for link in everything}
    # "3 comments" points into a story that is listed already.
    everything = [link for link in everything if "#" not in link.url or link.url.partition("#")[0] not in whole]
    candidates = _outside_furniture(page, everything, use_names=True)
    if not any(map(_reads_like_headlines, _lists(candidates).values())):  # a name may have misled us
        wider = _outside_furniture(page, everything, use_names=False)
        candidates = wider if not candidates or any(map(_reads_like_headlines, _lists(wider).values())) else candidates
    texts, lists = {link.url: link.text for link in links.merged(candidates)}, _lists(candidates)
    place = max(lists, key=lambda each: _score(lists[each], texts), default="")
    best = lists.get(place, [])
    main = {link.url for link in best}
    if len(main) < _SMALLEST_LIST and len(texts) <= 2 * _SMALLEST_LIST and not any(map(is_heading, best)):
        return Stories(links.merged(link for link in candidates if not _is_paging(link)), "")
    shapes = {shape for shape, count in Counter(map(_shape, main)).items() if 2 * count >= len(main)}
    usual_length = median(_length(texts.get(url, "")) for url in main) if main else 0
    main |= {link.url for group in _peers(best, lists.values(), candidates, usual_length) for link in group}

    def belongs(link: Link) -> bool:
        if link.element is not None and link.element.tag != "a":
            return urls.host(link.url) == urls.host(page.url)
        is_alike = _shape(link.url) in shapes and not _is_in_a_sentence(link)
        is_headline = is_alike and (
            is_heading(link) or "#" in _shape(link.url) or 2 * _length(link.text) >= max(usual_length, 30)
        )
        return (link.url in main or is_headline) and not (_is_paging(link) and not (link.url in main and is_alike))

    return Stories(links.merged(link for link in candidates if belongs(link)), place)


def _lists(candidates: list[Link]) -> dict[str, list[Link]]:
    groups: dict[str, list[Link]] = defaultdict(list)
    for link in candidates:
        groups[_place(link.element)].append(link)
    return {place: _without_menus(group) for place, group in groups.items() if len({link.url for link in group}) >= 2}


def _reads_like_headlines(group: list[Link]) -> bool:
    standing = [link for link in group if not _is_in_a_sentence(link)]
    return len({link.url for link in standing}) >= _SMALLEST_LIST and (
        all(map(is_heading, standing)) or median(_length(link.text) for link in standing) >= _SHORTEST_HEADLINE
    )


def _peers(best: list[Link], lists: Iterable[list[Link]], order: list[Link], length: float) -> Iterator[list[Link]]:
    """Yields the lists that rank with the best, as on a portal. Links among the best's own are bylines or the like."""
    position = {link.element: at for at, link in enumerate(order)}
    for group in lists:
        if (
            _reads_like_headlines(group)
            and not position[best[0].element] <= position[group[0].element] <= position[best[-1].element]
            and median(_length(link.text) for link in group) >= 0.6 * length
            and (is_heading(group[0]) or not is_heading(best[0]))
            and urls.host(group[0].url) == urls.host(best[0].url)
        ):
            yield group


def _outside_furniture(page: Document, found: Iterable[Link], *, use_names: bool) -> list[Link]:
    around_main = {each for main in page.root.iter("main") for each in lineage(main)}
    headers = [each for each in page.root.iter("header") if not _is_in_content(each)]
    site_headers = set(headers if len(headers) < _SMALLEST_LIST else headers[:1])  # or else each post has one

    @cache
    def is_furniture(element: Element) -> bool:
        if element.tag in ("nav", "footer", "aside"):
            return True
        if element in site_headers:
            return len(headers) < _SMALLEST_LIST or _place(element) != _place(headers[1])
        names = " ".join(element.get(name, "") for name in ("id", "class", "role"))
        # A post's own classes name its tags and author, and a wrapper's name the layout.
        is_content = (
            element in around_main
            or element.tag in ("html", "body", "article")
            or re.search(r"\b(?:post|hentry|(?:has|with|no)-\w+)(?:\s|$)", names)
        )
        return use_names and not is_content and bool(_FURNITURE.search(names))

    return [link for link in found if not any(map(is_furniture, lineage(link.element)))]


def _without_menus(group: list[Link]) -> list[Link]:
    """Drops the links of unnamed menus, which sit like lists of stories but hold a word or two for each link."""
    blocks: dict[Element | None, list[Link]] = defaultdict(list)
    for link in group:
        blocks[next((each for each in lineage(link.element) if each.tag in _BLOCKS), None)].append(link)
    lengths = {block: median(_length(link.text) for link in members) for block, members in blocks.items()}
    shortest = min(max(lengths.values()) / 2, _SHORTEST_HEADLINE)
    menus = {
        block for block, members in blocks.items() if len(members) >= _SMALLEST_LIST and 0 < lengths[block] < shortest
    }
    # Short titles are still stories if their addresses are dated or numbered like the rest.
    shapes = {_shape(link.url) for block, members in blocks.items() if block not in menus for link in members}
    telling = {shape for shape in shapes if re.search("/0|#", shape)}
    in_menus = {link.element for block in menus for link in blocks[block]}
    return [link for link in group if link.element not in in_menus or _shape(link.url) in telling]


def _is_in_content(element: Element) -> bool:
    return next(element.iterancestors("article", "main", "li", "section"), None) is not None


def _place(element: Element | None) -> str:
    """Returns the element's place in the page as a CSS selector."""
    steps = []
    for each in lineage(element)[:5]:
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
        * (2.5 if is_heading(link) else 0.2 if _is_in_a_sentence(link) else 1)
        for link in distinct
    )
    return float(sum(weights))


def _length(text: str) -> int:
    return len(text) + 2 * sum(sign >= "\u2e80" for sign in text)  # one Chinese character says more than a letter


def _is_in_a_sentence(link: Link) -> bool:
    parent = None if link.element is None else link.element.getparent()
    return parent is not None and parent.tag == "p" and len(parent.text or "") > 20 and bool(link.text)


def _is_paging(link: Link) -> bool:
    shown = " ".join("".join(link.element.itertext()).split()) if link.element is not None else ""
    return bool(_PAGING.fullmatch(shown[:100]))


def _shape(url: str) -> str:
    """Returns the address without what differs from story to story."""
    address, _, query = urls.link_key(url).partition("#")[0].partition("?")
    site, *folders, last = [*address.split("/"), ""] if "/" not in address else address.split("/")
    kind = "#" if re.fullmatch(r"\D{0,12}\d+(?:\.\w+)?", last) else "*"
    keys = sorted(pair.partition("=")[0] + "#" * pair[-1:].isdigit() for pair in query.split("&"))
    return "/".join([site, *(re.sub(r"\d+", "0", each) for each in folders), last if query else kind, *keys])

"""Selectors, which pick a page's stories in place of the story finder.

One is CSS or XPath for links, or for elements around them. It may instead name rows, and then their parts:
`row: .card; title: h3; date: time; except: .sponsored`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from os.path import commonprefix

from lxml import etree

from gateway.common import markup, urls
from gateway.common.errors import UserError
from gateway.feeds.xml import Element
from gateway.pages import documents, links, rows, sections
from gateway.pages.documents import Document
from gateway.pages.links import LINK_TAGS, Link, lineage, words

PARTS = ("row", "title", "link", "date", "summary", "picture", "except")
# A colon with no space after it starts a pseudo-class, as in link:first-child.
_PART = re.compile(rf"(?:^|;)\s*({'|'.join(PARTS)})\s*(?::\s|=)", re.IGNORECASE)
_STATE_CLASS = re.compile(r"\d|^(?:odd|even|first|last|alt|active|new|featured|sticky)$")
_LONGEST = 1000


def parse(selector: str) -> dict[str, str]:
    """Returns the XPath of each part that is named, with that of a plain selector under "". Raises UserError."""
    first, *rest = _PART.split(selector)
    named = [("", first)] * bool(first.strip()) + list(zip(map(str.lower, rest[::2]), rest[1::2], strict=True))
    parts = {name: documents.selector_path(re.sub(r"^\.(?=//)", "", text.strip().rstrip(";"))) for name, text in named}
    if len(parts) < len(named) or ("" in parts) == ("row" in parts):
        raise UserError(
            f"Write the selector like 'row: .card; title: h3', with each of {', '.join(PARTS)} at most once."
        )
    return parts


def apply(page: Document, selector: str) -> list[Link]:
    picked = {name: _elements(page, path) for name, path in parse(selector).items()}
    left_out = set(picked.pop("except", ()))

    def is_wanted(element: Element | None) -> bool:
        return left_out.isdisjoint(lineage(element))

    if "" in picked and len(picked) == 1:
        elements = list(filter(is_wanted, picked[""]))
        around = (each for element in elements for each in list(element.iter(*LINK_TAGS)) or element.iterancestors("a"))
        found = rows.titled(links.of_elements(filter(is_wanted, around), page)) or sections.of_elements(elements, page)
    else:
        chosen = list(filter(is_wanted, picked.pop("row" if "row" in picked else "")))
        parts: dict[Element, dict[str, Element]] = {each: {} for each in chosen}
        for name, elements in picked.items():
            for element in filter(is_wanted, elements):
                if (row := next((each for each in lineage(element) if each in parts), None)) is not None:
                    parts[row].setdefault(name, element)
        found = [link for row in chosen for link in _of_row(row, parts[row], page, has_own_link="link" in picked)]
    return [each if each.key else rows.described(each, page.base) for each in links.merged(found)]


def suggest(page: Document, found: Sequence[Link]) -> str:
    """Returns a selector that gives exactly these stories, or an empty string if no simple one does."""
    wanted = {each.key or urls.link_key(each.url): each.text for each in found}
    for candidate in dict.fromkeys(_candidates(found)):
        if (
            len(candidate) <= _LONGEST
            and {each.key or urls.link_key(each.url): each.text for each in apply(page, candidate)} == wanted
        ):
            return candidate
    return ""


def place(element: Element | None, depth: int = 5) -> str:
    """Returns the element's place in the page as a CSS selector."""
    steps = []
    for each in lineage(element)[:depth]:
        names = (name for name in each.get("class", "").split() if re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII))
        stable = next((f".{name}" for name in names if not _STATE_CLASS.search(name)), "")
        step = (str(each.tag) if re.fullmatch(r"[a-z][a-z0-9-]*", str(each.tag)) else "*") + stable * (
            each.tag not in ("body", "html")
        )
        if each.tag == "td":  # a column holds one kind of thing
            step += f":nth-of-type({1 + sum(1 for _ in islice(each.itersiblings('td', preceding=True), 50))})"
        steps.append(step)
    return " > ".join(reversed(steps))


def _candidates(found: Sequence[Link]) -> Iterator[str]:
    elements = [each.element for each in found if each.element is not None]
    for depth in (2, 3, 5, 8):
        places: dict[str, list[str]] = {}
        for element in elements:
            places.setdefault(place(element, depth), []).append(element.get("href", ""))
        if found and found[0].key:
            yield f"row: {', '.join(places)}"
            continue
        yield ", ".join(places)
        starts = {name: _common_start(hrefs) for name, hrefs in places.items()}
        yield ", ".join(name + f'[href^="{start}"]' * bool(start) for name, start in starts.items())


def _common_start(addresses: list[str]) -> str:
    """Returns the folders that the addresses share, up to any with a number in it, which later ones may lack."""
    shared = commonprefix(addresses)  # noqa: RUF071 (they are not paths)
    return re.sub(r"[^/?=]*$", "", re.split(r"""["'\\\d\s]""", shared)[0])


def _elements(page: Document, path: str) -> list[Element]:
    return [element for node in documents.select(page.root, path) if (element := links.element_of(node)) is not None]


def _of_row(row: Element, parts: dict[str, Element], page: Document, *, has_own_link: bool) -> list[Link]:
    """Returns the row's one story. Its link is the named one, else the title's, else the most like a title."""
    holder = parts.get("link", None if has_own_link else parts.get("title"))
    near = [] if holder is None else [*holder.iter(*LINK_TAGS), *holder.iterancestors("a")]
    others = [] if has_own_link or row.tag in links.HEADINGS else [*row.iter(*LINK_TAGS), *row.iterancestors("a")]
    standing = [each for each in links.of_elements(others, page) if not links.is_in_a_sentence(each)]
    best = sorted(
        standing, key=lambda each: (not links.is_heading(each), -len(each.text) if len(each.text) > 20 else 0)
    )
    if chosen := links.of_elements(near, page)[:1] or best[:1]:
        link = chosen[0]._replace(row=(row,))
        link = link._replace(text=link.text or rows.title_beside(link))
    elif not (link := next(iter(sections.of_elements([row], page)), Link("", ""))).url:
        return []
    date, summary = parts.get("date"), parts.get("summary")
    images = [] if (picture := parts.get("picture")) is None else picture.iter("img")
    return [
        link._replace(
            text=words(parts["title"]) if "title" in parts else link.text,
            date=link.date if date is None else rows.date_in([date]) or markup.one_line(words(date)),
            summary=link.summary
            if summary is None
            else etree.tostring(summary, encoding="unicode", method="html", with_tail=False),
            picture=next(filter(None, (rows.picture_of(each, page.base) for each in images)), ""),
        )
    ]

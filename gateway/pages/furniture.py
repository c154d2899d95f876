"""Says how likely a link is to be content, by the menus, footers and the like around it."""

import re
from functools import cache

from gateway.feeds.xml import Element
from gateway.pages.links import lineage

_NAMES = (
    "nav|navbar|navigation|menu|footer|foot|sidebar|breadcrumbs?|pagination|pager|share|social|tags?|tagcloud|byline|author"
    "|cookies?|banner|masthead|blogroll|sponsors?|promo|contentinfo|complementary|widget|popular|trending|related|carousel"
)
_ADVERT = r"(?:^|\s)(?:[a-z]+[_-])?ads?(?:$|\s)|(?:^|\s)ads?[_-]"  # in a longer name, it may only be where one can go
_FURNITURE = re.compile(
    rf"(?:^|[\s_-])(?:{_NAMES})(?:$|[\s_-])|{_ADVERT}|footer|sidenav|navlist|submenu|dropdown", re.IGNORECASE
)
# These name a state or a layout, or a post's own tags and author.
_NOT_A_NAME = re.compile(r"(?:^|(?<=\s))(?:has|with|no|hide|show|is|tag|category|author)[-_]\S+")
NAMED, TAGGED = 0.2, 0.03
_OUTSIDE_MAIN = 0.3


class Weights:
    def __init__(self, root: Element) -> None:
        mains = root.xpath("//main|//*[@role='main']")
        self._main = mains[0] if len(mains) == 1 and len(mains[0].findall(".//a")) > 2 else None
        self._around_main = {each for main in mains for each in lineage(main)}
        headers = [
            each
            for each in root.iter("header")
            if next(each.iterancestors("article", "main", "li", "section"), None) is None
        ]
        is_per_post = (
            len(headers) > 2
            and headers[0].get("class") == headers[1].get("class")
            and len(lineage(headers[0])) == len(lineage(headers[1]))
        )
        self._site_headers = set(headers if len(headers) < 3 else [] if is_per_post else headers[:1])
        self._links = len(root.findall(".//a"))
        self._own = cache(self._of_one)

    def of(self, element: Element | None) -> float:
        """Returns 1 for content, and less the more the element looks like furniture."""
        above = lineage(element)
        weight = min(map(self._own, above), default=1)
        return weight * _OUTSIDE_MAIN if self._main is not None and self._main not in above else weight

    def _of_one(self, element: Element) -> float:
        if element in self._around_main or element.tag in ("html", "body", "article"):
            return 1
        if element.tag in ("nav", "footer") or element in self._site_headers:
            return TAGGED
        names = " ".join(element.get(name, "") for name in ("id", "class", "role"))
        is_named = _FURNITURE.search(_NOT_A_NAME.sub("", names)) and not re.search(r"\b(?:post|hentry)(?:\s|$)", names)
        if is_named and 2 * len(element.findall(".//a")) > self._links:
            return 1  # it wraps the page, and is named after its layout
        return NAMED / 2 if element.tag == "aside" else NAMED if is_named else 1

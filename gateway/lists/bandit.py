"""RSS Bandit's `feeds.xml`. Its intervals are in milliseconds, and its categories nest with a backslash."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib import resources

from lxml import etree

from gateway.common import categories, durations
from gateway.common.errors import UserError
from gateway.common.markup import one_line
from gateway.common.model import FeedSpec, ImportedState, Subscription
from gateway.feeds import mending, xml
from gateway.lists.contents import Contents

NAMESPACE = "http://www.25hoursaday.com/2003/RSSBandit/feeds/"
_LARGEST_INTERVAL = 2**31 - 1


def schema() -> etree.XMLSchema:
    return etree.XMLSchema(etree.fromstring(resources.files(__package__).joinpath("bandit.xsd").read_bytes()))


def read(text: str) -> Contents:
    root, contents = _parse(text), Contents()
    declared = [_category(each.text) for each in root.iterfind("{*}categories/{*}category")]
    contents.categories = list(filter(None, declared))
    if root.get("proxy-server"):
        proxy = ":".join(filter(None, (root.get("proxy-server"), root.get("proxy-port"))))
        contents.note(f"The proxy {proxy}", "it was not applied. To use it, set fetch.proxy")
    for feed in root.iterfind("{*}feed"):
        title, category = one_line(feed.findtext("{*}title") or ""), _category(feed.get("category"))
        name = title or "A feed"
        if category and category not in declared:
            declared.append(category)
            contents.note(f"The category {category}", "it is not declared in the list, and was created")
        every = _interval(contents, name, feed.findtext("{*}refresh-rate") or root.get("refresh-rate") or "")
        read_stories, deleted = (_stories(feed, tag) for tag in ("stories-recently-viewed", "deleted-stories"))
        imported = ImportedState(deleted, read_stories) if read_stories or deleted else None
        contents.add(FeedSpec(feed.findtext("{*}link") or "", title, category, every=every, imported=imported), name)
    checker = schema()
    if str(root.tag).startswith(f"{{{NAMESPACE}}}") and not checker.validate(root):
        lines = sorted({error.line for error in checker.error_log if "keyref" not in error.message})
        if lines:
            contents.note("The list", f"it breaks its schema at line {lines[0]}, and was read all the same")
    return contents


def write(feeds: Iterable[tuple[Subscription, Sequence[str]]], default_interval: int) -> bytes:
    """Writes the list, from each subscription with the links of its read items."""
    root = etree.Element(f"{{{NAMESPACE}}}feeds", {"refresh-rate": _milliseconds(default_interval)}, {None: NAMESPACE})

    def child(parent: xml.Element, name: str, text: str | None = None) -> xml.Element:
        element = etree.SubElement(parent, f"{{{NAMESPACE}}}{name}")
        element.text = text and one_line(text)
        return element

    used: dict[str, None] = {}
    for subscription, read_links in feeds:
        feed, source = child(root, "feed"), subscription.source
        if category := subscription.category.replace("/", "\\"):
            feed.set("category", category)
            used[category] = None
        retrieved = source.succeeded_at and datetime.fromtimestamp(source.succeeded_at, UTC).isoformat(
            timespec="seconds"
        )
        every = subscription.every and _milliseconds(subscription.every)
        facts = {
            "title": subscription.whole_title,
            "link": subscription.url,
            "refresh-rate": every,
            "last-retrieved": retrieved,
        }
        for name, value in {**facts, "etag": source.validators.etag}.items():
            if value:
                child(feed, name, str(value))
        stories = child(feed, "stories-recently-viewed") if read_links else feed
        for link in read_links:
            child(stories, "story", link)
    declarations = child(root, "categories") if used else root
    for category in used:
        child(declarations, "category", category)
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _parse(text: str) -> xml.Element:
    start = re.search(r"<(?:\w+:)?feeds\s", text)
    lines_before = "\n" * text.count("\n", 0, start.start() if start else 0)
    text = text[start.start() if start else 0 :]
    try:
        return xml.strictly(lines_before + text)
    except etree.XMLSyntaxError as error:
        try:
            mended, cut_off = mending.mend(text)
            if not cut_off:
                return xml.strictly(mended)
        except etree.XMLSyntaxError:
            pass
        raise UserError(f"its XML is broken at line {error.lineno}.") from None


def _category(text: str | None) -> str:
    return categories.clean((text or "").replace("\\", "/"))


def _stories(feed: xml.Element, tag: str) -> frozenset[str]:
    return frozenset(filter(None, ((each.text or "").strip() for each in feed.iterfind(f"{{*}}{tag}/{{*}}story"))))


def _interval(contents: Contents, name: str, milliseconds: str) -> int | None:
    if not re.fullmatch(r"[1-9]\d{0,11}", milliseconds.strip()):
        return None
    seconds = min(max(int(milliseconds) // 1000, durations.SHORTEST_INTERVAL), durations.LONGEST_INTERVAL)
    if seconds * 1000 > int(milliseconds):
        contents.note(name, f"its interval was raised to {durations.spell(seconds)}")
    return seconds


def _milliseconds(seconds: int) -> str:
    return str(min(seconds * 1000, _LARGEST_INTERVAL))

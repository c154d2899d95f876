"""Plays a user of the rule editor who knows which stories a real page has."""

from gateway.common import urls
from gateway.common.errors import UserError
from gateway.pages import links, picking, selectors
from tests.support import listings

MOST_CLICKS = 5


def headline(page, expected, number):
    """The innermost element near a story's link that shows its title, or else the link."""
    wanted, title = urls.link_key(expected["links"][number]), listings.letters(expected["titles"][number] or "")
    anchors = [
        each.element for each in links.of_elements(page.root.iter("a"), page) if urls.link_key(each.url) == wanted
    ]
    for height in range(5 if title else 0):
        for box in (lineage[height] for lineage in map(links.lineage, anchors) if len(lineage) > height + 2):
            if shown := [each for each in box.iter() if listings.letters(links.words(each)) == title]:
                return shown[-1]
    return next((each for each in anchors if links.words(each)), anchors[0] if anchors else None)


def clicks(page, expected):
    """Yields the part and the element of each click, and the selector after it, until the stories are right."""
    selector, keys = "", list(map(urls.link_key, expected["links"]))
    allowed, tried = {*keys, *map(urls.link_key, expected.get("optional", ()))}, set()
    for _ in range(MOST_CLICKS):
        found = selectors.apply(page, selector) if selector else []
        precision, recall, titles = listings.score(found, expected)
        if min(precision, recall, titles) >= 0.8:
            return
        ours = {urls.link_key(each.url) for each in found}
        if found and not ours & set(keys):
            first = links.of_elements(page.root.iter("a"), page)
            choices = [("link", each.element) for each in first if urls.link_key(each.url) == keys[0]]
        elif recall < 0.8:
            choices = (("row", headline(page, expected, at)) for at, key in enumerate(keys) if key not in ours)
        elif precision < 0.8:
            choices = [("except", each.element) for each in found if urls.link_key(each.url) not in allowed]
        else:
            choices = (("title", headline(page, expected, at)) for at, key in enumerate(keys) if key in ours)
        part, element = next((each for each in choices if each[1] is not None and each not in tried), (None, None))
        if part is None:
            return
        tried.add((part, element))
        try:
            selector = picking.pick(page, selector, part, element)
        except UserError:
            continue
        yield part, element, selector


def result(page, expected):
    """Returns the number of clicks, whether the stories are then right, and the selector."""
    selector = made[-1][2] if (made := list(clicks(page, expected))) else ""
    return len(made), bool(made) and min(listings.score(selectors.apply(page, selector), expected)) >= 0.8, selector

"""Compares the full text of real pages with what Firefox's reader view keeps of them."""

import re
from collections import Counter

import lxml.html

from gateway.compose import cleaning
from gateway.pages import documents, fulltext
from tests.support.environment import SHARED

KINDS = {
    "pictures": "//img|//math",  # a formula's picture becomes MathML
    "headings": "//h1|//h2|//h3|//h4|//h5|//h6",
    "list items": "//li",
    "code blocks": "//pre",
}


def _measured(html):
    root = lxml.html.fromstring(f"<div>{html}</div>")
    counts = {kind: len(root.xpath(path)) for kind, path in KINDS.items()}
    for formula in root.xpath("//math|//*[@class='linear']"):
        formula.drop_tree()
    return counts, Counter(re.findall(r"\w+", " ".join(root.itertext()).lower()))


def scores():
    """For each page: the share kept of each kind of element that it has, and the F1 of its words."""
    found = {}
    for source in sorted((SHARED / "articles").glob("*.source.html")):
        page = documents.read(source.read_bytes(), "https://site.example/a/post")
        ours, our_words = _measured(cleaning.clean(fulltext.extract(page.text, page.url, page.title), page.url))
        # Through the same cleaner, which unwraps layout tables and removes counting pixels.
        theirs, their_words = _measured(
            cleaning.clean(source.with_name(source.name.replace("source", "expected")).read_text(), page.url)
        )
        shares = {kind: min(ours[kind] / count, 1) for kind, count in theirs.items() if count}
        found[source.name] = shares | {
            "text": 2 * (our_words & their_words).total() / (our_words.total() + their_words.total())
        }
    return found


def means(by_page):
    return {
        kind: sum(values := [each[kind] for each in by_page.values() if kind in each]) / len(values)
        for kind in (*KINDS, "text")
    }

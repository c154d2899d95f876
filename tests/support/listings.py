"""Scores the story finder on real listing pages, which are kept outside the project."""

import json
import re

from gateway.common import urls
from gateway.pages import documents, stories
from tests.support.environment import SHARED


def pages(only=None):
    for name, expected in json.loads((SHARED / "pages" / "expected.json").read_text(encoding="utf-8")).items():
        if only not in (None, name):
            continue
        body = (SHARED / "pages" / name).read_bytes()
        yield name, documents.read(body, expected["url"], f"text/html; charset={expected['charset']}"), expected


def letters(text):
    return re.sub(r"\W", "", text.lower())


def score(found, expected):
    """Returns the precision and recall of the links, and the share of their titles that are the story's own."""
    titles = {
        urls.link_key(url): letters(title or "")
        for url, title in zip(expected["links"], expected["titles"], strict=True)
    }
    optional = set(map(urls.link_key, expected.get("optional", ()))) - titles.keys()
    ours = {key: letters(each.text) for each in found if (key := urls.link_key(each.url)) not in optional}
    hits = ours.keys() & titles.keys()
    own = [
        key
        for key in hits
        if ours[key]
        and (
            titles[key] == ours[key]
            or (titles[key] in ours[key] and len(ours[key]) <= 1.5 * len(titles[key]))
            or not titles[key]
        )
    ]
    return len(hits) / (len(ours) or 1), len(hits) / len(titles), len(own) / (len(hits) or 1)


def wrong_pages():
    scores = {name: score(stories.find(page).links, expected) for name, page, expected in pages()}
    return {name: each for name, each in scores.items() if min(each) < 0.8}

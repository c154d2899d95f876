"""newsboat's `urls`, of which a plain list of addresses is the simplest case."""

import re
from collections.abc import Mapping

from gateway import categories
from gateway.lists.contents import Contents
from gateway.model import Heritage, Listing

_WORD = re.compile(r'"((?:[^"\\]|\\.)*+)"?|(\S+)')
_NOT_FEEDS = {"query": "it is a saved search", "exec": "it runs a command", "filter": "it runs a command"}


def read(text: str, histories: Mapping[str, Heritage]) -> Contents:
    contents = Contents()
    for number, line in enumerate(text.split("\n"), 1):
        words = [
            re.sub(r"\\(.)", r"\1", quoted) or bare for quoted, bare in _WORD.findall(re.sub(r"^\s*[-*] ", "", line))
        ]
        words = words[: next((at for at, word in enumerate(words) if word.startswith("#")), len(words))]
        if not words:
            continue
        address, *tags = words
        if reason := _NOT_FEEDS.get(address.partition(":")[0]):
            contents.skip(f"Line {number}", reason)
            continue
        title = next((tag[1:] for tag in tags if tag.startswith("~")), "")
        category = next((tag for tag in tags if not tag.startswith(("~", "!"))), "")
        feed = Listing(address.rstrip(",;"), title, categories.clean(category), heritage=histories.get(address))
        contents.add(feed, f"Line {number}")
    return contents

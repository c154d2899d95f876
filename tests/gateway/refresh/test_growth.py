"""Costs that must not grow with a feed's history, or with other hosts' silence."""

import socket
from contextlib import ExitStack

import pytest

from gateway.state import items
from tests.support.environment import eventually
from tests.support.site import opml, post, rss


def test_silent_hosts_do_not_use_up_the_slots(feedpost, site):
    feedpost.configure(fetch__at_once=2, fetch__timeout="10m")
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((f"127.0.2.{n}", 0))) for n in range(1, 6)]
        silent = ["http://{}:{}/".format(*each.getsockname()) for each in servers]
        feedpost.import_list(opml(dict.fromkeys([*silent, site.put("/feed", rss(1))], "")))
        feedpost.sql("UPDATE sources SET due_at = 1 WHERE host NOT LIKE '127.0.2.%'")
        with feedpost.serving():
            eventually(lambda: "Post 1" in feedpost.subjects())


@pytest.mark.parametrize(("address", "forms"), [("a.mp3?token={}", 2), ("{}/a.mp3", 3)])
def test_rotating_tokens_repeat_nothing_and_do_not_fill_the_database(feedpost, site, address, forms):
    def publish(token):
        file = f'<enclosure url="https://cdn.example/{address.format(token)}" type="audio/mpeg"/>'
        return site.put("/feed", rss(post(1, extra=file)))

    feedpost("add", publish("first"))
    [path] = feedpost.files()
    for token in ("b", "c", "d", "e", "b", "first"):
        publish(token)
        feedpost("fetch", "--all")
    assert feedpost.files() == [path] and feedpost.sql("SELECT count(*) FROM sightings") == [(forms,)]


def test_the_latest_items_are_found_under_a_key_that_a_long_history_shares(feedpost, site, monkeypatch):
    def publish(numbers, guid):
        posts = (post(n, title=None, date=None, guid=f"{guid}{n}", link="https://x.example/") for n in numbers)
        return site.put("/feed", rss(*posts))

    monkeypatch.setattr(items, "_LATEST_ROWS", 5)
    feedpost("add", publish(range(40), "a"))
    publish(range(5), "b")
    feedpost("fetch", "--all")
    assert len(feedpost.files()) == 40

"""Costs that must not grow with a feed's history, or with other hosts' silence."""

import socket
import time
from contextlib import ExitStack

import pytest

from gateway.state import items
from gateway.web import client, routing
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


@pytest.mark.parametrize("undated", [{"date": None}, {}])
def test_links_that_rotate_among_a_few_values_repeat_nothing(feedpost, site, undated):
    def publish(node, count):
        posts = (post(n, guid=None, link=f"https://x.example/?id={n}&node={node}", **undated) for n in range(count))
        return site.put("/feed", rss(*posts))

    feedpost("add", publish("A", 5))
    for node, count in zip("BCDC", (5, 6, 6, 6), strict=True):
        publish(node, count)
        feedpost("fetch", "--all")
    assert len(feedpost.files()) == 6


def test_feeds_that_wait_for_a_dead_name_server_have_not_timed_out(feedpost, monkeypatch):
    def look_up(host, *rest, real=socket.getaddrinfo, **named):
        if not str(host).endswith(".example"):
            return real(host, *rest, **named)
        time.sleep(0.3)
        raise socket.gaierror(socket.EAI_AGAIN, "no answer")

    feedpost.configure(fetch__timeout="2s")
    feedpost.import_list(opml({f"http://h{n}.example/": "" for n in range(10)}))
    with monkeypatch.context() as patch:
        for module in (client, routing):
            patch.setattr(module, "LOOKUP_THREADS", 1)
        patch.setattr(socket, "getaddrinfo", look_up)
        feedpost("fetch", code=None)
    assert feedpost.sql("SELECT count(*), max(failures) FROM sources WHERE error LIKE '%cannot be found%'") == [(10, 0)]


def test_the_latest_items_are_found_under_a_key_that_a_long_history_shares(feedpost, site, monkeypatch):
    def publish(numbers, guid):
        posts = (post(n, title=None, date=None, guid=f"{guid}{n}", link="https://x.example/") for n in numbers)
        return site.put("/feed", rss(*posts))

    monkeypatch.setattr(items, "_LATEST_ROWS", 5)
    feedpost("add", publish(range(40), "a"))
    publish(range(5), "b")
    feedpost("fetch", "--all")
    assert len(feedpost.files()) == 40

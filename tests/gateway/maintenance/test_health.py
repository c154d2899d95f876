"""Feed health as mail."""

import re
from contextlib import ExitStack

import pytest

from gateway.common.durations import DAY, HOUR
from tests.support.environment import eventually
from tests.support.mail_server import mail_server, send_by
from tests.support.program import text_of
from tests.support.site import opml, rss


def poll(feedpost, times, every):
    for _ in range(times):
        feedpost.let_time_pass(every)
        feedpost("fetch", "--all", code=None)


@pytest.fixture
def url(feedpost, site):
    feedpost("add", site.put("/feed", rss(1)))
    return site.origin + "/feed"


def test_a_passing_failure_says_nothing(feedpost, site, url):
    site.put("/feed", status=503)
    poll(feedpost, 4, HOUR)
    site.put("/feed", rss(1))
    poll(feedpost, 1, HOUR)
    assert feedpost.subjects("") == []


def test_a_lasting_failure_gets_one_notice_and_recovery_one_more(feedpost, site, url):
    site.put("/feed", status=404)
    poll(feedpost, 10, DAY)
    [notice] = feedpost.messages("")
    assert all(words in text_of(notice) for words in (url, "404 Not Found", "'unsubscribe'"))
    site.put("/feed", rss(1))
    poll(feedpost, 2, DAY)
    assert feedpost.subjects("") == ["Blog is back", "Blog is failing"]


def test_an_imported_feed_that_fails_is_reported_at_once_and_an_added_one_only_by_add(feedpost, site):
    feedpost("add", site.put("/added", status=503), code=3)
    feedpost.import_list(opml({site.put("/imported", "<html>"): "", "https://offline.invalid/": ""}))
    poll(feedpost, 1, HOUR)
    assert ["/imported" in text_of(each) for each in feedpost.messages("")] == [True]


def test_a_long_silence(feedpost, site, url):
    feedpost.sql(f"UPDATE subscriptions SET news_at = news_at - {200 * DAY}")
    poll(feedpost, 2, HOUR)
    site.put("/feed", rss(1, 2))
    poll(feedpost, 2, HOUR)
    assert feedpost.subjects("") == ["Blog has gone quiet", "Blog is back"]


def test_a_gone_feed_offers_its_successor_and_a_reply_accepts(feedpost, site, url):
    site.put("/feed", status=410)
    new = site.put("/new", rss(1, 2))
    site.put("/", '<html><link rel="alternate" type="application/rss+xml" href="/new">')
    poll(feedpost, 2, HOUR)
    [notice] = feedpost.messages("")
    assert new in text_of(notice) and feedpost.feed()["url"] == url
    with feedpost.serving():
        assert "1 new item" in text_of(feedpost.ask(body="Use it", reply_to=notice))
    assert feedpost.feed()["url"] == new and feedpost.subjects() == ["Post 1", "Post 2"]


@pytest.mark.parametrize("paths", [["/feed"], ["/feed", "/other"]], ids=["one", "several"])
def test_a_notice_that_is_sent_gives_a_command_that_can_be_run(feedpost, site, paths):
    with mail_server() as server:
        send_by(feedpost, f"smtp://127.0.0.1:{server.port}")
        for number, path in enumerate(paths):
            feedpost("add", site.put(path, rss(number)))
            site.put(path, status=410)
        new = site.put("/new", rss(0, 1, 2))
        site.put("/", '<html><link rel="alternate" type="application/rss+xml" href="/new">')
        poll(feedpost, 2, HOUR)
        advice = text_of(server.messages()[-1])
        assert "Run feedpost with" in advice and "eply" not in advice
        feedpost(*re.search(r"'(use-it\s+[a-z0-9-]+)'", advice)[1].split())
    assert new in [each["url"] for each in feedpost.json("list")]


def test_a_successor_on_another_private_server_is_not_even_tried(feedpost, site, other_site, url):
    site.put("/feed", status=410)
    site.put("/", f'<html><link rel="alternate" type="application/rss+xml" href="{other_site.put("/new", rss(2))}">')
    poll(feedpost, 1, HOUR)
    assert other_site.requests == [] and "use it" not in text_of(feedpost.messages("")[0])


@pytest.mark.databases
def test_an_outage_is_one_notice_and_its_end_another(feedpost, site):
    urls = [site.put(f"/{n}", rss(n, title=f"Blog {n}")) for n in range(6)]
    feedpost.import_list(opml(dict.fromkeys(urls, "")))
    feedpost("fetch")
    feedpost("set", "Blog 0", "every=5m")
    feedpost("set", "Blog 1", "every=12h")
    pages, site.pages = site.pages, {path: (503, {}, b"") for path in site.pages}
    for hours in (13, 1, 1, 1, 3, 3, 6, 12, 12, 24):
        feedpost.let_time_pass(3600 * hours)
        feedpost("fetch", code=None)
    [notice] = feedpost.messages("")
    assert notice["Subject"] == "6 feeds are failing" and all(f"Blog {n} " in text_of(notice) for n in range(6))
    site.pages = pages
    feedpost.let_time_pass(3600)
    feedpost("refresh", "Blog 3")
    with feedpost.serving():
        eventually(lambda: len(feedpost.files("")) == 3)
    assert feedpost.subjects("") == ["6 feeds are back", "6 feeds are failing", "Welcome to feedpost"]


def test_a_connection_that_breaks_in_the_machines_sleep_is_no_failure(feedpost, site):
    with ExitStack() as asleep:
        site.pages["/feed"] = lambda _: asleep.enter_context(feedpost.clock_moved(8 * 3600))
        feedpost.import_list(opml({site.origin + "/feed": ""}))
        feedpost("fetch", code=3)
    assert (feedpost.feed()["failures"], feedpost.subjects("")) == (0, [])
    site.pages["/feed"] = lambda _: None
    feedpost("fetch", "--all", code=3)
    assert feedpost.feed()["failures"] == 1 and len(feedpost.files("")) == 1


def test_a_reply_with_an_address_mends_the_feed(feedpost, site, other_site):
    feedpost("add", site.put("/feed", rss(1)), "--category", "Tech")
    site.put("/feed", status=410)
    feedpost("fetch", "--all", code=3)
    [notice] = feedpost.messages("")
    new = other_site.put("/new", rss(1, 2))
    with feedpost.serving():
        assert "keeps its address" in text_of(feedpost.ask(body=other_site.origin + "/typo", reply_to=notice))
        feedpost.ask(body=f"Thanks\nAnn\n{new}", reply_to=notice)
        assert "new address?" in text_of(feedpost.ask(body=f"Oh well.\n\nAnn Lee\n{new}", reply_to=notice))
        assert feedpost.feed()["state"] == "gone"
        feedpost.ask(body=f"It has moved to {site.put('/between', rss(1))}.", reply_to=notice)
        assert feedpost.feed()["url"].endswith("/between")
        site.put("/between", status=500)
        feedpost("fetch", "--all", code=3)
        answer = feedpost.ask(
            body="Hi,\n\nyep",
            reply_to=feedpost.ask(body=f"It went from {site.origin}/between to {new}", reply_to=notice),
        )
        assert "Switched" in text_of(answer)
        eventually(lambda: feedpost.subjects(".Tech") == ["Post 1", "Post 2"])
    assert feedpost.feed()["url"] == new


def test_a_reply_to_a_list_mends_the_feed_that_it_names_or_that_is_on_that_site(feedpost, site, other_site):
    feedpost.import_list(opml({site.origin + "/a": "A", site.origin + "/b": "B", other_site.origin + "/c": "C"}))
    feedpost("fetch", code=3)
    [notice] = feedpost.messages("")
    with feedpost.serving():
        assert "use ADDRESS for FEED" in text_of(feedpost.ask(body=site.put("/new", rss(1)), reply_to=notice))
        assert "name one" in text_of(feedpost.ask(body="unsubscribe", reply_to=notice))
        feedpost.ask(body=f"use {site.origin}/new for {site.origin}/b", reply_to=notice)
        feedpost.ask(body=other_site.put("/new", rss(2)), reply_to=notice)
        assert "from 1 feed" in text_of(feedpost.ask(body="unsubscribe failing", reply_to=notice))
        eventually(lambda: (feedpost.subjects(".B"), feedpost.subjects(".C")) == (["Post 1"], ["Post 2"]))

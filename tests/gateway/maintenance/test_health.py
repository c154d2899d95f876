"""Feed health as mail."""

import pytest

from gateway.common.durations import DAY, HOUR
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


def test_a_successor_on_another_private_server_is_not_even_tried(feedpost, site, other_site, url):
    site.put("/feed", status=410)
    site.put("/", f'<html><link rel="alternate" type="application/rss+xml" href="{other_site.put("/new", rss(2))}">')
    poll(feedpost, 1, HOUR)
    assert other_site.requests == [] and "use it" not in text_of(feedpost.messages("")[0])

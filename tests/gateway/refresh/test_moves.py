"""Permanent redirects, stray and real, and addresses that a feed once had."""

import pytest

from gateway.common.durations import DAY
from tests.support.program import text_of
from tests.support.site import opml, rss

pytestmark = pytest.mark.databases
MODIFIED = "Wed, 01 Jan 2020 00:00:00 GMT"


def urls_of(feedpost):
    return sorted(each["url"] for each in feedpost.json("list"))


@pytest.fixture
def both(feedpost, site):
    jobs, main = site.put("/jobs", rss(1, title="Jobs")), site.put("/main", rss(11, title="Main"), etag="m")
    feedpost.import_list(opml({jobs: "Jobs", main: "Main"}))
    feedpost("fetch")
    return jobs, main


@pytest.mark.parametrize(
    ("status", "target", "saved"),
    [(301, rss(1, 2), "/new"), (308, rss(1), "/new"), (302, rss(1, 2), "/old"), (301, "<html>Parked</html>", "/old")],
)
def test_a_redirect_is_saved_when_it_is_permanent_to_a_feed_and_has_held(feedpost, site, status, target, saved):
    old = site.put("/old", rss(1))
    feedpost("add", old)
    site.put("/old", status=status, location=site.put("/new", target, etag="n"))
    feedpost.poll_daily(4)
    assert feedpost.feed()["url"] == site.origin + saved
    assert feedpost.subjects().count("Post 1") == 1
    assert "added 0" in feedpost.import_list(opml({old: ""})).out and len(urls_of(feedpost)) == 1
    feedpost.poll_daily(1)
    assert feedpost.feed()["url"] == site.origin + saved and feedpost.subjects().count("Post 1") == 1


@pytest.mark.parametrize("gaps", [[0] * 9, [0, 5 * DAY], [0, DAY, DAY]], ids=["minutes", "two polls", "two days"])
def test_it_takes_both_polls_and_days(feedpost, site, gaps):
    old = site.put("/old", status=301, location=site.put("/new", rss(1), etag="n"))
    feedpost.import_list(opml({old: ""}))
    for gap in gaps:
        feedpost.let_time_pass(gap)
        feedpost("fetch", "--all")
    assert feedpost.feed()["url"] == old and feedpost.subjects() == ["Post 1"]
    assert site.requests[-1].headers["If-None-Match"] == "n"
    assert "already follow" in feedpost("add", site.origin + "/new").out


def test_a_stray_redirect_changes_nothing(feedpost, site, both):
    def jobs(handler):  # it goes by the date alone, as many do
        return (304, {}, b"") if handler.headers["If-Modified-Since"] else (200, {}, rss(1, 2, title="Jobs").encode())

    site.put("/main", rss(11, 12, title="Main"), last_modified=MODIFIED)
    for _ in range(3):
        site.put("/jobs", status=301, location="/main")
        feedpost.poll_daily(1)
        assert sorted(each["title"] for each in feedpost.json("list")) == ["Jobs", "Main"]
        site.pages["/jobs"] = jobs
        feedpost.poll_daily(1)
    assert urls_of(feedpost) == sorted(both) and feedpost.subjects("") == []
    assert (feedpost.subjects(".Jobs"), feedpost.subjects(".Main")) == (["Post 1", "Post 2"], ["Post 11", "Post 12"])


def test_the_user_is_told_before_two_become_one_and_can_subscribe_again(feedpost, site, both):
    jobs, main = both
    site.put("/jobs", status=301, location="/main")
    feedpost.poll_daily(2)
    [notice] = feedpost.messages("")
    assert "become one" in text_of(notice) and len(urls_of(feedpost)) == 2
    feedpost.poll_daily(2)
    assert urls_of(feedpost) == [main] and len(feedpost.messages("")) == 1
    assert "already follow" in feedpost("add", jobs).out and urls_of(feedpost) == [main]
    site.put("/jobs", rss(1, 2, title="Jobs"))
    assert "1 item in Work" in feedpost("add", jobs, "--category", "Work").out
    assert urls_of(feedpost) == [jobs, main] and feedpost.subjects() == ["Post 1", "Post 11", "Post 2"]


def test_an_old_address_in_a_list_is_tried_once(feedpost, site):
    old = site.put("/old", rss(1))
    feedpost("add", old)
    feedpost("set", old, f"url={site.put('/new', rss(1, 2))}")
    site.put("/old", status=404)
    for _ in range(2):
        feedpost.import_list(opml({old: ""}))
    feedpost("fetch")
    assert len(urls_of(feedpost)) == 1 and feedpost.subjects("") == [] and site.paths().count("/old") == 2
    site.put("/old", rss(7, title="Other"))
    feedpost.import_list(opml({old: ""}))
    feedpost("fetch")
    assert len(urls_of(feedpost)) == 2 and "Post 7" in feedpost.subjects()
    assert feedpost.subjects("") == ["An old address in your list has been added"]


def test_a_permanent_redirect_behind_a_temporary_one_is_not_saved(feedpost, site):
    site.put("/b", status=301, location=site.put("/c", rss(1)))
    feedpost("add", site.put("/a", status=302, location="/b"))
    feedpost.poll_daily(4)
    assert feedpost.feed()["url"].endswith("/a")


def test_a_new_address_of_a_feed_that_is_followed_adds_nothing(feedpost, site):
    feed = site.put("/feed", rss(1, 2))
    page = site.put("/", '<html><link rel="alternate" type="application/rss+xml" href="/feed">')
    feedpost.import_list(opml({feed: "A", page: "A", site.put("/old", status=301, location=feed): "A"}))
    feedpost("fetch")
    feedpost("fetch", "--all")
    assert (feedpost.feed()["url"], feedpost.subjects()) == (feed, ["Post 1", "Post 2"])
    assert feedpost.subjects("") == ["A feed in your list is one that you follow"] * 2
    assert "already follow" in feedpost("add", site.put("/alias", status=301, location=feed), "--category", "B").out
    assert (feedpost.feed()["category"], len(feedpost.files()), len(feedpost.files(""))) == ("A", 2, 2)


@pytest.mark.parametrize("then", ["it ends", "it holds", "the other is removed"])
def test_a_redirect_at_the_very_first_poll_may_be_stray_too(feedpost, site, then):
    feedpost("add", main := site.put("/main", rss(11, title="Main")))
    feedpost.import_list(opml({(jobs := site.put("/jobs", status=301, location="/main")): "Jobs"}))
    feedpost.poll_daily(2)
    assert urls_of(feedpost) == [main]
    if then == "it holds":
        feedpost.poll_daily(2)
    elif then == "the other is removed":
        feedpost("remove", "Main")
    site.put("/jobs", rss(1, title="Jobs"))
    feedpost.poll_daily(1)
    assert (jobs in urls_of(feedpost), feedpost.subjects(".Jobs")) == (
        (True, ["Post 1"]) if then == "it ends" else (False, [])
    )

"""A host that rations its requests is obeyed, and its feeds wait without failing."""

import threading
import time
from email.utils import formatdate

import httpx
import pytest

from gateway.common.durations import DAY, HOUR, MINUTE
from gateway.common.model import Pace, Response
from gateway.web import gate, pace, responses
from tests.support.environment import eventually
from tests.support.program import embedded, text_of
from tests.support.site import PICTURE, opml, post, rss

SAYS = {
    "x-ratelimit": lambda left: {"x-ratelimit-remaining": "0.0", "x-ratelimit-reset": left},
    "RateLimit": lambda left: {"RateLimit": f'"feeds";r=0;t={left}'},
    "Retry-After": lambda left: {"Retry-After": left},
    "nothing": lambda _: {},
}
SAYS["x-ratelimit when it refuses"] = SAYS["x-ratelimit"]
SILENT_UNTIL_IT_REFUSES = ["nothing", "Retry-After", "x-ratelimit when it refuses"]


class Rationed:
    """A host that answers one request in each period, by the clock of this process."""

    def __init__(self, site, feeds, says, period=60, first_refusal_takes=0):
        self.served, self.refused, self._free_at, self._lock = [], 0, 0, threading.Lock()
        self._says, self._period, self._first_refusal_takes = says, period, first_refusal_takes
        site.pages |= {f"/{n}": self._answer for n in range(feeds)}
        self.list = opml({f"{site.origin}/{n}": "" for n in range(feeds)})

    def _answer(self, handler):
        with self._lock:
            left, is_first_refusal = self._free_at - time.time(), not self.refused
            if left > 0:
                self.refused += 1
            else:
                self._free_at = time.time() + self._period
                self.served.append(number := int(handler.path[1:]))
        if left > 0:
            time.sleep(self._first_refusal_takes if is_first_refusal else 0)
            return 429, SAYS[self._says](int(left) + 1), b""
        headers = {} if self._says in SILENT_UNTIL_IT_REFUSES else SAYS[self._says](self._period)
        return 200, headers, rss(number, title=f"Feed {number}").encode()


def notices(feedpost):
    return [each for each in (feedpost.maildir / "new").glob("*") if b"fail" in each.read_bytes().partition(b"\n\n")[0]]


@pytest.mark.databases
@pytest.mark.parametrize(
    ("says", "first_refusal_takes"), [("x-ratelimit", 0), ("RateLimit", 0), ("Retry-After", 0), ("Retry-After", 0.5)]
)
def test_feeds_take_turns_and_the_longest_wait_goes_first(feedpost, site, says, first_refusal_takes):
    host = Rationed(site, 12, says, first_refusal_takes=first_refusal_takes)
    feedpost.import_list(host.list)
    for seconds in (*range(0, 12 * 65, 65), 20 * MINUTE, 35 * MINUTE):
        with feedpost.clock_moved(seconds):
            assert feedpost("fetch").err == ""
            assert not any(each["error"] for each in feedpost.json("list"))
    # Two requests go out together. Retry-After comes only with a refusal, so a third may follow the served one.
    # One of those three may then be refused again, and then lets others pass for 10 minutes.
    together = 3 if says == "Retry-After" else 2
    assert sorted(host.served) == list(range(12))
    assert [each for each in host.served if each >= together] == list(range(together, 12))
    assert host.refused <= (14 if says == "Retry-After" else 1) and not notices(feedpost)


@pytest.mark.parametrize("says", ["x-ratelimit", "nothing"])
def test_in_a_week_of_four_hours_a_day_every_feed_loads(feedpost, site, says, exhaustive):
    feeds, minutes = (30, 240) if exhaustive else (10, 80)
    host = Rationed(site, feeds, says)
    feedpost.import_list(host.list)
    for day in range(7):
        for minute in range(0, minutes, 10):
            with feedpost.clock_moved(day * DAY + minute * MINUTE):
                assert feedpost("fetch").err == ""
    assert min(map(host.served.count, range(feeds))) >= 4 and len(feedpost.files()) == feeds
    assert host.refused <= (1 if says == "x-ratelimit" else len(host.served) + 1) and not notices(feedpost)


def run_cron(feedpost, runs, *, start=0):
    for run in range(runs):
        with feedpost.clock_moved(start + run * 10 * MINUTE):
            feedpost("fetch", code=None)


@pytest.mark.databases
@pytest.mark.parametrize("says", SILENT_UNTIL_IT_REFUSES)
def test_two_feeds_that_are_refused_together_both_get_their_turn(feedpost, site, says):
    host = Rationed(site, 8, says, first_refusal_takes=0.5)
    feedpost.import_list(host.list)
    run_cron(feedpost, 8)
    assert sorted(host.served) == list(range(8))


@pytest.mark.databases
@pytest.mark.parametrize("says", SILENT_UNTIL_IT_REFUSES)
@pytest.mark.parametrize("refusals", [2, 3, 8, 9, 10, 11])
def test_a_feed_that_was_often_refused_loads_once_its_host_allows_it(feedpost, site, says, refusals):
    """With more feeds than turns, each run's one turn goes to the feed that the run before was refused."""
    host = Rationed(site, 8, says)
    feedpost.import_list(host.list)
    feedpost.sql(f"UPDATE sources SET refusals = {refusals} WHERE url LIKE '%/5'")
    for day in range(4):
        run_cron(feedpost, 8, start=day * DAY)
    assert set(host.served) == set(range(8)) and not any(each["error"] for each in feedpost.json("list"))


@pytest.mark.databases
@pytest.mark.parametrize("says", ["nothing", "Retry-After"])
def test_after_a_host_has_refused_everything_for_days_its_feeds_take_turns_again(feedpost, site, says):
    host = Rationed(site, 8, says, first_refusal_takes=0.3)
    feedpost.import_list(host.list)
    feedpost.sql("UPDATE sources SET refusals = 10")
    for day in range(3):
        run_cron(feedpost, 10, start=day * DAY)
    assert set(host.served) == set(range(8)) and not any(each["error"] for each in feedpost.json("list"))


def test_a_gap_that_has_grown_shrinks_to_what_the_host_needs():
    served, refused = (Response("", "", status) for status in (200, 429))
    now, free_at, times = 0, 0, []
    known = Pace(rationed_until=DAY, gap=HOUR, gap_until=20 * HOUR)
    while now < 3 * DAY:
        now = max(now + 1, known.wait_until)
        known = pace.after(known, served if now >= free_at else refused, now)
        if now >= free_at:
            free_at = now + MINUTE
            times.append(now)
    assert sum(each > 2 * DAY for each in times) > 0.4 * DAY / MINUTE


def test_a_feed_whose_refusals_rest_the_host_does_not_keep_the_front_of_the_line(feedpost, site):
    bad = site.put("/bad", status=429, x_ratelimit_remaining=0, x_ratelimit_reset=HOUR)
    feedpost.import_list(opml(dict.fromkeys([bad, *(site.put(f"/{n}", rss(n)) for n in range(3))], "")))
    for day in range(21):
        with feedpost.clock_moved(day * DAY):
            feedpost("fetch", code=None)
    assert site.paths().count("/2") >= 6


def test_serve_takes_each_turn_as_it_comes(feedpost, site):
    host = Rationed(site, 4, "x-ratelimit", period=1)
    feedpost.import_list(host.list)
    with feedpost.serving():
        eventually(lambda: len(feedpost.files()) == 4)
    assert host.refused <= 1


def test_a_new_subscription_waits_too_and_is_told(feedpost, site):
    host = Rationed(site, 2, "x-ratelimit")
    feedpost("add", site.origin + "/0")
    assert "has asked for a pause. It waits for 1m" in feedpost("add", site.origin + "/1").out
    assert "2 feeds must wait" in feedpost("refresh").out and "2 feeds must wait" in feedpost("status").out
    with feedpost.clock_moved(65):
        feedpost("fetch")
    assert (host.served, host.refused) == ([0, 1], 0)


def test_a_bare_429_slows_the_host_until_it_is_content(feedpost, site):
    host = Rationed(site, 20, "nothing")
    feedpost.import_list(host.list)
    for second in range(0, 25 * MINUTE, 16):
        with feedpost.clock_moved(second):
            feedpost("fetch")
    assert len(set(host.served)) == 20 and host.refused <= 4


@pytest.mark.parametrize("headers", [{}, {"retry_after": 6 * HOUR}])
def test_one_feed_that_is_always_refused_fails_in_the_end_and_holds_up_no_other(feedpost, site, headers):
    feeds = [site.put("/bad", status=429, **headers), *(site.put(f"/{n}", rss(n, title=f"F{n}")) for n in range(5))]
    feedpost.import_list(opml(dict.fromkeys(feeds, "")))
    for hour in range(72):
        with feedpost.clock_moved(hour * HOUR):
            feedpost("fetch", code=None)
    assert site.paths().count("/4") >= 66 and site.paths().count("/bad") <= 14
    assert ["429" in each["error"] for each in feedpost.json("list") if each["state"] == "failing"] == [True]


@pytest.mark.parametrize("days", [12, 13, 14])
def test_a_feed_that_fails_by_refusals_can_be_tried_at_once_if_its_host_has_no_line(feedpost, site, days):
    feedpost.import_list(opml({site.put("/feed", status=429): ""}))
    for day in range(days):
        with feedpost.clock_moved(day * DAY):
            feedpost("fetch", code=None)
    site.put("/feed", rss(post(1)))
    with feedpost.clock_moved((days - 1) * DAY + MINUTE):
        assert feedpost.feed()["state"] == "failing"
        feedpost("fetch", "--all")
    assert feedpost.subjects() == ["Post 1"]


def test_a_page_and_the_feed_that_it_names_are_fetched_in_one_poll(feedpost, site):
    headers = {"x_ratelimit_remaining": 0, "x_ratelimit_reset": 0}
    site.put("/feed", rss(post(1)), **headers)
    feedpost("add", site.put("/", '<html><link rel="alternate" type="application/rss+xml" href="/feed">', **headers))
    assert feedpost.subjects() == ["Post 1"]


def test_a_page_that_uses_up_a_long_turn_leaves_the_next_to_its_feed(feedpost, site):
    headers = {"x_ratelimit_remaining": 0, "x_ratelimit_reset": 300}
    site.put("/feed", rss(post(1)), **headers)
    feedpost("add", site.put("/", '<html><link rel="alternate" type="application/rss+xml" href="/feed">', **headers))
    feedpost.poll_daily(1)
    assert site.paths() == ["/", "/feed"] and feedpost.feed()["url"] == site.origin + "/feed"


def test_a_redirect_waits_for_its_turn_but_not_one_after_another(feedpost, site, other_site, monkeypatch):
    monkeypatch.setattr(gate, "_WAITS_IN_A_RUN", 0)
    feedpost.configure(fetch__allow_private="127.0.0.1/32")
    host = Rationed(site, 5, "x-ratelimit", period=1)
    feedpost("add", site.origin + "/0")
    feedpost.import_list(
        opml({other_site.put(f"/{n}", status=302, location=f"{site.origin}/{n}"): "" for n in (1, 2, 3)})
    )
    feedpost("fetch")
    assert len(host.served) in (2, 3) and host.refused == 0


def test_one_refused_article_costs_no_other(feedpost, site):
    page = "<html><article><p>" + "The whole story of the crane. " * 40
    links = [site.put(f"/{n}", page, status=429 if n == 7 else 200, content_type="text/html") for n in range(10)]
    feedpost("set", "all", "full_text=true")
    feedpost("add", site.put("/feed", rss(*(post(n, link=link) for n, link in enumerate(links)))))
    assert sum("whole story" in text_of(each) for each in feedpost.messages()) == 9


def test_a_picture_host_that_rations_gives_every_picture(feedpost, site):
    lock, free_at = threading.Lock(), [0]

    def picture(_):
        with lock:
            if time.monotonic() < free_at[0]:
                return 429, {}, b""
            free_at[0] = time.monotonic() + 0.2
        return 200, {}, PICTURE

    site.pages = {f"/{n}": picture for n in range(8)}
    feedpost("add", site.put("/feed", rss(*(post(n, link=None, text=f'<img src="/{n}">') for n in range(8)))))
    assert sum(len(embedded(each)) for each in feedpost.messages()) == 8


NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("headers", "quota"),
    [
        ({"X-RateLimit-Remaining": "0.0", "X-RateLimit-Reset": "58"}, (0, 58)),
        ({"X-Rate-Limit-Remaining": "3", "X-Rate-Limit-Reset": str(NOW + 90)}, (3, 90)),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(1000 * (NOW + 90))}, (0, 90)),
        ({"X-RateLimit-Remaining": "299", "X-RateLimit-Reset": "2027-01-15T08:05:00.000000Z"}, (299, 300)),
        ({"RateLimit-Remaining": "0", "RateLimit-Reset": formatdate(NOW + 30, usegmt=True)}, (0, 30)),
        ({"RateLimit": "limit=10, remaining=0, reset=50"}, (0, 50)),
        ({"RateLimit": '"day";r=900;t=3000, "minute";r=0;t=20'}, (0, 20)),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "soon"}, (0, 60)),
        ({"X-RateLimit-Remaining": "-1"}, None),
        ({"X-RateLimit-Limit": "60"}, None),
    ],
)
def test_the_ways_to_state_a_quota(headers, quota):
    assert responses.quota(httpx.Response(200, headers=headers | {"Date": formatdate(NOW, usegmt=True)})) == quota

"""Pictures, privacy, full text and attachments."""

import base64
import re
import threading
import time
from email.utils import formatdate

import pytest

from gateway.refresh import claims, enrich
from gateway.state.leases import Lease
from tests.support.program import embedded, text_of
from tests.support.site import PICTURE, entry, opml, post, rss

DOT = b"GIF89a\x01\x00\x01\x00" + bytes(30)
PARAGRAPH = "The harbour board met on Tuesday and agreed to dredge the northern channel before the season. " * 3


def fresh(html, number=1, **changes):
    return post(number, **{"text": html, "date": formatdate(), "link": None} | changes)


def deliver(feedpost, site, *items, settings=()):
    feedpost("add", site.put("/feed", rss()))
    if settings:
        feedpost("set", "Blog", *settings)
    site.put("/feed", rss(*items))
    feedpost("fetch", "--all")
    return feedpost.messages()


@pytest.mark.parametrize(
    "html",
    [
        '<IMG SRC="p.png">',
        '<img src="p.png" width="0" height="0" style="width:100%;height:auto">',
        '<img src="p.png" data-lazy="true" data-url="https://blog.example/page">',
        '<img src="s.png" srcset="s.png 300w, p.png 1024w,huge.png 4000w">',
        '<img srcset="s.png, p.png 2x">',
        '<img src="data:image/gif;base64,R0lGOD" width="1" height="1" data-src="/p.png">',
        '<img src="blank.gif" data-lazy-src="p.png"><noscript><img src="p.png"></noscript>',
        '<picture><source type="image/avif" srcset="s.avif"><source srcset="p.png"><img alt="a > b"></picture>',
        '<video poster="p.png" src="v.mp4"></video>',
    ],
)
def test_the_right_picture_is_embedded(feedpost, site, html):
    site.put("/p.png", PICTURE, content_type="text/plain")
    [message] = deliver(feedpost, site, fresh(html))
    assert embedded(message) == [PICTURE] and set(site.paths()) == {"/feed", "/p.png"}
    kinds = [part.get_content_type() for part in message.walk()]
    assert kinds == ["multipart/alternative", "text/plain", "multipart/related", "text/html", "image/png"]


def test_a_picture_is_fetched_and_stored_once_and_inline_data_becomes_a_part(feedpost, site):
    site.put("/p.png", PICTURE)
    inline = f'<img src="data:image/png;base64,{base64.b64encode(PICTURE).decode()}"><a href=" data:image/x,">x</a>'
    messages = deliver(
        feedpost, site, fresh('<img src="p.png"> <img src="p.png">'), fresh(f'<img src="p.png">{inline}', 2)
    )
    assert [embedded(each) for each in messages] == [[PICTURE] * 2] * 2 and site.paths().count("/p.png") == 1
    assert sorted(len(list(each.walk())) for each in messages) == [5, 6]
    assert not any("data:" in each.as_string() for each in messages)


def test_what_fails_stays_a_link_and_private_addresses_are_not_requested(feedpost, site, other_site, monkeypatch):
    monkeypatch.setattr(enrich, "PICTURE_SECONDS", 1)
    release = threading.Event()
    site.pages["/slow"] = lambda _: release.wait(30) and None
    addresses = [
        site.put("/missing", status=404),
        site.put("/page", "<html>Log in</html>", content_type="image/png"),
        site.put("/junk", "MZ junk", content_type="image/png"),
        site.put("/svg", '<svg xmlns="http://www.w3.org/2000/svg"/>', content_type="image/svg+xml"),
        site.put("/huge", PICTURE + bytes(6_000_000)),
        site.origin + "/slow",
        other_site.put("/p.png", PICTURE),
        site.put("/redirect", status=302, location=other_site.origin + "/p.png"),
    ]
    [message] = deliver(feedpost, site, fresh("".join(f'<img src="{each}">' for each in addresses)))
    release.set()
    html = text_of(message, "html")
    assert re.findall(r'<a href="([^"]+)"', html) == addresses and "<img" not in html and other_site.requests == []


def test_a_message_has_a_cap_and_large_items_are_all_delivered(feedpost, site):
    for n in range(5):
        site.put(f"/{n}.png", PICTURE + bytes(4_000_000))
    gallery = "".join(f'<img src="{n}.png">' for n in range(5))
    messages = deliver(feedpost, site, *(fresh(gallery, n) for n in range(3)))
    assert [len(embedded(each)) for each in messages] == [3] * 3 and list((feedpost.home / "locks").iterdir()) == []


def test_a_first_fetch_embeds_the_pictures_of_the_latest_items_and_links_the_rest(feedpost, site):
    site.put("/p.png", PICTURE)
    items = [post(n, text='<img src="/p.png">', link=None) for n in range(50)]
    feedpost("add", site.put("/feed", rss(*items[:25])))
    site.put("/feed", rss(*items))
    feedpost("fetch", "--all")
    assert [len(embedded(each)) for each in feedpost.messages()] == [0] * 5 + [1] * 45
    assert f'<a href="{site.origin}/p.png">[Picture' in text_of(feedpost.messages()[0], "html")


@pytest.mark.parametrize("settings", [(), ("digest=daily",)])
def test_no_message_loads_anything_from_the_web(feedpost, site, settings):
    gallery = "".join(f'<img src="{site.put(f"/{n}.png", PICTURE)}">' for n in range(103))
    odd = '<img src="ftp://a.example/a.png"><IMAGE SRC="HTTP://a.example/b.png"><img src="//a.example/c.png">'
    deliver(feedpost, site, fresh(gallery + odd), settings=settings)
    feedpost("set", "Blog", "digest=")
    feedpost("fetch")
    [message] = feedpost.messages()
    assert set(re.findall(r'src="(\w*)', text_of(message, "html"))) == {"cid"} and len(embedded(message)) == 100


@pytest.mark.databases
def test_waiting_for_our_own_slots_costs_no_picture_and_no_lease(feedpost, web, monkeypatch):
    monkeypatch.setattr(enrich, "_AT_ONCE", 1)
    monkeypatch.setattr(enrich, "SECONDS_FOR_A_FEED", 5)
    monkeypatch.setattr(claims, "RENEWAL_SECONDS", 0.25)
    feedpost.configure(fetch__timeout="3s")  # so a lease lasts 7 s, and the pictures take 10 s in all
    lapsed = []

    def picture(_):
        time.sleep(0.25)
        lapsed.extend(feedpost.sql(f"SELECT id FROM sources WHERE lease_until < {time.time()}"))
        return 200, {}, PICTURE

    web.pages |= {f"http://site{n}.example/p.png": picture for n in range(40)}
    feeds = {web.put(f"http://site{n}.example/feed", rss(fresh('<img src="/p.png">', n))): "" for n in range(40)}
    feedpost.import_list(opml(feeds))
    feedpost("fetch")
    assert [embedded(each) for each in feedpost.messages()] == [[PICTURE]] * 40 and len(web.requests) == 80
    assert lapsed == []


@pytest.mark.databases("postgresql")
def test_a_poll_that_ends_while_its_lease_is_being_renewed_is_filed(feedpost, site, monkeypatch):
    extend, is_renewing = Lease.extend, threading.Event()

    def extend_slowly(lease, db, until):
        is_held = extend(lease, db, until)
        is_renewing.set()
        time.sleep(1)  # before the commit
        return is_held

    def picture(_):
        is_renewing.wait(10)
        return 200, {}, PICTURE

    monkeypatch.setattr(Lease, "extend", extend_slowly)
    monkeypatch.setattr(claims, "RENEWAL_SECONDS", 0.25)
    site.pages["/p.png"] = picture
    feedpost.import_list(opml({site.put("/feed", rss(fresh('<img src="/p.png">'))): ""}))
    feedpost("fetch")
    assert is_renewing.is_set() and [embedded(each) for each in feedpost.messages()] == [[PICTURE]]


def test_a_host_that_keeps_timing_out_is_given_up_for_that_poll(feedpost, site, monkeypatch):
    monkeypatch.setattr(enrich, "PICTURE_SECONDS", 0.1)
    release = threading.Event()
    site.pages |= {f"/{n}": lambda _: release.wait(30) and None for n in range(30)}
    [message] = deliver(feedpost, site, fresh("".join(f'<img src="/{n}">' for n in range(30))))
    release.set()
    assert text_of(message, "html").count("[Picture") == 30 and len(site.requests) < 10


def test_pictures_can_be_turned_off(feedpost, site):
    [message] = deliver(feedpost, site, fresh('<img src="p.png">'), settings=["pictures=no"])
    assert embedded(message) == [] and set(site.paths()) == {"/feed"}


def test_a_comics_title_is_its_caption(feedpost, site):
    comic, photo = '<img src="a" title="It&apos;s &lt;b&gt; funny" alt="x">', '<img src="b" title="IMG_1234.jpg">'
    for message in deliver(feedpost, site, fresh(comic + photo)):
        assert re.findall("<figcaption>(.*?)</figcaption>", text_of(message, "html")) == ["It's &lt;b&gt; funny"]
        assert "It's <b> funny" in text_of(message)


def test_counting_pixels_and_tracking_parameters_go(feedpost, site):
    site.put("/unmarked", DOT)
    html = (
        '<img src="/a" width="1" height="1"><img src="/b" style="display: none"><img src="/unmarked">'
        '<img src="https://feeds.feedburner.com/~r/x/~4/y">'
        '<a title="t" href="/to?id=7&amp;utm_source=x&amp;b=2#top">go</a>'
    )
    [message] = deliver(feedpost, site, fresh(html, link=site.origin + "/post?fbclid=1&utm_medium=rss"))
    assert set(site.paths()) == {"/feed", "/unmarked"} and "<img" not in text_of(message, "html")
    assert "/to?id=7&b=2#top" in text_of(message) and message["Archived-At"] == f"<{site.origin}/post>"
    assert not re.search("utm_|fbclid|feedburner", message.as_string())


def test_full_text_replaces_a_teaser_unless_it_fails_or_gives_less(feedpost, site, other_site):
    article = (
        f'<h1>Full</h1><p>{PARAGRAPH} Run <code>dredge</code> now.</p><img src="p.png"><p>{PARAGRAPH} The end.</p>'
    )
    site.put("/p.png", PICTURE)
    page = f"<html><body><nav><a href='/'>Menu</a></nav><article>{article}</article></body></html>"
    links = {
        "Full": site.put("/full", page, content_type="text/html"),
        "Missing": site.origin + "/missing",
        "Paywall": site.put("/less", "<html><body><p>Log in.</p></body></html>"),
        "Private": other_site.put("/full", page),
    }
    items = (entry(title, link, "A teaser of some length", formatdate()) for title, link in links.items())
    found = {each["Subject"]: each for each in deliver(feedpost, site, *items, settings=["full_text=true"])}
    full = found.pop("Full")
    assert "Run dredge now." in text_of(full) and "The end." in text_of(full) and "Menu" not in text_of(full)
    assert embedded(full) == [PICTURE] and text_of(full).count("Full") == 1 and other_site.requests == []
    assert ["A teaser" in text_of(each) for each in found.values()] == [True] * 3


@pytest.mark.parametrize(("setting", "attached"), [("attach=true", [("e-1.mp3", b"ID3 sound")]), ("attach=", [])])
def test_a_podcast_is_attached_on_request(feedpost, site, setting, attached):
    url = site.put("/e%22%0A1.mp3", b"ID3 sound")
    [message] = deliver(
        feedpost, site, fresh("Notes", extra=f'<enclosure url="{url}" type="audio/mpeg"/>'), settings=[setting]
    )
    files = [part for part in message.walk() if part.is_attachment()]
    assert [(each.get_filename(), each.get_content()) for each in files] == attached


def test_a_large_picture_is_no_counter_whatever_its_name(feedpost, site):
    site.put("/beacon.png", PICTURE)
    [message] = deliver(feedpost, site, fresh('<img src="/beacon.png" width="600" height="400">'))
    assert embedded(message) == [PICTURE]


def test_a_missing_thumbnail_leaves_its_link_alone(feedpost, site):
    [message] = deliver(feedpost, site, fresh('<a href="/big"><img src="/gone.png" alt="Map"></a>'))
    assert re.search(r'/big"[^<>]*>\[Picture: Map\]</a>', text_of(message, "html"))

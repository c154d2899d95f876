"""Dovecot serving our Maildir."""

from tests.support import showcase
from tests.support.dovecot import dovecot
from tests.support.site import post, rss
from tests.support.thunderbird import thunderbird


def test_thunderbird_shows_the_folders_and_the_items(feedpost, site, tmp_path):
    feedpost.import_list(showcase.publish(site))
    feedpost("fetch")
    with dovecot(feedpost.maildir) as login, thunderbird(tmp_path / "client", login) as client:
        assert {"Café", "R&D", "Tech", "Node\N{ONE DOT LEADER}js", "新闻"} <= set(client.folders("Café"))
        assert "The sea is a sum of sines." in client.read("R&D", "Predicting")
        assert "47 min" in client.read("Café", "Episode 41")
        assert "七米" in client.read("新闻", "北部航道")


def test_items_are_numbered_oldest_first_and_an_edit_keeps_dovecots_flags(feedpost, site):
    feedpost("add", site.put("/feed", rss(3, 1, 2)))
    with dovecot(feedpost.maildir) as login, login.connect() as client:
        client.select("Unsorted")
        assert client.search(None, "SUBJECT", '"Post 1"')[1] == [b"1"]
        client.store("1", "+FLAGS", r"(\Seen $label1)")
        site.put("/feed", rss(3, post(1, title="Post 1, mended"), 2))
        feedpost("fetch", "--all")
        assert client.select("Unsorted")[1] == [b"3"]
        assert client.uid("SEARCH", "SEEN KEYWORD $label1 SUBJECT mended")[1] == [b"4"]

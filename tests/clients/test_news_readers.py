"""Each reader, set up as docs/news.md says, lists the groups and shows an article."""

import pytest

from tests.support.environment import require
from tests.support.site import post, rss
from tests.support.terminal import Terminal
from tests.support.thunderbird import thunderbird

SUBJECT = "Grüße aus Köln"


@pytest.fixture
def account(feedpost, site):
    feedpost("add", site.put("/a", rss(post(1, title=SUBJECT, text="Schöne Aussicht"))), "--category", "Café")
    feedpost("add", site.put("/b", rss(2)), "--category", "Tech/Python")
    with feedpost.serving():
        yield feedpost.json("account")


def test_tin(account, tmp_path):
    require("tin")
    (tmp_path / ".newsauth").touch(0o600)
    (tmp_path / ".newsauth").write_text(f"127.0.0.1 {account['password']} reader\n")
    (tmp_path / ".newsrc").write_text("feeds.cafe:\nfeeds.tech.python:\n")
    with Terminal(["tin", "-r", "-A", "-g", "127.0.0.1", "-p", str(account["nntp_port"])], tmp_path) as tin:
        tin.expect("to continue")
        tin.type("\r")
        tin.expect("feeds.tech.python")
        tin.type("\r")
        tin.expect(SUBJECT)
        tin.type("\r")
        tin.expect("Schöne Aussicht")


def test_slrn(account, tmp_path):
    require("slrn")
    server = f"127.0.0.1:{account['nntp_port']}"
    login = f'nnrpaccess "{server}" "reader" "{account["password"]}"\nset force_authentication 1\n'
    (tmp_path / ".slrnrc").write_text(login + 'set hostname "reader.example"\n')
    with Terminal(["slrn", "--nntp", "-h", server, "--create"], tmp_path) as slrn:
        slrn.expect("feeds.tech.python")
        slrn.type("\r")
        slrn.expect(SUBJECT)
        slrn.type("\r")
        slrn.expect("Schöne Aussicht")


def test_thunderbird(feedpost, account, tmp_path):
    with thunderbird(tmp_path / "client", feedpost.login()) as client:
        groups = client.run("return await joinNews(...args);", account["nntp_port"], account["password"], "feeds.cafe")
        assert groups == ["feeds.cafe", "feeds.tech.python"]
        assert "Schöne Aussicht" in client.run(
            "return await show(newsServer().rootFolder.subFolders[0], args[0]);", SUBJECT
        )
        client.screenshot(tmp_path / "news.png")

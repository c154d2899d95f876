"""Through pynntp, and through a bare socket for what a library would not send."""

import re
import shutil
import socket
from datetime import UTC, datetime, timedelta

import nntp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstore.nntp import names
from tests.support.environment import free_port
from tests.support.imap import mail
from tests.support.program import parse, set_flags
from tests.support.site import opml, post, rss

GROUP = "feeds.tech.python"
MULTILINE = ("100", "101", "215", "220", "221", "222", "224", "225", "230", "231")


class Bare:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), 60)
        self._input = self.socket.makefile("rb")
        self.greeting = self._input.readline()

    def encrypt(self, context):
        self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self._input = self.socket.makefile("rb")

    def __call__(self, command):
        """The code. The lines that followed are in `lines`."""
        self.socket.sendall(command.encode(errors="surrogateescape") + b"\r\n")
        self.status = self._input.readline().decode()
        assert re.fullmatch(r"\d{3} \S.*\r\n", self.status)
        has_block = self.status[:3] in MULTILINE or (
            self.status[:3] == "211" and command.lstrip().upper().startswith("LIST")
        )
        self.lines = list(iter(self._input.readline, b".\r\n")) if has_block else []
        return int(self.status[:3])


def library(feedpost):
    account = feedpost.json("account")
    return nntp.NNTPClient("127.0.0.1", account["nntp_port"], account["user"], account["password"])


def bare(feedpost):
    account = feedpost.json("account")
    client = Bare(account["nntp_port"])
    assert (client("AUTHINFO USER reader"), client(f"authinfo pass {account['password']}")) == (381, 281)
    return client


def subjects(client):
    client.group(GROUP)
    return {number: fields["Subject"] for number, fields in client.xover((1,))}


@pytest.fixture
def published(feedpost, site):
    feedpost("add", site.put("/feed", rss(post(1, text="a<br>.<br>..b"), 2, 3)), "--category", "Tech/Python")


@pytest.fixture
def served(feedpost, published):
    with feedpost.serving():
        yield


def test_reading(feedpost, served):
    with library(feedpost) as client:
        assert [tuple(each) for each in client.list_active()] == [(GROUP, 3, 1, "n")]
        assert list(client.list_newsgroups("feeds.*,!*.go")) == [(GROUP, "Tech/Python")]
        assert list(client.list_active("*,!feeds.t*")) == []
        assert client.group(GROUP) == (3, 1, 3, GROUP)
        number, fields, body = client.article(1)
        assert (fields["Newsgroups"], fields["Xref"], fields["Path"]) == (
            GROUP,
            f"feedpost {GROUP}:1",
            "feedpost!not-for-mail",
        )
        raw = bare(feedpost)  # pynntp repeats each line that starts with a dot, and expects XHDR's code for HDR
        assert raw(f"BODY {fields['Message-ID']}") == 222 and b"..\r\n" in raw.lines
        stored = feedpost.files()[0].read_bytes().partition(b"\n\n")[2].replace(b"\n", b"\r\n")
        assert b"".join(line.removeprefix(b".") for line in raw.lines) == stored
        assert client.next()[0] == 2 and client.last() == (number, fields["Message-ID"])
        assert client.head(fields["Message-ID"])["Subject"] == "Post 1" and client.body(fields["Message-ID"]) == body
        assert [(at, text.strip()) for at, text in client.xhdr("subject", (2, 9))] == [(2, "Post 2"), (3, "Post 3")]
        assert (raw(f"GROUP {GROUP}"), raw("HDR Subject 2-"), raw.lines) == (
            211,
            225,
            [b"2 Post 2\r\n", b"3 Post 3\r\n"],
        )
        assert list(client.xpat("Subject", (1,), "*[Tt]", "[13]")) == ["1 Post 1", "3 Post 3"]
        yesterday, tomorrow = (datetime.now(UTC) + timedelta(days=days) for days in (-1, 1))
        assert len(list(client.newnews("*", yesterday))) == 3 and len(list(client.newgroups(yesterday))) == 1
        assert list(client.newnews("*", tomorrow)) == list(client.newgroups(tomorrow)) == []
        assert abs(client.date() - yesterday).days in (0, 1) and "READER" in list(client.capabilities())


def test_the_overview_agrees_with_the_article(feedpost, served):
    client = bare(feedpost)
    client(f"GROUP {GROUP}")
    client("OVER 1")
    *_, message_id, _, size, lines, _ = client.lines[0].decode().split("\t")
    client("ARTICLE")
    assert b"..\r\n" in client.lines and int(size) == sum(len(line.removeprefix(b".")) for line in client.lines)
    assert client(f"BODY {message_id}") == 222 and len(client.lines) == int(lines)
    assert client(f"OVER {message_id}") == 224 and client.lines[0].startswith(b"0\tPost 1")
    assert client("HDR Archived-At 2") == 225 and client.lines == [b"2 <https://blog.example/p/2>\r\n"]


def test_numbers_outlast_edits_deletions_restarts_and_a_lost_index(feedpost, site, published):
    with feedpost.serving(), library(feedpost) as client:
        assert subjects(client) == {1: "Post 1", 2: "Post 2", 3: "Post 3"}
        feedpost.files()[2].unlink()
        set_flags(feedpost.files()[1], "T")
        site.put("/feed", rss(post(1, title="Mended", text="a<br>.<br>..b")))
        feedpost("fetch", "--all")
        assert subjects(client) == {1: "Mended"} and client.group(GROUP) == (1, 1, 3, GROUP)
    site.put("/feed", rss(post(1, title="Mended again", text="a<br>.<br>..b"), 4))
    feedpost("fetch", "--all")
    with (feedpost.maildir / "feedpost-news" / GROUP).open("ab") as log:
        log.write(b"torn\t1")
    for _ in range(2):
        with feedpost.serving(), library(feedpost) as client:
            assert subjects(client) == {1: "Mended again", 4: "Post 4"}
    shutil.rmtree(feedpost.maildir / "feedpost-news")
    with feedpost.serving(), library(feedpost) as client:
        assert min(subjects(client)) > 4


def test_only_categories_and_only_items_are_served(feedpost, served):
    with feedpost.login().bare("INBOX") as mailer:
        mailer("CREATE Mine")
        mailer("COPY 1 Tech/Python")
        mailer.append("Tech/Python", mail("private"))
        mailer("SELECT Tech/Python")
        mailer("COPY 1 Mine")
    welcome = parse(feedpost.files("")[0].read_bytes())["Message-ID"]
    feedpost("remove", "Blog")
    client = bare(feedpost)
    assert client("LIST") == 215 and client.lines == [f"{GROUP} 3 1 n\r\n".encode()]
    assert [client(f"GROUP feeds.{name}") for name in ("mine", "inbox", "control", "tech")] == [411] * 4
    assert client(f"ARTICLE {welcome}") == 430


STATUSES = [
    *[
        ("XOVER", 412),
        ("XHDR Path", 412),
        ("NEXT", 412),
        ("ARTICLE 1", 412),
        ("LISTGROUP", 412),
        ("ARTICLE <a@b>", 430),
    ],
    *[("", 500), ("FROB", 500), ("GROUP", 501), ("GROUP a b", 501), ("GROUP " + "x" * 600, 501), ("GROUP \udcff", 501)],
    *[("MODE READER", 201), ("MODE STREAM", 501), ("POST", 440), ("AUTHINFO USER x", 502), ("STARTTLS", 502)],
    *[("LIST SUBSCRIPTIONS", 215), ("LIST HEADERS", 215), ("LIST FROB", 501), ("LIST OVERVIEW.FMT x", 501)],
    *[("NEWGROUPS 990101 000000", 231), ("NEWGROUPS 20201301 000000", 501), ("NEWNEWS * 00010101 000000 GMT", 230)],
    *[
        (f"LISTGROUP {GROUP} 2-", 211),
        ("LAST", 422),
        ("STAT 3", 223),
        ("NEXT", 421),
        ("STAT 9", 423),
        ("STAT 1-2", 501),
    ],
    *[("STAT x", 501), ("STAT " + "9" * 30, 501), ("OVER 9-", 423), ("XOVER 9-", 224), ("HDR :frob 1", 503)],
    *[("GROUP nothing", 411), ("STAT", 223), ("HELP", 100), ("QUIT", 205)],
]


def test_statuses(feedpost, served):
    client = bare(feedpost)
    assert [(command, client(command)) for command, _ in STATUSES] == STATUSES


def test_an_endless_line_ends_only_its_own_connection(feedpost, served):
    bystander, client = bare(feedpost), bare(feedpost)
    assert client("x" * 65600) == 501 and bystander(f"GROUP {GROUP}") == 211


def test_a_login_is_needed_unless_the_groups_are_open(feedpost, published):
    port = feedpost.json("account")["nntp_port"]
    with feedpost.serving():
        client = Bare(port)
        assert [client(each) for each in ("LIST", f"GROUP {GROUP}", "ARTICLE <a@b>", "AUTHINFO PASS x")] == [
            480
        ] * 3 + [482]
        assert [client(each) for each in ("AUTHINFO USER reader", "AUTHINFO PASS x", "LIST")] == [381, 481, 480]
    feedpost.configure(nntp__public=True)
    with feedpost.serving():
        assert Bare(port)(f"GROUP {GROUP}") == 211


def test_off_loopback_no_password_is_taken_without_tls(feedpost, published, authority):
    feedpost.configure(nntp__host="0.0.0.0", nntp__tls_port=free_port())
    feedpost.configure(tls__certificate=authority.certificate, tls__key=authority.key)
    account = feedpost.json("account")
    with feedpost.serving():
        client = Bare(account["nntp_port"])
        assert [client("AUTHINFO USER reader"), client("STARTTLS")] == [483, 382]
        client.encrypt(authority.client_context())
        assert [client("AUTHINFO USER reader"), client(f"AUTHINFO PASS {account['password']}")] == [381, 281]
        with socket.create_connection(("127.0.0.1", account["nntp_tls_port"])) as plain:
            assert authority.client_context().wrap_socket(plain, server_hostname="localhost").recv(3) == b"201"


def test_comments_thread_under_their_post_in_another_feed(feedpost, site):
    def comment(name, parent):
        return f'<entry><id>{name}</id><title>{name}</title><t:in-reply-to ref="{parent}"/></entry>'

    entries = comment("b", "a") + comment("a", "id-1") + comment("x", "old") + comment("y", "old") + comment("z", "z")
    comments = site.put("/c", f'<feed xmlns:t="http://purl.org/syndication/thread/1.0">{entries}</feed>')
    feedpost.import_list(opml({comments: "", site.put("/feed", rss(1)): ""}))
    feedpost("fetch")
    found = {message["Subject"]: message for message in feedpost.messages()}
    assert found["b"]["References"].split() == [found["Post 1"]["Message-ID"], found["a"]["Message-ID"]]
    assert found["a"]["In-Reply-To"] == found["Post 1"]["Message-ID"]
    assert found["x"]["References"] == found["y"]["References"] and "References" not in found["z"]


@given(
    st.lists(st.lists(st.text("aA.é新 &1_!", min_size=1, max_size=3), min_size=1, max_size=2).map(tuple), unique=True)
)
def test_every_folder_gets_a_valid_name_of_its_own(folders):
    taken = set()
    for folder in folders:
        taken.add(names.for_folder("feeds", folder, taken))
    assert len(taken) == len(folders)
    assert all(re.fullmatch(r"feeds(\.(?!\d+(\.|$))[a-z0-9+_-]+)+", name) for name in taken)


def test_the_names_in_the_manual():
    found = [names.for_folder("feeds", (name,), ()) for name in ("Café", "R&D", "Node.js", "新闻")]
    assert found == ["feeds.cafe", "feeds.r+d", "feeds.node-js", "feeds.xn--efvy88h"]

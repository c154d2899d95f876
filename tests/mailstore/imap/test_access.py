"""Logins, TLS and limits."""

import base64
import imaplib
import smtplib
import socket
import ssl
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstore.access import limits
from tests.support.environment import eventually, free_port
from tests.support.imap import Connection, literal, mail
from tests.support.program import Feedpost


def plain(*fields):
    return base64.b64encode("\0".join(fields).encode()).decode()


def test_ways_to_log_in(login):
    for command in (
        f"AUTHENTICATE PLAIN {plain('', login.user, login.password)}",
        f'LOGIN Reader@feedpost.localhost "{login.password}"',
        b"LOGIN reader " + literal(login.password.encode()),
    ):
        with Connection(login.port) as client:
            client("SELECT INBOX", "BAD")
            client(command)
            client("SELECT INBOX")
    with imaplib.IMAP4("127.0.0.1", login.port) as client:
        assert client.authenticate("PLAIN", lambda _: f"\0{login.user}\0{login.password}")[0] == "OK"


def test_three_wrong_passwords_end_the_connection_and_lock_nobody_out(login):
    with Connection(login.port) as client:
        client(f"AUTHENTICATE PLAIN {plain('other', login.user, login.password)}", "NO")
        for attempt in ("reader wrong", f"nobody {login.password}", 'reader ""'):
            client(f"LOGIN {attempt}", "NO [AUTHENTICATIONFAILED]")
        assert client.response() == b""
    login.connect().logout()


def test_the_wait_after_a_failure_doubles_for_that_peer_alone():
    listener = limits.ConnectionLimiter(lambda *_: None)
    assert [listener._penalty("a") for _ in range(7)] == [0.5, 1, 2, 4, 8, 15, 15] and listener._penalty("b") == 0.5


def test_a_new_password_works_at_once(feedpost, login):
    feedpost("account", "--new-password")
    with Connection(login.port) as client:
        client(f"LOGIN reader {login.password}", "NO")
    feedpost.login().connect().logout()


@pytest.fixture
def public(feedpost, authority):
    """Both servers on every interface, and so with TLS."""
    feedpost.configure(tls__certificate=authority.certificate, tls__key=authority.key)
    for server in ("imap", "smtp"):
        feedpost.configure(**{f"{server}__host": "0.0.0.0", f"{server}__tls_port": free_port()})
    with feedpost.serving():
        yield feedpost.json("account")


def test_off_loopback_imap_takes_no_password_without_tls(public, authority):
    log_in = f"LOGIN reader {public['password']}"
    with Connection(public["imap_port"]) as client:
        assert b"LOGINDISABLED" in client.greeting and b"AUTH=" not in client.greeting
        client(log_in, "NO [PRIVACYREQUIRED]")
        client("AUTHENTICATE PLAIN", "NO")
        client.send(b"t STARTTLS\r\nsmuggled NOOP\r\n")
        client.reply()
        client.encrypt(authority.client_context())
        offers = client("CAPABILITY").text
        assert "AUTH=PLAIN" in offers and "STARTTLS" not in offers and "smuggled" not in offers
        client(log_in)
    with Connection(public["imap_tls_port"], authority.client_context()) as client:
        client(log_in)
        client.append("INBOX", mail("x" * 3_000_000))
        client("SELECT INBOX")
        assert len(client("FETCH 2 BODY[]").text) > 6_000_000


def test_off_loopback_smtp_takes_no_password_without_tls(public, authority):
    with smtplib.SMTP("localhost", public["smtp_port"], "client") as client:
        client.ehlo()
        assert client.docmd("AUTH", "PLAIN " + plain("", "reader", public["password"]))[0] == 538
        client.starttls(context=authority.client_context())
        assert client.login("reader", public["password"])[0] == 235
    with smtplib.SMTP_SSL("localhost", public["smtp_tls_port"], "client", context=authority.client_context()) as client:
        assert client.login("reader", public["password"])[0] == 235


def test_a_renewed_certificate_is_picked_up_and_a_broken_one_is_not(public, authority):
    def served():
        return [ssl.get_server_certificate(("127.0.0.1", public[f"{each}_tls_port"])) for each in ("imap", "smtp")]

    old = served()
    authority.key.write_text("half written")
    assert served() == old
    authority.issue()
    assert served() == [authority.certificate.read_text()] * 2 != old


def test_connections_that_never_shake_hands_are_limited_too(public):
    with ExitStack() as stack:
        place = ("127.0.0.1", public["imap_tls_port"])
        silent = [
            stack.enter_context(socket.create_connection(place, 15)) for _ in range(limits.MAX_ANONYMOUS_PER_PEER + 1)
        ]
        assert silent[-1].recv(1) == b""


def test_limits_before_login(login):
    with Connection(login.port) as client:
        client("LOGIN reader {100000}", "NO [TOOBIG]")
        client.send(b"t LOGIN reader {100000+}\r\n")
        assert client.response().startswith(b"* BYE")
    with Connection(login.port) as client:
        client.send(b"x" * 66000)
        assert client.response().startswith(b"* BYE")
    with Connection(login.port) as client:
        client.send(b"?\r\n" * 10)
        assert [client.response()[:5] for _ in range(11)][-1] == b"* BYE"


def test_strangers_are_limited_and_do_not_disturb_those_inside(login):
    with login.bare() as inside:
        with ExitStack() as stack:
            greetings = [stack.enter_context(Connection(login.port)).greeting[:5] for _ in range(51)]
            assert greetings == [b"* OK "] * limits.MAX_ANONYMOUS_PER_PEER + [b"* BYE"]
            inside("NOOP")
        assert eventually(lambda: Connection(login.port).greeting.startswith(b"* OK"))


def test_limits_after_login(login):
    with login.bare("INBOX") as client:
        client("APPEND INBOX {99999999999}", "NO [TOOBIG]")
        for keys in ("(" * 5000 + "ALL" + ")" * 5000, "NOT " * 5000 + "ALL", "OR ALL " * 5000 + "ALL"):
            client(f"SEARCH {keys}", "BAD")
        assert (
            client.search("OR SEEN " * 500 + "UID 1:4294967295")
            == client.search("OR " * 500 + "ALL " * 500 + "1")
            == [1]
        )
        for charset in ("hex", "punycode", "unicode_escape", "undefined"):
            client(f"SEARCH CHARSET {charset} ALL", "NO [BADCHARSET")
        nested = b"".join(b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(5000))
        client.append("INBOX", nested)
        assert "octet-stream" in client("FETCH 2 BODYSTRUCTURE").text


@pytest.mark.parametrize(("charset", "text"), [("PunyCode", b"bcher-kva"), ("iso-2022-jp-2", b"\x1b.J\x1bNa bcher")])
def test_text_that_cannot_be_decoded_is_searched_as_it_is(login, charset, text):
    with login.bare("INBOX") as client:
        client.append("INBOX", f"Content-Type: text/plain; charset={charset}\r\n\r\n".encode() + text)
        assert client.search("BODY bcher") == [2]


def test_search_words_that_cannot_be_decoded_are_refused(login):
    with login.bare("INBOX") as client:
        client('SEARCH CHARSET iso-2022-jp-2 BODY "\x1b.J\x1bNa"', "NO [BADCHARSET")


def test_a_client_that_does_not_read_stalls_nobody(login):
    with login.bare("INBOX") as slow, login.bare("INBOX") as other:
        slow.append("INBOX", mail("x" * 1_000_000))
        slow.send(b"t FETCH 2 BODY.PEEK[]\r\n" * 200)
        other(r"STORE 1 FLAGS \Deleted")
        other("EXPUNGE")
        assert other.search("ALL") == [2]


def test_a_second_serve_on_one_home_is_refused(feedpost, login):
    assert "imap.port" in feedpost("serve", code=1).err
    assert "already serving" in Feedpost(feedpost.home)("serve", code=1).err


WORDS = """FETCH UID SEARCH STORE COPY LIST LSUB STATUS APPEND ID INBOX 1 0 1:* * ( ) [ ] BODY BODY[ BODY[1.MIME] HEADER
    <0.1> FLAGS +FLAGS \\Seen \\ " "" % OR NOT SINCE 31-Feb-2020 CHARSET {1+}\r\nx é \0 99999999999 RETURN MESSAGES"""


def test_no_command_is_left_unanswered(login):
    with login.bare("INBOX") as client:

        @given(st.sampled_from(WORDS.split()[:10]), st.lists(st.sampled_from(WORDS.replace("\n  ", "").split(" "))))
        def ask(verb, words):
            assert client(" ".join([verb, *words]), expect="").result.split()[0] in (b"OK", b"NO", b"BAD")

        ask()

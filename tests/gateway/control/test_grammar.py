"""Commands as mail clients really write them."""

import pytest

from gateway.control import grammar, request_parser
from gateway.control.grammar import Command

URL = "https://blog.example/feed?a=1&b=2"
LONG = "https://blog.example/" + "x" * 30
SUBSCRIBE = [Command("subscribe", URL)]
IN_TECH = [Command("subscribe", URL, "Tech News")]
FLOWED = "Content-Type: text/plain; format=flowed; delsp=yes\n"
HTML = "Content-Type: text/html; charset=utf-8\n"


def parse(body, subject="", headers=""):
    request = request_parser.read(f"Subject: {subject}\n{headers}\n{body}".replace("\n", "\r\n").encode())
    return grammar.parse(
        request.subject if request.subject_is_own else "", request.lines, has_files=bool(request.files)
    )


@pytest.mark.parametrize(
    ("mail", "commands"),
    [
        ((f"subscribe {URL}",), SUBSCRIBE),
        (("", f"Subscribe\n <{URL}>"), SUBSCRIBE),
        ((f"SUBSCRIBE {URL}", f"subscribe {URL}"), SUBSCRIBE),
        ((URL, "subscribe"), SUBSCRIBE),
        ((f"{URL}\n\nSent from my iPhone", "A page"), SUBSCRIBE),
        ((f"Hi,\n\nplease subscribe to {URL}.\n\nThanks\nhttps://me.example",), SUBSCRIBE),
        ((f"subscribe\u00a0{URL}<{URL}> in Tech News",), IN_TECH),
        ((f"subscribe {URL}\n<{URL}> in Tech News",), IN_TECH),
        ((f"subscribe\n{URL}\nin Tech News",), IN_TECH),
        ((f'subscribe <{URL[:20]}\n{URL[20:]}> in\n"Tech News"',), IN_TECH),
        ((f"subscribe {LONG} in Tech\nNewsletters",), [Command("subscribe", LONG, "Tech Newsletters")]),
        ((f"subscribe {LONG} in Tech\nThanks",), [Command("subscribe", LONG, "Tech")]),
        ((f"subscribe {URL[:20]} \n{URL[20:]} in Tech  \nNews\n", "", FLOWED), IN_TECH),
        ((f'<div>subscribe&nbsp;<a href="{URL}">A\nblog</a> in <b>Tech</b> News</div>', "", HTML), IN_TECH),
        (("subscribe blog.example every 2 hours in A/B",), [Command("subscribe", "blog.example", "A/B", "2 hours")]),
        ((f"subscribe {URL} in Every Day every 1h30m",), [Command("subscribe", URL, "Every Day", "1h30m")]),
        (
            ("unsubscribe “My Blog”\nList\nexport.",),
            [Command("unsubscribe", "My Blog"), Command("list"), Command("export")],
        ),
        (("help\n-- \nunsubscribe Blog",), [Command("help")]),
        (("On Monday, a feed wrote:\n> unsubscribe Blog\n\nlist",), [Command("list")]),
        (("list\n---------- Forwarded message ---------\nunsubscribe Blog",), [Command("list")]),
        (("list\n\nFrom: Blog\nSent: Monday\n\nunsubscribe Blog",), [Command("list")]),
        (('list<blockquote>help</blockquote><div class="moz-signature">export</div>', "", HTML), [Command("list")]),
        ((f"Please subscribe to {URL} in Tech News, please.",), IN_TECH),
        ((f"subscribe {URL}<https://checker.example/?u=1>",), SUBSCRIBE),
        ((f"subscribe {URL}\n{LONG}",), [*SUBSCRIBE, Command("subscribe", LONG)]),
        ((f"subscribe {LONG}/0123456789\nab/feed.xml",), [Command("subscribe", LONG + "/0123456789ab/feed.xml")]),
        ((f"subscribe {URL} \nsubscribe {LONG}", "", FLOWED), [*SUBSCRIBE, Command("subscribe", LONG)]),
        ((f'<pre>subscribe <a href="{URL}">it</a>\nlist</pre>', "", HTML), [*SUBSCRIBE, Command("list")]),
        (("My Blog\n\nBye", "unsubscribe"), [Command("unsubscribe", "My Blog", is_bare_line=True)]),
        (("A\nB\nThanks", "unsubscribe"), [Command("unsubscribe", name, is_bare_line=True) for name in "AB"]),
        ((URL, "Mute Magazine"), SUBSCRIBE),
        ((f"Pause Planet\n{URL}", "Pause Planet"), SUBSCRIBE),
        ((f"Raw Story {URL}", "Raw Story"), SUBSCRIBE),
        ((URL, "unsubscribe from this"), [Command("unsubscribe", URL)]),
        ((f"Ann\n{URL}", "pause Blog"), [Command("pause", "Blog")]),
        (("Mute Magazine writes:\n\n> text\n\nlist",), [Command("list")]),
        (("Mute Magazine <m@feedpost.localhost>\nwrites:\n> text\n\nlist",), [Command("list")]),
        (('mute "a", please.\nset b=c.',), [Command("mute", '"a"'), Command("set", "b=c")]),
        ((f"- {URL}", "subscribe"), SUBSCRIBE),
        (('<p>li\x01st</p>&#1;<a href="http://a\x0b.example">\x02</a>', "", HTML), [Command("list")]),
        (("", "Re: unsubscribe Blog"), []),
        (("", "unsubscribe Blog", "In-Reply-To: <1@x>\n"), []),
        (("Subject: list\n\nlist", "", "Content-Type: message/rfc822\n"), []),
        (("List of things\nHelp me\nRemove the lid",), []),
    ],
)
def test_commands(mail, commands):
    parsed = parse(*mail)
    assert (parsed.commands, parsed.mistakes) == (commands, [])


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (f"subscibe {URL}", "Did you mean 'subscribe'"),
        ("subscribe", "needs a feed"),
        ("subscribe my blog", "needs a web address"),
        (f"subscribe {URL} Tech", "not understood"),
    ],
)
def test_mistakes_get_advice(body, advice):
    parsed = parse(body)
    assert parsed.commands == [] and advice in parsed.mistakes[0]


@pytest.mark.parametrize("header", ["Auto-Submitted: auto-replied", "Precedence: bulk", "List-Id: <a.b>"])
def test_automatic_mail_is_recognised(header):
    assert request_parser.read(f"{header}\n\nlist".encode()).is_automatic


def in_parts(count, header=""):
    return "Content-Type: multipart/mixed; boundary=b\n\n" + f"--b\n{header}\nlist\n" * count


@pytest.mark.parametrize(
    ("mail", "problem"),
    [
        (in_parts(150, f"Content-Type: text/plain; name={'n' * 200}\n"), ""),
        (f"References: {'<a@b> ' * 20_000}\n\nlist", ""),
        (in_parts(10**5), "more than 200 parts"),
        (f"Subject: {'list ' * 10**6}\n\n", "too long"),
        (f"Content-Type: text/plain{'; a=b' * 10**6}\n\nlist", "too long"),
        (request_parser.stand_in_for_oversized(b"").decode().partition("\n")[2], "larger than 30 MB"),
        (f"Content-Type: text/plain {'(' * 5000}\n\nlist", "malformed Content-Type"),
    ],
    ids=["many files", "a long thread", "parts", "subject", "parameters", "size", "nested comments"],
)
def test_a_message_past_a_limit_is_refused_with_the_cause(mail, problem):
    request = request_parser.read(f"Message-ID: <1@x>\n{mail}".encode())
    assert request.message_id == "<1@x>" and problem in request.problem and bool(problem) == bool(request.problem)
    assert not (problem and (request.subject or request.lines or request.files))


@pytest.mark.parametrize("header", ["Content-Type: text/plain; bo*", "Content-Disposition: inline; name*"])
def test_a_header_cut_short_is_read_or_named(header):
    request = request_parser.read(f"{header}\n\nlist".encode())  # which of the two depends on the version of Python
    assert request.lines == ["list"] or f"malformed {header.partition(':')[0]}" in request.problem


def test_a_signed_remark_on_an_item_subscribes_to_nothing():
    assert grammar.parse("", ["Nice article!", "", "Ann", URL], has_topic=True).commands == []
    assert grammar.parse("", [URL], has_topic=True).commands == SUBSCRIBE

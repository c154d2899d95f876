import re
from datetime import UTC, datetime
from email.header import decode_header, make_header

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.common.markup import one_line
from gateway.common.model import Enclosure, Item
from gateway.compose import cleaning, messages, plain
from tests.support.composing import message_for
from tests.support.program import parse, text_of

BASE = "https://blog.example/posts/1"


def raw(title_of_feed="Blog", **fields):
    sender = messages.Sender(title_of_feed, "blog-1", "en_GB", "reader@x.example", "feeds@x.example")
    return message_for(Item(**{"base": BASE} | fields), sender, "<1@x.example>", 1_600_000_000)


def as_text(html):
    links = plain.Links()
    return plain.render(cleaning.clean(html, BASE), links), links.listing()


def test_headers_and_parts():
    message = parse(
        raw(
            'Tides, "daily"',
            title="High water",
            link="https://blog.example/é 1",
            html="<p>Soon</p>",
            author="Ann",
            published=datetime(2020, 3, 2, tzinfo=UTC),
            tags=("Sea", "a,b", "Café"),
            comments="https://blog.example/c",
            enclosures=(Enclosure("https://blog.example/e.mp3", "audio/mpeg", 12_300_000, 3720),),
        )
    )
    [sender] = message["From"].addresses
    assert (sender.display_name, sender.username) == ('Tides, "daily"', "blog-1")
    assert message["List-Id"].endswith("<blog-1.feedpost.localhost>") and "feeds@x.example" in message["Reply-To"]
    assert f"<{message['Content-Base']}>" == message["Archived-At"] == "<https://blog.example/%C3%A9%201>"
    assert (message["Keywords"], message["Content-Language"]) == ('Sea, "a,b", Café', "en-GB")
    assert [part.get_content_type() for part in message.walk()] == ["multipart/alternative", "text/plain", "text/html"]
    for body in (text_of(message), text_of(message, "html")):
        assert all(each in body for each in ("Ann", "2 March 2020", "1 h 2 min · 12.3 MB", "blog.example/c", "Soon"))


@pytest.mark.parametrize(
    ("fields", "subject"),
    [({"html": "<p>" + "word " * 40}, "word " * 14 + "word…"), ({"link": BASE}, BASE), ({"guid": "1"}, "(no title)")],
)
def test_the_subject_of_an_untitled_item(fields, subject):
    assert parse(raw(**fields))["Subject"] == subject


AWKWARD = st.lists(
    st.sampled_from(
        [
            "\r\n",
            "Bcc: x",
            "\n--=_alternative--\n",
            "=?utf-8?q?a?=",
            '"',
            "\\",
            "\x1b",
            "\0",
            " ",
            "漢",
            "😀",
            "x" * 300,
            "\u2028",
        ]
    )
    | st.text(max_size=5),
    max_size=8,
).map("".join)


@given(AWKWARD, AWKWARD, AWKWARD)
def test_any_text_stays_text(title, name, html):
    title = one_line(title)
    data = raw(one_line(name) or "x", title=title, html=html, tags=(title, name), link=BASE + one_line(html))
    head, message = data.partition(b"\n\n")[0], parse(data)
    assert head.isascii() and not re.search(rb"[\x00-\x08\x0b-\x1f\x7f]", data)
    assert max(map(len, data.split(b"\n"))) <= 998 and all(len(word) <= 75 for word in re.findall(rb"=\?\S+", head))
    assert "Bcc" not in message and len(message["From"].addresses) == 1
    assert [part.defects for part in message.walk()] == [[], [], []] and "</html>" in text_of(message, "html")
    if 0 < len(title) <= 1000:
        assert message["Subject"] == title == str(make_header(decode_header(dict(message.raw_items())["Subject"])))


def test_cleaning_keeps_content_and_drops_what_acts_or_colours():
    cleaned = cleaning.clean(
        '<style>p{}</style><script>x</script><p style="color:#000" onclick="x">Hi <a href="javascript:x">a</a>'
        '<a href="../b">b</a><img src="//cdn.example/i.png" onerror="x"></p><form><input></form><base href="/">',
        BASE,
    )
    assert cleaned == '<p>Hi <a>a</a><a href="https://blog.example/b">b</a><img src="https://cdn.example/i.png"></p>'


def test_players_become_links():
    html = '<iframe src="//www.youtube.com/embed/abcdefghijk?x=1"></iframe><video><source src="v.mp4"></video>'
    assert (
        as_text(html)[1]
        == "[1] https://i.ytimg.com/vi/abcdefghijk/hqdefault.jpg\n[2] https://www.youtube.com/watch?v=abcdefghijk\n[3] https://blog.example/posts/v.mp4"
    )


def test_endless_nesting_keeps_its_text():
    assert as_text("<div>" * 200_000 + "deep")[0] == "deep"


def test_plain_text():
    text, links = as_text(
        '<h2>Head</h2><p>One\n <a href="/a">link</a>, <a href="/a">again</a> &amp; <a href="https://x.example/">'
        'https://x.example/</a><br>next</p><ol start="3"><li><p>a</p><ul><li>b</li></ul></li><li>c</li></ol>'
        "<blockquote><p>q1</p><p>q2</p></blockquote><pre>if a &lt; b:\n\n  go()</pre>"
        '<table><tr><th>x</th><td>y</td></tr></table><img src="/p.png" alt="A cat">'
    )
    assert text.split("\n") == [
        *("## Head", "", "One link [1], again [1] & https://x.example/", "next", ""),
        *("3. a", "   * b", "4. c", "", "> q1", ">", "> q2", ""),
        *("    if a < b:", "", "      go()", "", "x | y", "", "[Picture: A cat][2]"),
    ]
    assert links == "[1] https://blog.example/a\n[2] https://blog.example/p.png"


TAGS = [
    f"<{slash}{name}>"
    for name in ["ul", "ol", "li", "pre", "blockquote", "table", "td", "a", "p", "svg", "math", "br"]
    for slash in ("", "/")
]


@given(st.lists(st.sampled_from([*TAGS, "Ω"]), max_size=30).map("".join))
def test_any_tag_soup_renders_all_its_words(soup):
    assert as_text(soup)[0].count("Ω") == cleaning.clean(soup, BASE).count("Ω")

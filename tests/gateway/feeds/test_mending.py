import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway import feeds
from gateway.common.errors import NotAFeed
from gateway.common.markup import visible_text
from gateway.feeds import mending, xml
from tests.support.site import post, rss

LAST = post(9, title="Fish & chips <today>", text="<p>1 &lt; 2</p>", extra="<category><![CDATA[a --> b]]></category>")


def parse(text):
    return feeds.parse(text.encode(), "https://blog.example/")


@pytest.mark.parametrize(
    ("inside", "title", "text"),
    [
        ("<title>R&D &nbsp;caf&eacute; &nosuch;</title>", "R&D café &nosuch;", ""),
        ("<title>a\x00b&#1;c&#146;d</title>", "abc’d", ""),
        ("<title>1 < 2 <3</title>", "1 < 2 <3", ""),
        ("<title>Why <details> wins</title>", "Why <details> wins", ""),
        ("<title>T</title><description><p>One<br>two<p>three &amp; <b>four</description>", "T", "One two three & four"),
        ("<title>T</title><description>a</i> <a href=x?a=1&b=2 class>b</a></description>", "T", "a b"),
        ("<title>T</title><description><![CDATA[R&D &lt; \x06]]></description>", "T", "R&D <"),
        ("<title>T</title><description><![CDATA[<p>unended</description>", "T", "unended"),
        ("<title>T</title><content:encoded>undeclared</content:encoded>", "T", "undeclared"),
        ('<TITLE>T</title><enclosure url="https://a.example/?a&b" url="x"><description>d</description>', "T", "d"),
        ("<title>T</title><description><![CDATA[typo]></description>", "T", "typo"),
        ("<title>T</title><author><![CDATA[a</author>", "T", ""),
        ("<title>T</title><description>Type <!-- to start</description>", "T", "Type <!-- to start"),
        ("<title>T</title><description><p>a</p><p>b</p><guid>1</guid>", "T", "a b"),
        ("<title>T</title><description>if a<b and c>d</description>", "T", "if a<b and c>d"),
        ("<title>T</title><description><![CDATA[<script><![CDATA[x]]></script><p>b</p>]]></description>", "T", "b"),
        ("<title>T</title><!-- a -- b --><description>d</description>", "T", "d"),
    ],
)
def test_a_fault_stays_in_its_item(inside, title, text):
    feed = parse(rss(f"<item>{inside}</item>", LAST))
    assert [(each.title, visible_text(each.html)) for each in feed.items] == [
        (title, text),
        ("Fish & chips <today>", "1 < 2"),
    ]
    assert not feed.cut_off


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "<br /><b>Warning</b>: headers already sent\n<?xml version='1.0'?>" + text,
        lambda text: text + "<script>stats()</script>",
        lambda text: text.replace("</item>", "", 1),
        lambda text: text.replace("</channel>", ""),
        lambda text: text.replace("</rss>", ""),
        lambda text: text.replace("</channel>", "<!-- <item><title>Old</title></item> --></channel>"),
        lambda text: text.replace("<channel>", '<channel xmlns="urn:own">'),
        lambda text: text.replace("<rss ", '<rss xmlns="http://www.w3.org/2005/Atom" '),
    ],
)
def test_faults_around_the_items(damage):
    assert parse(damage(rss(1, 2))) == parse(rss(1, 2))


def test_entities_are_never_expanded_or_fetched(tmp_path):
    (tmp_path / "secret").write_text("hush")
    dtd = (
        f'<!DOCTYPE rss [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;"><!ENTITY f SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    )
    assert parse(dtd + rss("<item><title>&b; &f; end</title></item>")).items[0].title == "&b; &f; end"


def test_a_feed_cut_anywhere_yields_exactly_its_complete_items():
    whole = rss(1, "<item><title><![CDATA[a <b> c]]></title></item>", 3)
    for length in range(whole.index("<item>"), whole.index("</rss>")):
        feed = parse(whole[:length])
        assert feed.cut_off and feed.items == parse(whole).items[: whole[:length].count("</item>")], length


PIECES = (
    "<item> </item> <title> </title> <description> </description> <a:b <br> <p > / = \" ' & &amp; &#0; x <![CDATA[ ]]> "
    "<!-- --> <?xml?> xmlns:a= xmlns= xml:id= </channel> \x01 é <"
)


@given(st.lists(st.sampled_from([*PIECES.split(" "), " "]), max_size=40).map("".join))
def test_mending_gives_well_formed_xml(middle):
    assert xml.strictly(mending.mend(f"<rss><channel>{middle}</channel></rss>")[0]).tag.endswith("rss")


@given(st.integers(0, 600), st.binary(max_size=8))
def test_damage_never_crashes_the_parser(position, junk):
    body = rss(1, 2).encode()
    try:
        feed = feeds.parse(body[:position] + junk + body[position + 3 :], "https://blog.example/")
    except NotAFeed:
        assert position < 30
    else:
        assert feed.items

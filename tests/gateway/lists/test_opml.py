import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.common import categories
from gateway.common.errors import UserError
from gateway.common.markup import decode_entities, one_line
from gateway.common.model import FeedSpec
from gateway.lists import opml

A, B = "https://a.example/feed", "https://b.example/feed"


def read(body):
    contents = opml.read(f"<opml><body>{body}</body></opml>".encode())
    return [(feed.title, feed.url, feed.category) for feed in contents.feeds]


def test_nesting_the_category_attribute_and_any_letter_case():
    body = f'<outline text="X"><OUTLINE Title="Y"><outline TEXT="a" xmlurl=" {A} "/></OUTLINE></outline>'
    assert read(body + f'<outline text="b" XMLURL="{B}" category="/P/Q,/R"/>') == [("a", A, "X/Y"), ("b", B, "P/Q")]


@pytest.mark.parametrize(("folder", "category"), [("a", "News"), ("Solo", "News/Solo")])
def test_only_a_wrapper_that_bears_its_feeds_title_is_collapsed(folder, category):
    body = f'<outline title="News"><outline title="{folder}"><outline title="a" xmlUrl="{A}"/></outline></outline>'
    assert read(body) == [("a", A, category)]


@pytest.mark.parametrize(
    ("attributes", "title", "url"),
    [
        (f'text="R&D" xmlUrl="{A}?a=1&copy=2&amp;b"', "R&D", A + "?a=1&copy=2&b"),
        (f'text="The "Best" one" xmlUrl="{A}"', 'The "Best" one', A),
        (f'text="12" records" xmlUrl="{A}"', '12" records', A),
        (f'text="a" description="<a href="x" target="_blank">b</a><br/>" xmlUrl="{A}"', "a", A),
        (f"text='Ann's <3' xmlUrl='{A}'", "Ann's <3", A),
        (f'text="caf&eacute;"xmlUrl="{A}" isOpen', "café", A),
        (f'text="a" description="<a href="x" title="me">b</a><p><!-- c" xmlUrl="{A}"', "a", A),
        (f"text=a xmlUrl={A} ", "a", A),
        ('text="a\x0b" xmlUrl="feed://a.example/feed"', "a", "http://a.example/feed"),
    ],
)
@pytest.mark.parametrize("ending", ["/>", "></outline>", ">"])
def test_ill_formed_outlines_lose_nothing(attributes, title, url, ending):
    body = f'<outline text="F"><outline {attributes}{ending}<outline text="b" xmlUrl="{B}"/></outline>'
    assert read(body + f'<!-- <outline xmlUrl="{B}2"/> --><outline text="c" xmlUrl="{B}3"/>') == [
        (title, url, "F"),
        ("b", B, "F"),
        ("c", B + "3", ""),
    ]


def test_what_is_skipped_is_reported():
    body = (
        '<outline text="Bare"/><outline text="File" xmlUrl="file:///etc/passwd"/><outline text="Cut" xmlUrl="http://a'
    )
    contents = opml.read(f'<opml><body><outline xmlUrl="{A}"/>{body}'.encode())
    assert [feed.url for feed in contents.feeds] == [A]
    assert [line.partition(":")[0] for line in contents.skipped] == ["Bare", "File", "Cut"]


@pytest.mark.parametrize("data", [b"", b"<rss/>", b"<opml>" + b"<outline>" * 5000], ids=range(3))
def test_what_cannot_be_a_list_is_refused(data):
    with pytest.raises(UserError):
        opml.read(data)


NAMES = st.text("ab&<>\"'/ é.", min_size=1, max_size=6).map(one_line).filter(lambda x: x and x == decode_entities(x))


@given(st.lists(st.tuples(NAMES, NAMES.map(categories.clean)), max_size=6))
def test_export_then_import_changes_nothing(pairs):
    feeds = [FeedSpec(f"{A}?n={n}&x", title, category) for n, (title, category) in enumerate(pairs)]
    assert set(opml.read(opml.write(feeds)).feeds) == set(feeds)

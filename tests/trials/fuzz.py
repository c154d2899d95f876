"""Mutates samples, and hands them to our own parsers. Run: python -m tests.trials.fuzz [SECONDS EACH] [TARGET...]

Hypothesis chooses the mutations. A target may refuse its input, and may not fail in any other way.
"""

import random
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from gateway import feeds
from gateway.archives.uploads import Upload
from gateway.commands import feed_lists, parcels
from gateway.common.errors import UserError
from gateway.common.model import Item
from gateway.compose import article, sending
from gateway.control import authority, grammar, request_parser
from gateway.identity import keys
from gateway.pages import documents, embedded, fulltext, mirror, node_tree, picking, rules, selectors, stories, watching
from gateway.web import autoconfig
from mailstore.imap import describing
from mailstore.mime import structure, text
from tests.benchmarks.pipeline import SENDER
from tests.gateway.archives import test_formats
from tests.gateway.desktop.test_routes import AUTOCONFIG
from tests.mailstore.nntp.test_server import bare
from tests.support.composing import message_for
from tests.support.environment import DATA, ROOT, isolate
from tests.support.exports import zipped
from tests.support.program import Feedpost
from tests.support.site import Site, entry, rss

URL = "https://blog.example/feed"
SIGNS = [
    *(bytes([sign]) for sign in b"<>&\"'\\/=:;,()[]{}*%@#?-. \t\n\0\x7f\xff"),
    *rb"""<![CDATA[ ]]> <!-- --> &#0; &#xD800; &#99999999; \ud800 <item> </item> <outline <a <img <li> </ul> <pre> </a>
    xml:base="// http://[ =?utf-8?b? =?x?q?= ?= charset= utf-16 idna boundary= multipart/ message/rfc822 *0*= ''
    99999999999999999999 -1 1e999 0000-00-00 9999-12-31T23:59:59-23:59 0001-01-01T00:00:00+23:59""".split(),
    *(sign.encode() for sign in "²İ٣\u2028\ufeff\u202e😀"),
]
MAIL = (
    b'From: "A, B" <a@b.example> (c), g: d@e;\nSubject: =?utf-8?q?subscribe?= https://a.example in A every 2h\n'
    b"Message-ID: <1@a>\nIn-Reply-To: <2@a>\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"
    b"Content-Type: text/plain; charset=utf-8; format=flowed\nContent-Transfer-Encoding: quoted-printable\n\n"
    b'set Blog keep=3D9d\nmute "a" in Blog\nmove A to B\n--b\nContent-Type: text/html\n\n<p><a href="http://a">list</a>\n--b\n'
    b"Content-Type: message/rfc822\nContent-Disposition: attachment; filename*0*=utf-8''a%20; filename*1=b\n\nSubject: x\n\ny\n--b--\n"
)
IMAP = b"""FETCH 1:* (UID ENVELOPE BODYSTRUCTURE BODY.PEEK[1.MIME]<0.9> BODY[HEADER.FIELDS.NOT (To)])
UID SEARCH CHARSET UTF-8 OR (SINCE 1-Jan-2020 LARGER 5) NOT HEADER Subject "a" UID 1,2:*
STORE 1 +FLAGS.SILENT (\\Seen Label)
LIST (SUBSCRIBED) "" ("%" "U*") RETURN (CHILDREN STATUS (MESSAGES))
STATUS "Unsorted" (UNSEEN UIDNEXT)
RENAME "A/&AOk-" "B"
ID ("name" NIL)"""
NNTP = b"""GROUP feeds.unsorted\nLISTGROUP feeds.unsorted 1-2\nOVER 1-\nHDR :bytes <a@b>\nXPAT Subject 1- *[a-z]?\nARTICLE 1
NEWNEWS *,!x 20200101 000000 GMT\nNEWGROUPS 200101 000000\nLIST ACTIVE f*"""
PAGE = b'<base href="/"><header><nav><a href=/a>A</a></nav></header><main><table><td><ul class=a>%b</ul></main>' % (
    b"".join(b'<li><h2><a href="/s/%d?a=1#b" title="t">Story <img alt=x> here...</a></h2>' % n for n in range(4))
)
STYLED = PAGE + b'<style>@import "a.css"; a{background:url( b.png )}</style><img srcset="a 1x, b 2x" style="x:url(c)">'
ITEM = (
    b'<p>$x^2$ \\(\\frac{a}{b}\\)<sup><a href="#fn1" id="r1">1</a></sup><pre><code class="language-python">if a: b</code></pre>'
    b'<table><tr><th colspan=2>a<tr><td rowspan=2>1<td>2</table><ol start=3 type=a><li id="fn1">Note <a href="#r1">back</a></ol>'
    b'<svg viewBox="0 0 9 9"><path d="M0 0"/></svg><math><mi>x</mi></math><iframe src="https://youtube.com/embed/a"></iframe>'
    b'<picture><source srcset="a.webp 2x"><img data-src="a.png" width=9 title="b c"></picture><del>\xd7\x90</del>'
    b"""<div class="twitter-embed" data-attrs='{"full_text":"a\\nb","url":"/t","photos":[{"img_url":"a.png"}]}'></div>"""
)
EMBEDDED = b'<script id="__NEXT_DATA__" type="application/json">{"posts": [%b]}</script>' % b",".join(
    b'{"title": "The story number %d", "url": "/s/%d", "date": "2020-01-02"}' % (n, n) for n in range(5)
)
LONG = rss(*(entry(f"T{n}", text="<p>a") for n in range(320))).encode()


def files(*patterns):
    return [path.read_bytes()[:6000] for pattern in patterns for path in sorted(DATA.glob(pattern))]


def feed(data):
    for item in feeds.parse(data, URL).items:
        keys.sight(item, keys.fingerprint(item))
        message_for(item, SENDER, "<1@a>", 0)


def command(data):
    request = request_parser.read(data)
    grammar.parse(request.subject, request.lines)


def mime(data):
    data = structure.with_crlf(data)
    describing.structure(part := structure.parse(data), extended=True)
    describing.envelope(data[: structure.header_end(data, 0, len(data))])
    text.of_body(part)


def page(data):
    stories.find(documents.as_html(data.decode(errors="replace"), URL))
    fulltext.extract(data.decode(errors="replace"), URL, "Story")


def item(data):
    article.write(one := Item(title="A", html=data.decode(errors="replace"), base=URL), "Blog")  # with no fallback
    made = message_for(one, SENDER, "<1@a>", 0)
    sending.addressed(made, "a@b.example", "c@d.example", "Tech", is_starred=True)
    sending.list_of([sending.headline(made)], SENDER, "<2@a>", 0)


def editor(data):
    document, chance, selector = documents.read(data, URL), random.Random(data), ""
    mirror.of_style_sheet(data.decode(errors="replace"), URL, str)
    if document.is_xml:
        node_tree.as_html(document)
        for node in node_tree.nodes(document)[:20]:
            node_tree.picked(document, node_tree.path(node, is_exact=chance.random() < 0.5))
        return
    mirror.of_page(document, str)
    for clicked in chance.choices(mirror.numbered(document), k=3):
        picking.field(document, chance.choice(("title", "date", "content")), clicked)
        selector = picking.pick(document, selector, chance.choice(selectors.PARTS), clicked)
        selectors.apply(document, selector)


def selector(data):
    selectors.marked(document := documents.read_html(PAGE, URL), text := data.decode(errors="replace"))
    selectors.apply(document, text)


def rule(data):
    rules.parse({"a.xml" if data.lstrip().startswith(b"<") else "a.toml": data})


def archive(data):
    with parcels.opened([Upload.of_bytes("export", data)]) as [parcel]:
        file_all(parcel)


def file_all(parcel):
    for found in parcel.items():
        keys.sight(found.item, keys.fingerprint(found.item))
        message_for(
            found.item, SENDER, " ".join(["<1@a>", *found.keywords]), found.date.timestamp() if found.date else 0
        )


def watched(data):
    document = documents.read_html(data, URL)
    embedded.stories(document)
    watching.read(document, "", None)


def long_feed(data):
    """The entries that were changed must be read as in the whole feed."""
    short, earlier = feeds.parse_changes(data, URL, "", LONG), set(feeds.parse(LONG, URL).items)
    if short.read_whole:
        assert set(short.read_whole().items) - earlier == set(short.items) - earlier


def header(data):
    found = authority.Header(data)
    return found.addresses("to", "from"), found.date, found.carries("secret")


def targets(stack):
    program = Feedpost(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "home")
    program("add", stack.enter_context(Site()).put("/feed", rss(1, 2)))
    stack.enter_context(program.serving())  # which fails if the log has a traceback
    # Each connects when its turn comes, or the server would have dropped it for being idle.
    mail = cache(lambda: stack.enter_context(program.login().bare("Unsorted")))
    news = cache(lambda: bare(program))

    def imap(data):
        line = data.replace(b"\n", b"").replace(b"\r", b"").rstrip(b"}")  # or it would announce a literal
        assert mail()(line, expect="").result.split()[0] in (b"OK", b"NO", b"BAD")

    def nntp(data):
        assert news()(data.replace(b"\n", b"").decode(errors="surrogateescape")) != 403

    def thunderbird(data):
        path = account / ("feeds.json" if b"destFolder" in data else "News.sbd/Blog")
        whole = path.read_bytes()
        path.write_bytes(data)
        try:
            with parcels.opened([account]) as [parcel]:
                file_all(parcel)
        finally:
            path.write_bytes(whole)

    account = test_formats.thunderbird_account(program.home.parent / "Feeds", URL)
    exports = [test_formats.text_of(shape).encode() for shape, *_ in test_formats.SHAPES.values()]
    lists = files("moving-in/feed2*/*", "moving-in/*/urls", "moving-in/*/*.cfg")
    return {
        "feeds": (
            feed,
            [*files("**/*.xml"), b'{"items": [{"id": "1", "content_html": "<p>a", "tags": ["b"]}, {"url": "/c"}]}'],
        ),
        "lists": (feed_lists.read, [*lists, program("export").raw, program("export", "--format", "bandit").raw]),
        "long-feeds": (long_feed, [LONG]),
        "archives": (archive, exports),
        "zips": (archive, [zipped({"a.json": each, "b.opml": program("export").raw}) for each in exports[:3]]),
        "thunderbird": (thunderbird, [(account / name).read_bytes() for name in ("feeds.json", "News.sbd/Blog")]),
        "watching": (watched, [PAGE, PAGE + EMBEDDED]),
        "commands": (command, [MAIL]),
        "mime": (mime, [MAIL]),
        "pages": (page, [PAGE]),
        "items": (item, [ITEM]),
        "editor": (editor, [PAGE, STYLED, *files("**/*.xml")[:3]]),
        "selectors": (selector, [b"row: ul.a > li:first-child; title: h2 a; except: nav", b"//li[1]/h2/a"]),
        "rules": (rule, [each.read_bytes() for each in sorted((ROOT / "config" / "rules").iterdir())]),
        "headers": (header, [b"To: A <a+secret@b.example>, g: c@d;\nDate: 1 Jan 2020 00:00 +0100\n" + MAIL]),
        "autoconfig": (
            lambda data: autoconfig.read(data, "a@b.example", "imap"),
            [AUTOCONFIG.format(host="h.example", port=143).encode()],
        ),
        "imap": (imap, IMAP.split(b"\n")),
        "nntp": (nntp, NNTP.split(b"\n")),
    }


def fuzz(target, samples, seconds):
    """Returns the number of inputs, and one input for each place that failed."""
    faults, tried = {}, 0
    edit = st.tuples(st.integers(0, 9999), st.integers(0, 12), st.sampled_from([b"", *SIGNS]) | st.binary(max_size=4))

    @settings(
        max_examples=500, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    @given(st.sampled_from(samples), st.lists(edit, min_size=1, max_size=8), st.randoms(use_true_random=True))
    def attempt(data, edits, chance):
        nonlocal tried
        for place, length, insertion in edits:
            at = (place + chance.randrange(len(data) + 1)) % (len(data) + 1)
            end = at + length if chance.randrange(2) else at
            data = data[:at] + insertion + data[end:]
            tried += 1
            try:
                with suppress(UserError):
                    target(data)
            except Exception as error:
                faults.setdefault((type(error), traceback.extract_tb(error.__traceback__)[-1][:2]), (data, error))

    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        attempt()
    return tried, list(faults.values())


if __name__ == "__main__":
    isolate()
    seconds, failed = float(sys.argv[1]) if sys.argv[1:] else 120, False
    with ExitStack() as stack:
        known = targets(stack)
        if unknown := set(sys.argv[2:]) - known.keys():
            sys.exit(f"There is no target '{min(unknown)}'. Choose from: {', '.join(known)}")
        for name in sys.argv[2:] or known:
            tried, faults = fuzz(*known[name], seconds)
            print(f"{name}: {tried:,} inputs, {len(faults)} kinds of fault", flush=True)
            for data, error in faults:
                failed = True
                print(data, *traceback.format_exception(error)[-4:], sep="\n", flush=True)
    sys.exit(failed)

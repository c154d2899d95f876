"""Link rules and field scripts, by themselves."""

import json

import pytest

from gateway.common.errors import UserError
from gateway.common.model import Item
from gateway.pages import documents, links, rules, scripts
from gateway.refresh.scraper import load_rules
from tests.support.environment import ROOT

EXAMPLES = load_rules(ROOT / "config" / "rules")
SHEET = '<?xml-stylesheet type="text/xsl" href="style/list.xsl"?>'


def xml(inside, url="https://clinic.example/news.xml"):
    return documents.read(f"{SHEET}<page>{inside}</page>".encode(), url)


def script(*steps):
    return scripts.parse("test.toml", {"pages": "*", "steps": [{"field": "content", **step} for step in steps]})


@pytest.mark.parametrize("prefix", ["", "page/", "/page/", "//"])
def test_a_link_rule_with_or_without_the_root(prefix):
    page = xml("<notices><notice><heading>Flu jabs</heading><target>n/17.xml</target></notice></notices>")
    rule = EXAMPLES.for_style_sheet(page.style_sheet)
    found = links.by_rule(page, prefix + rule.text_path, prefix + rule.address_path)
    assert [link[:2] for link in found] == [("https://clinic.example/n/17.xml", "Flu jabs")]


def test_one_missing_text_does_not_shift_the_rest():
    page = xml('<n to="1"><h>One</h></n><n to="2"/><n to="3"><h>Three</h></n>')
    assert [link.text for link in links.by_rule(page, "n/h", "n/@to")] == ["One", "", "Three"]


def test_the_example_scripts():
    page = xml("<heading>Jabs</heading><origin>Reprinted (Town Crier)</origin><text>a&lt;!--x-->&lt;br>  b</text>")
    item = scripts.filled(Item(), EXAMPLES.script_for("https://clinic.example/n/17.xml").run(page), "")
    assert (item.title, item.credit, item.author, item.html) == ("Jabs", "Town Crier", "Clinic desk", "a<br>\nb")
    html = '<meta name=keywords content="a, b"><article><h1>1 &lt; 2</h1>Posted on 2 May 2020<div class=body><p>my_sub <i>x</i><p>y'
    item = scripts.filled(
        Item(), EXAMPLES.script_for("https://harbour.example/news/1").run(documents.as_html(html, "")), ""
    )
    assert (item.title, item.tags, item.date.day, item.html) == ("1 < 2", ("a", "b"), 2, "my_sub x<br>\ny")


BODY = '<p>H<sub>2</sub>O is\n <strong>wet</strong><!-- no --></p><table><tr><td>m<sup>2</sup></td></tr></table><div><span>x</span><br/><img src="p.png"/></div>'
KEPT = ("sub", "/sub", "sup", "/sup", "b", "/b")
LONG_WAY = [
    *({"replace": old, "with": new} for old, new in (("/>", ">"), ("\n", ""))),
    {"replace_span": ["<!--", "-->"], "with": ""},
    *(
        {"replace": old, "with": new}
        for old, new in (("<p", "\\n<p"), ("</td>", "\n"), ("<div>", "\n"), ("<br>", "\n"))
    ),
    *({"replace": f"<{slash}strong>", "with": f"<{slash}b>"} for slash in ("", "/")),
    *({"replace": f"<{tag}>", "with": f"_{tag}_"} for tag in KEPT),
    {"replace": "<img", "with": "_img"},
    {"replace_span": ["<", ">"], "with": ""},
    *({"replace": f"_{tag}_", "with": f"<{tag}>"} for tag in KEPT),
    {"replace": "_img", "with": "<img"},
    {"tidy": True},
]


@pytest.mark.parametrize(
    "stored", [BODY, f"<![CDATA[{BODY}]]>", BODY.replace("<", "&lt;")], ids=["elements", "cdata", "escaped"]
)
@pytest.mark.parametrize(
    "steps", [LONG_WAY, [{"keep_tags": ["sub", "sup", "b", "img"]}]], ids=["step for step", "keep_tags"]
)
def test_breaks_bold_indices_and_pictures_survive(stored, steps):
    content = script({"xml": "正文"}, *steps).run(xml(f"<正文>{stored}</正文>"))["content"]
    assert content.replace("\n", "") == 'H<sub>2</sub>O is <b>wet</b>m<sup>2</sup>x<img src="p.png">'
    assert "</sup>\n" in content and "x\n<img" in content


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"xlm": "a"}, "has xlm"),
        ({"xml": "a["}, "not valid XPath"),
        ({"css": "a["}, "CSS"),
        ({"between": ["("]}, "two markers"),
        ({"replace": "a"}, "'with'"),
        ({"copy": "nothing"}, "no step before"),
    ],
)
def test_errors_name_the_file_and_the_step(step, words):
    written = ", ".join(f"{key} = {json.dumps(value)}" for key, value in step.items())
    text = f'pages = "*"\nsteps = [{{ field = "a", tidy = true }}, {{ field = "a", {written} }}]'
    with pytest.raises(UserError, match=f"mine.toml.*step 2.*{words}"):
        rules.parse({"mine.toml": text.encode()})


def test_a_link_rule_may_be_below_the_root_and_must_be_whole():
    site = "<xslsite><xslfile> https://a.example/s.xsl </xslfile><hreftext> a </hreftext>{}</xslsite>"
    whole = rules.parse(
        {"config.xml": f"<config><xmlhref>{site.format('<hreflink>b</hreflink>')}</xmlhref></config>".encode()}
    )
    assert whole.for_style_sheet("https://a.example/s.xsl") == ("config.xml", "a", "b")
    with pytest.raises(UserError, match=r"config.xml.*xslsite 1.*hreflink"):
        rules.parse({"config.xml": f"<xmlhref>{site.format('')}</xmlhref>".encode()})


def test_tidying_leaves_escaped_text_as_text():
    steps = [{"field": "content", "css": "p"}, {"field": "content", "tidy": True}]
    page = documents.as_html("<p>&lt;stdio.h&gt;   &eacute;</p>", "https://a.example/")
    assert scripts.parse("a", {"pages": "*", "steps": steps}).run(page)["content"] == "&lt;stdio.h&gt; é"

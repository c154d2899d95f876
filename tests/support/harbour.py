"""A site with no feed, and one of XML pages with a style sheet."""

from tests.support.site import PICTURE

STORIES = ["Spring tides close the causeway", "New pilot boat arrives on Friday", "Dredging of the inner basin begins"]
BRIEFS = ["Ferry timetable for the winter", "Lighthouse open day is back"]
STYLE = """
@import "fonts.css";
body { margin: 0; font: 16px/1.5 Georgia, serif; color: #222; background: #fbf8f1 }
header { padding: 18px 32px; background: #14405c } header a { color: #fff; margin-right: 18px }
#content { display: grid; grid-template-columns: 2fr 1fr; gap: 32px; padding: 12px 32px }
.story { padding: 4px 0 4px 110px; margin: 14px 0; background: url(../tide.png) no-repeat 0 10px / 96px }
h2 { margin: 0; font-size: 20px } h2 a, li a { color: #14405c } p { margin: 4px 0 } small { color: #777 }
article { padding: 12px 32px; max-width: 640px }
"""


def _page(body):
    head = '<title>Harbour News</title><link rel="stylesheet" href="/css/site.css">'
    menu = '<header><a href="/">Harbour News</a><a href="/about">About</a><a href="/contact">Contact</a></header>'
    return f"<!DOCTYPE html><html><head>{head}</head><body>{menu}{body}</body></html>"


def _story(number, title, kind=""):
    return (
        f'<div class="css-{number}x9q2z story {kind}"><h2 class="sc-bdVaJa"><a href="/news/{number}">{title}</a></h2>'
        f'<small>Updated 1 May 2020</small> <small class="posted">{number + 2} March 2020</small>'
        f'<p>What the harbour office says of it, in brief.</p><a class="talk" href="/talk/{number}">Discuss</a></div>'
    )


def publish(site, stories=STORIES):
    """Returns the address of the list."""
    rows = [_story(number, title) for number, title in enumerate(stories)]
    rows.insert(1, _story(8, "Buy the finest rope today", "sponsored"))
    briefs = "".join(f'<li><a href="/news/{number}">{title}</a></li>' for number, title in enumerate(BRIEFS, 6))
    site.put("/css/site.css", STYLE, content_type="text/css")
    site.put("/css/fonts.css", "h2 { letter-spacing: 1px }", content_type="text/css")
    site.put("/tide.png", PICTURE, content_type="image/png")
    for number, title in [*enumerate(stories), *enumerate(BRIEFS, 6)]:
        article = (
            f'<article id="post-{number}"><h1>{title}</h1><p class="byline">By Ann Weir, in port</p>'
            f'<time datetime="2020-03-0{number + 1}T09:00:00Z">Long ago</time> <cite>Town Crier</cite>'
            f'<div class="body"><p>The <em>whole</em> text of story {number}.</p><p>ADVERT  It goes on.</p></div></article>'
        )
        site.put(f"/news/{number}", _page(article), content_type="text/html")
    body = f'<div id="content"><div>{"".join(rows)}</div><div class="briefs"><h3>In brief</h3><ul>{briefs}</ul></div></div>'
    return site.put("/news/", _page(body), content_type="text/html")


def publish_xml(site, address="{target}"):
    """`address` is how the style sheet makes a link."""
    site.put(
        "/list.xsl",
        '<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:template match="/">'
        '<html><head><title>Clinic</title></head><body><h1>Clinic</h1><ul><xsl:for-each select="//notice">'
        f'<li><a href="{address}"><xsl:value-of select="heading"/></a></li></xsl:for-each></ul></body></html>'
        "</xsl:template></xsl:stylesheet>",
    )
    rows = ""
    for number, title in enumerate(STORIES):
        rows += f'<notice id="{number}"><heading>{title}</heading><short>No. {number} in short</short><target>n/{number}.xml</target></notice>'
        text = f"<notice><heading>{title}</heading><origin>Reprinted (Town Crier)</origin><text>Notice {number} in full.</text></notice>"
        site.put(f"/n/{number}.xml", text, content_type="text/xml")
    sheet = '<?xml-stylesheet type="text/xsl" href="list.xsl"?>'
    return site.put("/list.xml", f"{sheet}<page><notices>{rows}</notices></page>", content_type="text/xml")

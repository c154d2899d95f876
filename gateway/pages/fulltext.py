"""Takes the article out of a web page."""

import logging
import warnings

from lxml import etree

from gateway.common import markup

logging.getLogger("trafilatura").addHandler(logging.NullHandler())
logging.getLogger("trafilatura").propagate = False


def extract(page: str, url: str, title: str) -> str:
    """Returns the page's article as HTML, without a heading that repeats `title`, or "" if there is none."""
    with warnings.catch_warnings(action="ignore"):  # about a downloader that we do not use
        import trafilatura

    options = {"include_images": True, "include_links": True, "include_formatting": True, "include_comments": False}
    found = trafilatura.extract(page, url=url, output_format="html", **options)  # type: ignore[arg-type]
    if not found:
        return ""
    # It writes all code as pre, which would break a paragraph in two, so it is read back as XML.
    body = etree.fromstring(found.encode(), etree.XMLParser(recover=True, resolve_entities=False)).find("body")
    if body is None:
        return ""
    for code in list(body.iter("pre")):
        parent = code.getparent()
        if parent is not None and parent.tag == "pre":
            parent.text, code.tail, code.tag = None, None, "code"
        elif parent is not body and "\n" not in (code.text or "") and not len(code):
            code.tag = "code"
    if len(body) and markup.one_line("".join(body[0].itertext())) == title:
        body.remove(body[0])
    return "".join(etree.tostring(each, encoding="unicode", method="html") for each in body)

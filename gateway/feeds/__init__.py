"""Reads RSS, Atom and JSON Feed into one model."""

from w3lib.encoding import html_to_unicode

from gateway.errors import NotAFeed
from gateway.feeds import jsonfeed, xml, xmlfeed
from gateway.model import Feed


def parse(body: bytes, url: str, content_type: str = "") -> Feed:
    """Raises NotAFeed, saying what the document is instead."""
    _, text = html_to_unicode(content_type, body)
    text = text.lstrip("\ufeff\x00 \t\r\n")
    if not text:
        raise NotAFeed("the response is empty")
    base = url.partition("#")[0].partition("?")[0]  # a query may hold a token, which must not reach the mail
    if text.startswith("{"):
        return jsonfeed.read(text, base)
    return xmlfeed.read(xml.parse(text), base)

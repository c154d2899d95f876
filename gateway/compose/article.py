"""The body of an item's message, as plain text and as HTML."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from html import escape

from gateway.common import urls
from gateway.common.model import Enclosure, Item
from gateway.compose import cleaning, enclosures, page, plain

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_ENCLOSURES_COMPARED = 100
_BYLINE = re.compile(r'<p style="margin:0 0 1\.5em;[^"]*">.*?</p>')
_FOOTER = '<hr style="clear:both;margin-top:2em">'
_COMIC_LENGTH = 600
_TITLED_PICTURE = re.compile(r'<img(?: (?!title)[a-z]+="[^"]*+")*+ title="([^"]++)"(?: [a-z]+="[^"]*+")*+>(?:</a>)?')
_FILE_NAME = re.compile(r"\.(?:jpe?g|png|gif|webp)$|^(?:img|dsc|image|screen ?shot)[\W_]*\d", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Article:
    text: str
    html: str
    """Not yet in its frame."""


def write(item: Item, feed_title: str, *, private: bool = True) -> Article:
    item = shown(item, private=private)
    content = cleaning.clean(item.html, item.base, private=private)
    content = _TITLED_PICTURE.sub(partial(_captioned, content), content) if ' title="' in content else content
    byline = _byline(item, feed_title)
    attached = [
        each for at, each in enumerate(item.enclosures) if at >= _ENCLOSURES_COMPARED or not _is_shown(each, content)
    ]
    return Article(_text(item, byline, content, attached), _html(item, byline, content, attached))


def shown(item: Item, *, private: bool) -> Item:
    """Returns the item with its own links as they are shown: without tracking parameters if `private`."""
    if not private or "=" not in item.link + item.comments:
        return item
    return replace(item, link=urls.without_tracking(item.link), comments=urls.without_tracking(item.comments))


def _captioned(content: str, picture: re.Match[str]) -> str:
    """Adds a picture's title as a caption, since a phone cannot show a comic's last joke. Skips mere file names."""
    title = picture[1].replace("<", "&lt;")
    is_words = " " in title.strip() or not title.isascii() or len(content) < _COMIC_LENGTH
    nearby = content[picture.end() : picture.end() + 2000]
    if not is_words or _FILE_NAME.search(title) or f">{title}<" in nearby or "<figcaption" in nearby[:40]:
        return picture[0]
    return f"{picture[0]}<figcaption>{title}</figcaption>"


def content_of(written: str) -> str:
    """Returns an article's HTML without the byline and the footer, which are not the author's."""
    return _BYLINE.sub("", written.partition(_FOOTER)[0], count=1)


def day(date: datetime) -> str:
    return f"{date.day} {_MONTHS[date.month - 1]} {date.year}"


def _byline(item: Item, feed_title: str) -> list[str]:
    names = (feed_title, item.author, item.credit, day(item.date) if item.date else "")
    return list(dict.fromkeys(filter(None, names)))


def _is_shown(enclosure: Enclosure, content: str) -> bool:
    return enclosures.kind(enclosure) == "image" and escape(enclosure.url.partition("?")[0]) in content


def _text(item: Item, byline: list[str], content: str, attached: list[Enclosure]) -> str:
    links = plain.Links()
    blocks = [
        "\n".join(filter(None, (item.title, " · ".join(byline), item.link))),
        *(f"{enclosures.action(each)}: {enclosures.details(each)}\n{each.url}" for each in attached),
        plain.render(content, links),
        f"Comments: {item.comments}" if item.comments else "",
        links.listing(),
    ]
    return "\n\n".join(filter(None, blocks))


def _html(item: Item, byline: list[str], content: str, attached: list[Enclosure]) -> str:
    pictures = [each for each in attached if enclosures.kind(each) == "image"]
    files = [each for each in attached if enclosures.kind(each) != "image"]
    title = escape(item.title)
    if title and item.link:
        title = page.anchor(item.link, title, "color:inherit;text-decoration:none")
    names = " · ".join(f"<bdi>{escape(each)}</bdi>" for each in byline)
    blocks = [
        page.heading(title) if title else "",
        f'<p style="margin:0 0 1.5em;{page.MUTED}">{names}</p>',
        *map(_file, files),
        "" if pictures or "<img" in content else _thumbnail(item, small=bool(files)),
        content,
        *(f'<p><img src="{escape(each.url)}" alt=""></p>' for each in pictures),
        _footer(item),
    ]
    return "\n".join(filter(None, blocks))


def _file(enclosure: Enclosure) -> str:
    action = enclosures.action(enclosure)
    link = page.anchor(enclosure.url, f"<b>{'↓' if action == 'Download' else '▶&#xFE0E;'} {action}</b>")
    details = f'<span style="{page.MUTED}">{escape(enclosures.details(enclosure))}</span>'
    return f'<p dir="ltr" style="{page.BOX}">{link} &nbsp; {details}</p>'


def _thumbnail(item: Item, *, small: bool) -> str:
    if not item.thumbnail:
        return ""
    width = ' width="200"' if small else ""  # a podcast's cover is 3,000 pixels wide
    picture = f'<img src="{escape(item.thumbnail)}" alt=""{width}>'
    return f"<p>{page.anchor(item.link, picture) if item.link else picture}</p>"


def _footer(item: Item) -> str:
    site = escape(urls.host(item.link).removeprefix("www."))
    links = [
        page.anchor(item.link, f"Open on {site}" if site else "Open the original") if item.link else "",
        page.anchor(item.comments, "Comments") if item.comments else "",
    ]
    line = " &nbsp;·&nbsp; ".join(filter(None, links))
    return f'{_FOOTER}<p style="font-size:.875em">{line}</p>' if line else ""

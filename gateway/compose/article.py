"""The body of an item's message, as plain text and as HTML."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from html import escape
from typing import NamedTuple

from gateway.common import markup, urls
from gateway.common.item_links import Secrets
from gateway.common.model import Enclosure, Item, Related
from gateway.compose import cleaning, direction, enclosures, images, page, pictures, plain, players, structure

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_BYLINE = re.compile(r'<p style="margin:0 0 1\.5em;[^"]*"(?: dir="\w+")?>.*?</p>')
_FOOTER = '<hr style="clear:both;margin-top:2em">'
_COMIC_LENGTH = 600
_TITLED_PICTURE = re.compile(r'<img(?: (?!title)[a-z]+="[^"]*+")*+ title="([^"]++)"(?: [a-z]+="[^"]*+")*+>(?:</a>)?')
_FILE_NAME = re.compile(r"\.(?:jpe?g|png|gif|webp)$|^(?:img|dsc|image|screen ?shot)[\W_]*\d", re.IGNORECASE)


class Article(NamedTuple):
    text: str
    html: str
    """Not yet in its frame."""


def write(item: Item, feed_title: str, *, private: bool = True) -> Article:
    item = shown(item, private=private)
    content = cleaning.clean(item.html, item.base, private=private)
    content = (
        _TITLED_PICTURE.sub(partial(_captioned, content, item.title), content) if ' title="' in content else content
    )
    byline = _byline(item, feed_title)
    attached = _not_shown(item.enclosures, content) if item.enclosures else []
    return Article(_text(item, byline, content, attached), _html(item, byline, content, attached))


def opening(item: Item) -> str:
    """Returns the words that an item starts with, as its message shows them."""
    source = markup.with_windows_punctuation(item.html)
    tags = markup.tag_names(source)
    if structure.is_needed(source, tags) or not tags.isdisjoint(("del", "s", "strike")):
        source = markup.with_plain_marks(plain.without_mathml(cleaning.clean(source, item.base)))
    return markup.visible_text(source) or next((each.description for each in item.enclosures), "")


def shown(item: Item, *, private: bool) -> Item:
    """Returns the item with its own links as they are shown: without tracking parameters if `private`."""
    if not private:
        return item
    link, comments = urls.without_tracking(item.link), urls.without_tracking(item.comments)
    related = tuple(each._replace(url=urls.without_tracking(each.url)) for each in item.related)
    if (link, comments, related) == (item.link, item.comments, item.related):
        return item
    return replace(item, link=link, comments=comments, related=related)


def without_secrets(item: Item, secrets: Secrets) -> Item:
    """Returns the item with the link, and the words, that may stand in a header or a list."""
    link = secrets.shown(item.link)
    if link == item.link and item.title:
        return item
    files = tuple(replace(each, url=secrets.shown(each.url)) for each in item.enclosures[:1])
    return replace(item, link=link, enclosures=files, html=secrets.shown_in(item.html, is_html=True))


def _captioned(content: str, item_title: str, picture: re.Match[str]) -> str:
    """Adds a picture's title as a caption, since a phone cannot show a comic's last joke. Skips mere file names."""
    title = picture[1].replace("<", "&lt;")
    is_words = " " in title.strip() or not title.isascii() or len(content) < _COMIC_LENGTH
    nearby = content[picture.end() : picture.end() + 2000]
    # Words on both sides make it part of a sentence.
    is_inline = (
        re.search(r"[^>\s]\s*(?:<a [^<>]*>)?$", content[max(picture.start() - 300, 0) : picture.start()])
        and nearby.lstrip()[:1] not in "<"
    )
    is_repeat = title == escape(item_title, quote=False)
    if (
        is_inline
        or is_repeat
        or not is_words
        or _FILE_NAME.search(title)
        or f">{title}<" in nearby
        or "<figcaption" in nearby[:40]
    ):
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


def _not_shown(files: Sequence[Enclosure], content: str) -> list[Enclosure]:
    """Leaves out the pictures that the content, or an earlier enclosure, has in any size."""
    seen, kept = set(map(images.motif, pictures.addresses(content))), []
    for each in files:
        if enclosures.kind(each) == "image":
            motif = images.motif(each.url)
            if motif in seen:
                continue
            seen.add(motif)
        kept.append(each)
    return kept


def _other_links(item: Item) -> list[Related]:
    return [*item.related, *([Related("Comments", item.comments)] if item.comments else [])]


def _text(item: Item, byline: list[str], content: str, attached: list[Enclosure]) -> str:
    links = plain.Links()
    files = [each for each in attached if enclosures.kind(each) != "image"]
    blocks = [
        "\n".join(filter(None, (item.title, " · ".join(byline), item.link))),
        *(f"{enclosures.action(each)}: {enclosures.details(each)}\n{each.url}" for each in files),
        plain.render(content, links),
        *(_picture_in_words(each, links) for each in attached if enclosures.kind(each) == "image"),
        "\n".join(f"{label}: {url}" for label, url in _other_links(item)),
        links.listing(),
    ]
    return "\n\n".join(filter(None, blocks))


def _picture_in_words(picture: Enclosure, links: plain.Links) -> str:
    label = f"Picture: {picture.description}" if picture.description else "Picture"
    return f"[{label}]{links.mark(picture.url)}"


def _html(item: Item, byline: list[str], content: str, attached: list[Enclosure]) -> str:
    shown_below = [each for each in attached if enclosures.kind(each) == "image"]
    files = [each for each in attached if enclosures.kind(each) != "image"]
    title, side = escape(item.title), ""
    if title and item.link:
        title = page.anchor(item.link, title, "color:inherit;text-decoration:none")
    if direction.matters(item.title) or direction.matters(content):
        of_content = direction.of(markup.visible_text(content))
        side = f' dir="{direction.of(item.title) or of_content or "auto"}"'
        content = f'<div dir="{of_content or "auto"}">{content}</div>'
    names = " · ".join(f"<bdi>{escape(each)}</bdi>" for each in byline)
    blocks = [
        page.heading(title, side) if title else "",
        f'<p style="margin:0 0 1.5em;{page.MUTED}"{side}>{names}</p>',
        *map(_file, files),
        "" if shown_below or "<img" in content else _thumbnail(item, small=bool(files)),
        content,
        *(_picture(each, content) for each in shown_below),
        _footer(item),
    ]
    return "\n".join(filter(None, blocks))


def _picture(picture: Enclosure, content: str) -> str:
    words = escape(picture.description, quote=False)
    caption = f'<figcaption dir="auto">{words}</figcaption>' if words not in content else ""
    return f'<figure><img src="{escape(picture.url)}" alt="{escape(picture.description)}">{caption}</figure>'


def _file(enclosure: Enclosure) -> str:
    sign = players.PLAY if enclosures.is_recording(enclosure) else "↓"
    link = page.anchor(enclosure.url, f"<b>{sign} {enclosures.action(enclosure)}</b>")
    details = f'<span style="{page.MUTED}">{escape(enclosures.details(enclosure))}</span>'
    return f'<p dir="ltr" style="{page.BOX}">{link} &nbsp; {details}</p>'


def _thumbnail(item: Item, *, small: bool) -> str:
    if not item.thumbnail:
        return ""
    width = ' width="200"' if small else ""  # a podcast's cover is 3,000 pixels wide
    picture = f'<img src="{escape(item.thumbnail)}" alt=""{width}>'
    if players.is_video(item.link):
        picture += f"<br><b>{players.PLAY} Watch the video</b>"
    return f"<p>{page.anchor(item.link, picture) if item.link else picture}</p>"


def _footer(item: Item) -> str:
    site = escape(urls.site(item.link))
    links = [
        page.anchor(item.link, f"Open on {site}" if site else "Open the original") if item.link else "",
        *(page.anchor(url, escape(label)) for label, url in _other_links(item)),
    ]
    line = " &nbsp;·&nbsp; ".join(filter(None, links))
    return f'{_FOOTER}<p style="font-size:.875em">{line}</p>' if line else ""

"""The body of an item's message, as plain text and as HTML."""

from dataclasses import dataclass
from html import escape

from gateway import urls
from gateway.compose import cleaning, enclosures, page, plain
from gateway.model import Enclosure, Item

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MAX_ENCLOSURES = 100


@dataclass(frozen=True, slots=True)
class Article:
    text: str
    html: str


def write(item: Item, feed_title: str, language: str = "", closing: str = "") -> Article:
    content = cleaning.clean(item.html, item.base)
    byline = _byline(item, feed_title)
    attached = [each for each in item.enclosures[:_MAX_ENCLOSURES] if not _is_shown(each, content)]
    text, html = _text(item, byline, content, attached), _html(item, byline, content, attached)
    if closing:
        text += f"\n\n-- \n{closing}"
        html += f'\n<p lang="en" dir="ltr" style="{page.MUTED}">{escape(closing)}</p>'
    return Article(text, page.document(html, language))


def _byline(item: Item, feed_title: str) -> list[str]:
    date = item.date
    day = f"{date.day} {_MONTHS[date.month - 1]} {date.year}" if date else ""
    return list(dict.fromkeys(filter(None, (feed_title, item.author, day))))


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
    files = [each for each in attached if each not in pictures]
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


def _thumbnail(item: Item, small: bool) -> str:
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
    shown = " &nbsp;·&nbsp; ".join(filter(None, links))
    return f'<hr style="clear:both;margin-top:2em"><p style="font-size:.875em">{shown}</p>' if shown else ""

"""Reduces a publisher's HTML to what is safe in mail and takes the reader's own colours."""

import html
import re
import threading
from collections import Counter
from typing import Any

import nh3

from gateway.common import markup, urls
from gateway.compose import images

MAX_NESTING = 1000
MAX_TAGS = 100_000

_TAGS = {
    *("a", "abbr", "b", "bdi", "bdo", "blockquote", "br", "caption", "center", "cite", "code", "dd", "del"),
    *("details", "dfn", "div", "dl", "dt", "em", "figcaption", "figure", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("hr", "i", "img", "ins", "kbd", "li", "mark", "ol", "p", "pre", "q", "rp", "rt", "ruby", "s", "samp"),
    *("small", "span", "strike", "strong", "sub", "summary", "sup", "table", "tbody", "td", "tfoot", "th"),
    *("thead", "tr", "tt", "u", "ul", "var", "article", "aside", "section", "header", "footer", "address"),
}
_ATTRIBUTES = {
    "*": {"dir", "lang", "title"},
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "ol": {"start", "type"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_IMAGE_HINT = re.compile(r"<img", re.IGNORECASE)
_LINK_WITH_QUERY = re.compile(r'(<a(?: (?!href)[a-z]+="[^"]*+")*+ href=")([^"=]*+=[^"]*+)')
_POSTER = re.compile(r"""\sposter\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
_PLAYER_HINT = re.compile(r"<(?:iframe|video|audio|embed|object|noscript)", re.IGNORECASE)
_PLAYER = re.compile(
    r"<(?P<kind>iframe|video|audio|embed|object)\b(?P<attributes>[^<>]*+)>"
    r"(?P<sources>(?:\s*+<source\b[^<>]*+>)*+)",
    re.IGNORECASE,
)
_SOURCE = re.compile(r"""\s(?:src|data)\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"'<>]+))""", re.IGNORECASE)
_NOSCRIPT = re.compile(r"</?noscript\b[^<>]*>", re.IGNORECASE)
_YOUTUBE_PLAYER = re.compile(r"https?://(?:www\.)?youtube(?:-nocookie)?\.com/(?:embed|v)/([\w-]{11})(?![\w-])")
_LABELS = {"video": "Video", "audio": "Audio"}
_NESTING_TAG = re.compile(r"<(/?)(?!(?:br|hr|img|p|li|t[dhr]|d[dt]|source|input|wbr|meta|link)\b)([a-z]\w*)")

# A Cleaner is costly to build and takes no base for each call.
_current = threading.local()
_OPTIONS: dict[str, Any] = {
    "tags": _TAGS,
    "clean_content_tags": {"script", "style", "title", "svg", "template", "select"},
    "attributes": _ATTRIBUTES,
    "url_relative": lambda reference: urls.resolve(_current.base, reference) or None,
    "link_rel": None,
}
_SCHEMES = {"http", "https", "mailto", "ftp", "magnet", "tel", "gemini", "gopher"}
_CLEANER = nh3.Cleaner(url_schemes=_SCHEMES, **_OPTIONS)
_CLEANER_FOR_INLINE_PICTURES = nh3.Cleaner(
    url_schemes={*_SCHEMES, "data"},
    attribute_filter=lambda tag, name, value: None if _is_barred_data(tag, name, value) else value,
    **_OPTIONS,
)


def clean(source: str, base: str, *, private: bool = True) -> str:
    if _is_too_complex(source):
        return markup.from_plain(markup.visible_text(source))
    source = markup.without_crowded_tags(source)
    if _IMAGE_HINT.search(source):
        source = images.normalise(source, private=private)
    if _PLAYER_HINT.search(source):
        source = _PLAYER.sub(lambda player: _link_to(player, base), _NOSCRIPT.sub("", source))
    _current.base = base
    cleaned = (_CLEANER_FOR_INLINE_PICTURES if "data:image/" in source else _CLEANER).clean(source).strip()
    return _LINK_WITH_QUERY.sub(_untracked, cleaned) if private else cleaned


def _is_barred_data(tag: str, name: str, value: str) -> bool:
    is_data = name in ("href", "src") and re.sub(r"[\x00-\x20]", "", value)[:5].lower() == "data:"
    return is_data and not (tag == "img" and value.startswith("data:image/"))


def _untracked(link: re.Match[str]) -> str:
    url = markup.decode_entities(link[2])
    return link[0] if (plain := urls.without_tracking(url)) == url else link[1] + html.escape(plain)


def _link_to(player: re.Match[str], base: str) -> str:
    source = _SOURCE.search(player["attributes"]) or _SOURCE.search(player["sources"])
    url = urls.resolve(base, markup.decode_entities("".join(source.groups("")))) if source else ""
    if not url:
        return ""
    label = _LABELS.get(player["kind"].lower(), "Embedded content")
    poster = (
        urls.resolve(base, markup.decode_entities(found[1])) if (found := _POSTER.search(player["attributes"])) else ""
    )
    if video := _YOUTUBE_PLAYER.match(url):
        poster = f"https://i.ytimg.com/vi/{video[1]}/hqdefault.jpg"
        url, label = f"https://www.youtube.com/watch?v={video[1]}", "Video"
    site = urls.host(url).removeprefix("www.")
    thumbnail = f'<img src="{html.escape(poster)}" alt=""><br>' if poster else ""
    return f'<p><a href="{html.escape(url)}">{thumbnail}▶&#xFE0E; {label} on {html.escape(site)}</a></p>'


def _is_too_complex(source: str) -> bool:
    """Returns whether HTML is too deep or has too many tags. Depth and misplaced tags cost a parser quadratic time."""
    tags = source.count("<")
    if not 5 * MAX_NESTING < tags <= MAX_TAGS:
        return tags > MAX_TAGS
    still_open: Counter[str] = Counter()
    depth = 0
    for slash, name in _NESTING_TAG.findall(source.lower()):
        change = -min(still_open[name], 1) if slash else 1
        still_open[name] += change
        depth += change
        if depth > MAX_NESTING:
            return True
    return False

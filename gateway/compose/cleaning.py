"""Reduces a publisher's HTML to what is safe in mail and takes the reader's own colours."""

import html
import re
import threading
from collections import Counter

import nh3

from gateway import markup, urls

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
_CLEANER = nh3.Cleaner(
    tags=_TAGS,
    clean_content_tags={"script", "style", "title", "svg", "template", "select"},
    attributes=_ATTRIBUTES,
    url_schemes={"http", "https", "mailto", "ftp", "magnet", "tel", "gemini", "gopher"},
    url_relative=lambda reference: urls.resolve(_current.base, reference) or None,
    link_rel=None,
)


def clean(source: str, base: str) -> str:
    if _is_too_complex(source):
        return markup.from_plain(markup.visible_text(source))
    if _PLAYER_HINT.search(source):
        source = _PLAYER.sub(lambda player: _link_to(player, base), _NOSCRIPT.sub("", source))
    _current.base = base
    return _CLEANER.clean(source).strip()


def _link_to(player: re.Match[str], base: str) -> str:
    source = _SOURCE.search(player["attributes"]) or _SOURCE.search(player["sources"])
    url = urls.resolve(base, markup.decode_entities("".join(source.groups("")))) if source else ""
    if not url:
        return ""
    label = _LABELS.get(player["kind"].lower(), "Embedded content")
    if video := _YOUTUBE_PLAYER.match(url):
        url, label = f"https://www.youtube.com/watch?v={video[1]}", "Video"
    site = urls.host(url).removeprefix("www.")
    return f'<p><a href="{html.escape(url)}">▶&#xFE0E; {label} on {html.escape(site)}</a></p>'


def _is_too_complex(source: str) -> bool:
    """An HTML parser's time grows with the square of the depth, and of the number of misplaced tags."""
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

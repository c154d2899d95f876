"""Quick conversions between plain text and HTML that has not been cleaned."""

import html
import re
from html.entities import html5

_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff"
_CONTROL = re.compile(f"[{_CONTROLS}]")
_USUAL = b"\t\n" + bytes(range(32, 127))
_UNSAFE_IN_A_LINE = re.compile(f"[{_CONTROLS}\u202a-\u202e\u2066-\u2069\ufeff]")
# Each branch runs to its end mark or the end of the text, so no input makes it start over.
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|s|em|strong|span|code|su[bp]|font|small|mark|abbr)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[a-zA-Z/!?][^<>]*>")
_HTML_TAG = re.compile(r"</[a-z]|<!--|<(?:br|hr|p|li|div|[biu])\s*/?>|<[a-z][\w:]*+\s++[\w-]++\s*+=", re.IGNORECASE)
_ENTITY = re.compile(r"&(#\d{1,8}|#[xX][\da-fA-F]{1,7}|[a-zA-Z][a-zA-Z\d]{1,31});")
_BARE_ADDRESS = re.compile(r"(https?://[^\s<>\"]*[^\s<>\".,;:!?)\]'])")
_CROWDED_TAG = re.compile(
    r"""<[a-zA-Z][^\s/>]{0,50}+(?:[\s/]*+[^\s/>=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+){500}"""
)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_BLANK_LINES = re.compile(r"\n\s*\n")
_TAG_NAME = re.compile("<([a-zA-Z]+)")
_C1 = re.compile("[\x80-\x9f]")
_SCRIPT = re.compile(r"<(su[bp])\b[^<>]*+>((?:[^<]++|<(?!/?su[bp]\b))*+)</\1\s*>(?=(\d?))", re.IGNORECASE)
_STRIKE = re.compile(r"</?(?:del|s|strike)(?:\s[^<>]*+)?>", re.IGNORECASE)
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ème|[oa]")
_FRACTION = re.compile(r"<sup>(?:(?<=(\d)<sup>)|)(\d{1,9})</sup>[/⁄]<sub>(\d{1,9})</sub>")
_SCRIPT_DEPTH = 4


def one_line(text: str) -> str:
    """Returns the text as one line that is safe for a header, a table or a terminal."""
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(_UNSAFE_IN_A_LINE.sub("", line).split())


def unusual(text: str) -> str:
    """Returns the characters other than printable ASCII, tabs and line feeds.

    In most texts they are few, so a rare character is found more quickly among them.
    """
    return text.encode(errors="surrogatepass").translate(None, _USUAL).decode(errors="surrogatepass")


def has_controls(text: str) -> bool:
    return _CONTROL.search(unusual(text)) is not None


def without_controls(text: str) -> str:
    """Removes control characters, except tabs and line feeds."""
    return _CONTROL.sub("", text) if has_controls(text) else text


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    start = text[: limit - 1]
    return (start.rpartition(" ")[0] if " " in start[limit // 2 :] else start) + "…"


def decode_entities(text: str) -> str:
    """Decodes the HTML entities that end in a semicolon, so that `?a=1&copy=2` is left alone."""
    return _ENTITY.sub(_entity, text) if "&" in text else text


def _entity(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1][0] == "#" else html5.get(match[1] + ";", match[0])


def without_unseen(source: str) -> str:
    """Removes comments, scripts and styles."""
    return _UNSEEN.sub("", source)


def without_tags(source: str) -> str:
    if "<" in source:
        source = _TAG.sub(" ", _INLINE_TAG.sub("", without_unseen(source)))
    return decode_entities(source)


def visible_text(source: str) -> str:
    return " ".join(without_tags(source).split())


def with_windows_punctuation(text: str) -> str:
    """Reads the control characters 128 to 159 as Windows-1252, which is what `&#150;` means to a browser."""
    if text.isascii() or not _C1.search(unusual(text)):
        return text
    return _C1.sub(lambda sign: sign[0].encode("latin-1").decode("cp1252", "ignore"), text)


def with_plain_marks(source: str) -> str:
    """Writes superscripts, subscripts and struck-out text as plain text has them: `10^6`, `H_2O`, `~~old~~`."""
    source = _FRACTION.sub(_fraction, source)
    for _ in range(_SCRIPT_DEPTH):
        source, count = _SCRIPT.subn(_marked, source)
        if not count:
            break
    return _STRIKE.sub("~~", source)


def _fraction(found: re.Match[str]) -> str:
    digit_before, numerator, denominator = found.groups()
    gap = " " if digit_before else ""
    return f"{gap}{numerator}/{denominator}"


def _marked(script: re.Match[str]) -> str:
    inside, words, is_raised = script[2], visible_text(script[2]), script[1].lower() == "sup"
    follows_a_number = script.string[script.start() - 1 : script.start()].isdigit()
    if (words[:1] in "[(" and words[-1:] in "])") or (
        not any(map(str.isalnum, words)) and words not in ("+", "-", "−")
    ):
        return inside  # a reference, or a sign such as ®
    if is_raised and follows_a_number and _ORDINAL.fullmatch(words):
        return inside
    is_simple = (words.isdecimal() or len(words) == 1) and not script[3]
    return ("^" if is_raised else "_") + (inside if is_simple else f"({inside})")


def without_crowded_tags(source: str) -> str:
    """Makes text of tags with 500 or more attributes in a long source, as a parser's time grows with their square."""
    return _CROWDED_TAG.sub(" ", source) if len(source) > 50_000 else source


def attributes(inside_tag: str) -> list[tuple[str, str]]:
    """Returns a tag's attributes, with names in lower case and values as they are written."""
    return [(name.lower(), "".join(values)) for name, *values in _ATTRIBUTE.findall(inside_tag)]


def attribute_values(inside_tag: str) -> dict[str, str]:
    """Returns a tag's attributes by name, decoded and stripped. Of two with one name the first counts, as in HTML."""
    return {name: decode_entities(value).strip() for name, value in reversed(attributes(inside_tag))}


def tag_names(source: str) -> set[str]:
    """Returns the start tags' names in lower case, up to any digit or hyphen."""
    return set(map(str.lower, set(_TAG_NAME.findall(source))))


def has_tags(text: str) -> bool:
    """Returns whether the text has HTML tags, not counting `Vec<String>` or `<ann@example.org>`."""
    return _HTML_TAG.search(text) is not None


def from_plain(text: str) -> str:
    """Converts plain text to HTML with paragraphs, line breaks and working links."""
    pieces = _BARE_ADDRESS.split(text.replace("\r\n", "\n").strip())
    escaped = [html.escape(piece, quote=False) for piece in pieces]
    escaped[1::2] = [f'<a href="{address}">{address}</a>' for address in escaped[1::2]]
    paragraphs = _BLANK_LINES.split("".join(escaped))
    return "".join("<p>" + paragraph.replace("\n", "<br>\n") + "</p>\n" for paragraph in paragraphs if paragraph)

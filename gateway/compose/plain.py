"""Renders cleaned HTML as plain text with numbered links.

The cleaner writes every tag in one way, so a pattern can split it. Paragraphs are not wrapped:
clients wrap them to the width that they have.
"""

import re

_TAG = re.compile(r'<(/?[a-z0-9]+)((?: [a-z]+="[^"]*")*)>')
_ATTRIBUTE = re.compile(r' ([a-z]+)="([^"]*)"')
_PARAGRAPHS = (
    "p",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "table",
    "figure",
    "dl",
    "details",
    "pre",
    "blockquote",
)
_LINES = ("div", "tr", "dt", "dd", "li", "caption", "figcaption", "summary", "center", "address")
_SECTIONS = ("article", "aside", "section", "header", "footer")
_BREAKS = {
    slash + name: count
    for names, count in ((_PARAGRAPHS, 2), (_SECTIONS, 2), (_LINES, 1))
    for name in names
    for slash in ("", "/")
}
_MAX_INDENTS = 8


class Links:
    """Numbers addresses in the order in which they first appear."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def mark(self, url: str) -> str:
        return f"[{self._numbers.setdefault(url, len(self._numbers) + 1)}]"

    def listing(self) -> str:
        return "\n".join(f"[{number}] {url}" for url, number in self._numbers.items())


def render(cleaned: str, links: Links) -> str:
    writer = _Writer(links)
    pieces = _TAG.split(cleaned)
    writer.text(pieces[0])
    for tag, attributes, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if breaks := _BREAKS.get(tag):
            writer.end_line(breaks)
        if action := _ACTIONS.get(tag):
            action(writer, attributes)
        if text:
            writer.text(text)
    return writer.result()


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&nbsp;", " ").replace("&amp;", "&")


def _values(attributes: str) -> dict[str, str]:
    return {name: _unescape(value.replace("&quot;", '"')) for name, value in _ATTRIBUTE.findall(attributes)}


class _Writer:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._lines: list[str] = []
        self._line: list[str] = []
        self._indents: list[str] = []
        self._counters: list[int | None] = []
        self._bullet = ""
        self._gap: str | None = None
        self._verbatim = 0
        self._href = ""
        self._link_start = 0

    def text(self, text: str) -> None:
        self._line.append(_unescape(text))

    def end_line(self, breaks: int) -> None:
        if self._line:
            text = "".join(self._line)
            self._line, self._link_start = [], 0
            if not self._verbatim:
                is_tidy = text.isascii() and "  " not in text and "\n" not in text and "\t" not in text
                self._write(text.strip() if is_tidy else " ".join(text.split()))
            elif text.strip():
                for line in text.strip("\n").split("\n"):
                    self._write(line.rstrip() or " ")
        if breaks > 1 and self._gap is None and not self._counters:
            self._gap = self._prefix().rstrip()

    def result(self) -> str:
        self.end_line(1)
        return "\n".join(self._lines)

    def _write(self, line: str) -> None:
        if not line:
            return
        prefix = self._prefix()
        if self._gap is not None and self._lines:
            self._lines.append(min(self._gap, prefix.rstrip(), key=len))
        if self._bullet:
            prefix = prefix[: -len(self._bullet)] + self._bullet
        self._lines.append((prefix + line).rstrip())
        self._gap, self._bullet = None, ""

    def _prefix(self) -> str:
        return "".join(self._indents[:_MAX_INDENTS])

    def line_break(self, _: str) -> None:
        if self._verbatim:
            self._line.append("\n")
        else:
            self.end_line(1 if "".join(self._line).strip() else 2)

    def rule(self, _: str) -> None:
        self.end_line(2)
        self._write("* * *")
        self.end_line(2)

    def heading(self, _: str) -> None:
        self._line.append("## ")

    def cell(self, _: str) -> None:
        if "".join(self._line[-3:]).strip():
            self._line.append(" | ")

    def open_link(self, attributes: str) -> None:
        self._href, self._link_start = _values(attributes).get("href", ""), len(self._line)

    def close_link(self, _: str) -> None:
        if self._href and "".join(self._line[self._link_start :]).strip() != self._href:
            self._line.append(" " + self._links.mark(self._href))

    def picture(self, attributes: str) -> None:
        values = _values(attributes)
        alt, source = values.get("alt", "").strip(), values.get("src", "")
        if source.startswith("http"):
            self._line.append(f" [Picture{': ' + alt if alt else ''}]{self._links.mark(source)} ")
        elif alt:
            self._line.append(alt)

    def open_quote(self, _: str) -> None:
        self._indents.append("> ")

    def open_code(self, _: str) -> None:
        self._indents.append("    ")
        self._verbatim += 1

    def close_code(self, _: str) -> None:
        self._indents.pop()
        self._verbatim -= 1

    def open_bullets(self, _: str) -> None:
        self.end_line(2)
        self._counters.append(None)

    def open_numbers(self, attributes: str) -> None:
        self.end_line(2)
        start = _values(attributes).get("start", "")
        self._counters.append(int(start) if start.isdecimal() and len(start) < 10 else 1)

    def close_list(self, _: str) -> None:
        self._counters.pop()
        self.end_line(2)

    def open_item(self, _: str) -> None:
        number = self._counters[-1] if self._counters else None
        self._bullet = "* " if number is None else f"{number}. "
        if number is not None:
            self._counters[-1] = number + 1
        self._indents.append(" " * len(self._bullet))

    def outdent(self, _: str) -> None:
        self._indents.pop()
        self._bullet = ""


_ACTIONS = {
    "br": _Writer.line_break,
    "hr": _Writer.rule,
    "a": _Writer.open_link,
    "/a": _Writer.close_link,
    "img": _Writer.picture,
    "blockquote": _Writer.open_quote,
    "/blockquote": _Writer.outdent,
    "pre": _Writer.open_code,
    "/pre": _Writer.close_code,
    "ul": _Writer.open_bullets,
    "ol": _Writer.open_numbers,
    "li": _Writer.open_item,
    "/li": _Writer.outdent,
    **dict.fromkeys(("/ul", "/ol"), _Writer.close_list),
    **dict.fromkeys(("td", "th"), _Writer.cell),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), _Writer.heading),
}

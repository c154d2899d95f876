"""Rewrites an ill-formed feed as well-formed XML, in one pass, keeping all of its text.

A fault stays inside the element that has it: an end tag closes whatever was left open within it,
and a new item closes the one before. An item that the document ends in is left out.
"""

import html
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from gateway.common import markup
from gateway.feeds.namespaces import XML_PREFIX, usual_namespace

_NAME = r"[A-Za-z_][A-Za-z0-9_.-]*+(?::[A-Za-z_][A-Za-z0-9_.-]*+)?"
_TOKEN = re.compile(
    rf"""<(?P<slash>/?)(?P<name>{_NAME})
          (?P<attributes>(?:\s++{_NAME}\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))*+\s*+/?  # as it should be
                        |(?:\s++{_NAME}=(?:"[^"\n]{{0,2000}}+"))++\s*+/?           # with < in a value
                        |[\s/][^<>]*+)>
      |<!\[CDATA\[|<!--|<\?xml[^<>]*+>""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf"""(?<![\w:.-])({_NAME})\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_ITEM_TAG = re.compile(r"<(/?)(?:item|entry)[\s>]")
_FIELDS = {"title", "link", "guid", "id", "pubdate", "updated", "author", "category", "enclosure", "creator", "date"}
_ITEMS = {"item", "entry"}
_PROSE = {"description", "encoded", "content", "summary"}
_VOID = {"br", "hr", "img", "input", "meta", "wbr", "area", "col", "embed", "param", "track"}


@dataclass(slots=True)
class _Open:
    name: str
    position: int
    written: str
    first_field: int = 0
    """Where its first child starts that is no HTML but a field of an item."""

    @property
    def local(self) -> str:
        return _local(self.name)


class Mended(NamedTuple):
    text: str
    cut_off: bool


def mend(text: str) -> Mended:
    """Returns well-formed XML, and whether the document was cut off. `text` starts with the root's tag."""
    text = markup.without_controls(text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", " ").replace("\v", " "))
    builder = _Builder()
    comment_ends, cdata_ends = _Finder(text, "-->"), _Finder(text, "]]>")
    position = 0
    while not builder.finished:
        token = _TOKEN.search(text, position)
        if not token:
            break
        builder.text(markup.decode_entities(text[position : token.start()]))
        position = token.end()
        if token["slash"]:
            builder.end(token["name"], token[0])
        elif token["name"]:
            builder.start(token["name"], token["attributes"], token[0])
        elif token[0] == "<!--":
            end = comment_ends.after(position)
            if end < len(text) and not _leaves_item(text, position, end):
                position = end + 3
            else:
                builder.literal(token[0])
        elif token[0] == "<![CDATA[":
            end, resume = _cdata_end(text, position, cdata_ends, f"</{builder.innermost}>")
            builder.text(text[position:end])
            position = resume
    return builder.result()


def with_numbered_entities(mended: str) -> str:
    for name, number in (("amp", 38), ("lt", 60), ("gt", 62), ("quot", 34)):
        mended = mended.replace(f"&{name};", f"&#{number};")
    return mended


class _Finder:
    """Finds a mark in a text. It remembers its last find, so many searches for a distant mark cost as much as one."""

    def __init__(self, text: str, mark: str) -> None:
        self._text = text
        self._mark = mark
        self._found = -1

    def after(self, position: int) -> int:
        """Returns where the next mark is, or the text's length if there is none. `position` must never go back."""
        if self._found < position:
            self._found = self._text.find(self._mark, position) % (len(self._text) + 1)
        return self._found


def _leaves_item(text: str, start: int, end: int) -> bool:
    """Returns whether a section ends the item it began in, and so lost its end mark. Quoting a whole item is fine."""
    first = _ITEM_TAG.search(text, start, end)
    return first is not None and first[1] == "/"


def _cdata_end(text: str, start: int, ends: _Finder, end_tag: str) -> tuple[int, int]:
    """Returns where a CDATA section's text ends, and where the XML goes on."""
    end = ends.after(start)
    closer = text.find(end_tag, start, end)
    if closer >= 0:
        is_anothers = (
            text.find("<![CDATA[", start, closer) < 0 and "<![CDATA[" in text[closer : min(end, closer + 2000)]
        )
        if end == len(text) or is_anothers or _leaves_item(text, start, end):
            has_short_mark = text.endswith("]>", start, closer)
            return closer - 2 if has_short_mark else closer, closer
    elif text.find("<![CDATA[", start, end) >= 0 and not _leaves_item(text, start, end):
        # A script in the content has a section of its own, so the first end mark is not ours.
        while end < len(text) and not text[end + 3 : end + 100].lstrip().startswith((end_tag, "<![CDATA[")):
            following = ends.after(end + 3)
            if following == len(text) or _leaves_item(text, end, following):
                break
            end = following
    return end, end + 3


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


class _Builder:
    def __init__(self) -> None:
        self.finished = False
        self._channel_ended = False
        self._output: list[str] = []
        self._open: list[_Open] = []
        self._open_names: Counter[str] = Counter()
        self._open_locals: Counter[str] = Counter()
        self._prefixes: set[str] = set()

    @property
    def innermost(self) -> str:
        return self._open[-1].name if self._open else ""

    def literal(self, written: str) -> None:
        """Adds text that only looks like markup. Prose is read as HTML, so there it is escaped once more."""
        self.text(html.escape(written) if self._open and self._in_prose() else written)

    def text(self, text: str) -> None:
        if self._open:
            self._output.append(html.escape(markup.without_controls(text), quote=False))

    def start(self, name: str, attributes: str, written: str) -> None:
        local = _local(name)
        if len(name) == 1 and attributes.strip(" /") and "=" not in attributes:  # if a<b and c>d
            self.literal(written)
            return
        if local in _ITEMS and self._open_names[name.lower()] and not self._in_prose():
            self.end(name, "")
        empty = attributes.endswith("/") or (local in _VOID and not self._open_locals["title"])
        self._note_prefix(name)
        if self._open and (local in _FIELDS or local in _PROSE):
            self._open[-1].first_field = self._open[-1].first_field or len(self._output)
        self._output.append(f"<{name}{self._attributes(attributes.removesuffix('/'))}{'/>' if empty else '>'}")
        if not empty:
            self._open.append(_Open(name, len(self._output) - 1, written))
            self._count(name, 1)
        self.finished = not self._open

    def end(self, name: str, written: str) -> None:
        if not self._open_names[name.lower()]:
            if self._open and self._open[-1].local == "title" and _local(name) != "title":
                self.text(written)
            return
        innermost = self._pop()
        while innermost.name.lower() != name.lower():
            self._abandon(innermost, as_text=_local(name) == "title")
            innermost = self._pop()
        self._output.append(f"</{innermost.name}>")
        self._channel_ended |= innermost.local == "channel"
        self.finished = not self._open

    def result(self) -> Mended:
        cut_off = not self.finished and not (self._channel_ended and [each.local for each in self._open] == ["rss"])
        unfinished = next((each for each in self._open if each.local in _ITEMS), None)
        if unfinished:
            del self._output[unfinished.position :]
            del self._open[self._open.index(unfinished) :]
        self._output.extend(f"</{each.name}>" for each in reversed(self._open))
        if self._output:
            self._output[0] = self._with_declarations(self._output[0])
        return Mended("".join(self._output), cut_off)

    def _abandon(self, element: _Open, *, as_text: bool) -> None:
        """Deals with an element that has no end tag."""
        if as_text:  # Why <details> is enough
            self._output[element.position] = html.escape(element.written)
        elif element.local in _ITEMS or element.local == "channel":
            self._output.append(f"</{element.name}>")
        elif element.local in _PROSE:  # it holds its HTML, up to the next field
            self._output[(element.first_field or len(self._output)) - 1] += f"</{element.name}>"
        else:  # it holds the text up to the next tag
            self._output[element.position + 1] += f"</{element.name}>"

    def _pop(self) -> _Open:
        element = self._open.pop()
        self._count(element.name, -1)
        return element

    def _count(self, name: str, change: int) -> None:
        self._open_names[name.lower()] += change
        self._open_locals[_local(name)] += change

    def _in_prose(self) -> bool:
        return self._open[-1].local in _PROSE

    def _attributes(self, written: str) -> str:
        values: dict[str, str] = {}
        for name, *spellings in _ATTRIBUTE.findall(written):
            value = markup.without_controls(markup.decode_entities("".join(spellings)))
            if name.startswith("xmlns"):
                value = re.sub(r"[^\w:/.#?=~-]", "", value, flags=re.ASCII)
                if not value or name == f"xmlns:{XML_PREFIX}":
                    continue
            self._note_prefix(name)
            values.setdefault(name, value)
        return "".join(f' {name}="{html.escape(value)}"' for name, value in values.items())

    def _note_prefix(self, name: str) -> None:
        if ":" in name:
            self._prefixes.add(name.partition(":")[0])

    def _with_declarations(self, root_tag: str) -> str:
        """Declares on the root every prefix in use; a declaration further in still wins."""
        declared = set(re.findall(r' xmlns:([^=]+)="', root_tag)) | {XML_PREFIX, "xmlns"}
        missing = "".join(
            f' xmlns:{prefix}="{usual_namespace(prefix)}"' for prefix in sorted(self._prefixes - declared)
        )
        end = -2 if root_tag.endswith("/>") else -1
        return root_tag[:end] + missing + root_tag[end:]

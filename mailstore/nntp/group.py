"""One folder as a newsgroup.

A number belongs to a Message-ID, not to a file, so an edited message keeps it. Each file's overview
is logged, which spares reading the files again after a restart.
"""

import os
import re
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from mailstore import durable
from mailstore.index import contents
from mailstore.index.flags import DELETED
from mailstore.index.folder import MessageGone, OpenFolder
from mailstore.index.messages import Message, Watcher, key_of
from mailstore.mime import headers
from mailstore.nntp.catalogue import Catalogue, Listed

SERVER_NAME = "feedpost"
OVERVIEW_FIELDS = (b"subject", b"from", b"date", b"message-id", b"references")
_NUMBER = attrgetter("number")
_WHITE = re.compile(rb"[\t\r\n\0]")
_LOG_LINE = re.compile(rb"([^\t]*)\t(\d+)\t((\d+)\t(?:[^\t]*\t){3}([^\t]*)(?:\t[^\t]*){4})")


@dataclass(slots=True)
class Article:
    number: int
    message_id: bytes
    arrived: int
    overview: bytes
    """Its whole line, without the line end."""
    message: Message


class Group:
    def __init__(self, listed: Listed, folder: OpenFolder, catalogue: Catalogue, directory: Path) -> None:
        self.name = listed.name
        self.folder = folder
        self.articles: list[Article] = []
        """In order. It is replaced, never changed, so readers need no lock."""
        self.by_id: dict[bytes, Article] = {}
        self.highest = listed.reserved
        self._catalogue = catalogue
        self._log = directory / listed.name
        self._lock = threading.Lock()
        self._watcher = Watcher(takes_recent=False)
        self._indexed: dict[Message, Article | None] = {}
        self._numbers: dict[bytes, int] = {}
        self._is_watching = False
        self._is_current = False

    @property
    def lowest(self) -> int:
        return self.articles[0].number if self.articles else self.highest + 1

    def between(self, first: int, last: int) -> list[Article]:
        articles = self.articles
        return articles[bisect_left(articles, first, key=_NUMBER) : bisect_right(articles, last, key=_NUMBER)]

    def beside(self, number: int, *, forward: bool) -> Article | None:
        articles = self.articles
        at = bisect_right(articles, number, key=_NUMBER) if forward else bisect_left(articles, number, key=_NUMBER) - 1
        return articles[at] if 0 <= at < len(articles) else None

    def text(self, article: Article) -> bytes:
        """Returns the whole article, with its news headers. Raises MessageGone."""
        return self._news_fields(article.number) + contents.Reading(self.folder, article.message).whole()

    def header(self, article: Article) -> bytes:
        return self._news_fields(article.number) + contents.Reading(self.folder, article.message).header()

    def refresh(self) -> None:
        with self._lock:
            self.folder.refresh(urgent=False)
            if self._is_current and not self._watcher.changes:
                return
            with self.folder.lock:
                if not self._is_watching:
                    self.folder.watch(self._watcher)
                self._is_watching, self._is_current = True, False
                self._watcher.changes.clear()
                self._watcher.recent.clear()
                messages = list(self.folder.messages.values())
            if not self._indexed:
                self._load(messages)
            self._index([each for each in messages if each not in self._indexed])
            self._indexed = {each: self._indexed.get(each) for each in messages}
            self.by_id = {
                article.message_id: article  # of an edit's two files, the later
                for message, article in self._indexed.items()
                if article and DELETED not in message.letters
            }
            self.articles = sorted(self.by_id.values(), key=_NUMBER)
            self._is_current = True

    def _news_fields(self, number: int) -> bytes:
        return f"Path: {SERVER_NAME}!not-for-mail\r\nNewsgroups: {self.name}\r\n{self._xref(number)}\r\n".encode()

    def _xref(self, number: int) -> str:
        return f"Xref: {SERVER_NAME} {self.name}:{number}"

    def _load(self, messages: list[Message]) -> None:
        by_key = {os.fsencode(key_of(each.file)): each for each in messages}
        spare = 0
        with suppress(FileNotFoundError), self._log.open("rb") as log:
            for line in log:
                found = _LOG_LINE.fullmatch(line, 0, len(line) - 1) if line.endswith(b"\n") else None
                if not found:
                    spare = len(by_key) + 1000  # a torn line, after which nothing can be appended
                    continue
                key, arrived, overview, number, message_id = found.groups()
                self._numbers[message_id] = int(number)
                self.highest = max(self.highest, int(number))
                if message := by_key.get(key):
                    self._indexed[message] = Article(int(number), message_id, int(arrived), overview, message)
                else:
                    spare += 1
        if spare >= len(by_key) + 1000:
            self._index([each for each in messages if each not in self._indexed], write=False)
            durable.replace_file(self._log, b"".join(_log_lines(filter(None, self._indexed.values()))))

    def _index(self, messages: list[Message], *, write: bool = True) -> None:
        found = {message: self._describe(message) for message in messages}
        if new := [article for article in found.values() if article]:
            self._catalogue.reserve(self.name, self.highest)
            if write:
                self._log.parent.mkdir(0o700, exist_ok=True)
                with open(self._log, "ab", opener=durable.owner_only) as log:
                    log.writelines(_log_lines(new))
                durable.sync_file(self._log)
        self._indexed |= found

    def _describe(self, message: Message) -> Article | None:
        reading = contents.Reading(self.folder, message)
        try:
            whole = reading.whole()
            delivered = key_of(message.file).partition(".")[0]
            arrived = int(delivered) if delivered.isdecimal() else max(int(contents.arrival(self.folder, message)), 0)
        except MessageGone:
            return None
        fields = dict(headers.fields(reading.header()))
        if not self._catalogue.is_article(fields):
            return None
        values = [_WHITE.sub(b" ", fields.get(name, b"")).strip() for name in OVERVIEW_FIELDS]
        message_id = values[OVERVIEW_FIELDS.index(b"message-id")]
        if message_id not in self._numbers:
            self.highest = self._numbers[message_id] = self.highest + 1
        number = self._numbers[message_id]
        size, lines = len(self._news_fields(number)) + len(whole), whole.count(b"\n", len(reading.header()))
        overview = b"\t".join([b"%d" % number, *values, b"%d" % size, b"%d" % lines, self._xref(number).encode()])
        return Article(number, message_id, arrived, overview, message)


def _log_lines(articles: Iterable[Article]) -> Iterator[bytes]:
    for each in articles:
        yield b"%b\t%d\t%b\n" % (os.fsencode(key_of(each.message.file)), each.arrived, each.overview)

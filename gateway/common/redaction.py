"""Keeps the tokens in a feed's address out of messages, logs and errors, which get forwarded and pasted."""

import html
import re
from collections.abc import Collection, Iterable
from itertools import islice, pairwise
from typing import NamedTuple

HIDDEN = "…"
_IN_A_LINK = "hidden"
_LINKS_COMPARED = 5
_LONG_WORD = re.compile(r"[A-Za-z]{11}")
_PARTS = re.compile(r"((?:[\w:]+:/+)?)(?:[^/?#]*@)?([^/?#]*)([^?#]*)(?:\?([^#]*))?", re.DOTALL)
_END = r"[^\s<>\"]*(?<![.,;:!?)\]'’”])"
_WEB_ADDRESS = re.compile(rf"\bhttps?://{_END}", re.IGNORECASE)
_TYPED_ADDRESS = re.compile(
    rf"\b(?:https?|feed|rss|itpc|pcast|podcast):/{_END}|(?<![^\s'\"(<])(?:[\w-]++\.)++(?:[a-z]{{2,}}+|\d{{1,3}}+)(?::\d++)?[/?]{_END}",
    re.IGNORECASE,
)
_PLAIN_WORD = re.compile(r"(?:[A-Z]?[a-z]{1,13}|[A-Za-z]{1,4}\d?|\d{1,4}|[A-Za-z]\d\d)?")
_NO_VOWELS = re.compile(r"[b-df-hj-np-tv-xz]{5}")
_SECRET_NAME = re.compile(r"token|secret|auth(?!or)|passw|key$|^sig|^pass$|^hash$|^code$", re.IGNORECASE)


class Secrets(NamedTuple):
    """What a feed's address holds that must not reach its messages."""

    address: str = ""
    """The address itself, without its query."""
    query: tuple[str, ...] = ()
    """Each parameter, as NAME=VALUE."""
    segments: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    """Those whose names say that they are secret."""

    @classmethod
    def of(cls, url: str, document: str = "", links: Iterable[str] = ()) -> "Secrets":
        """Finds the secrets in `url`. A part of its path is public if `document` spells it out in one of `links`."""
        scheme, host, path, query = _split(url)
        segments = [each for each in _tokens(path) if len(each) > 3]
        paths = {_split(each)[2] for each in islice(links, _LINKS_COMPARED)} - {path} if segments else set()
        written = [each for each in paths if each in document.replace(path, "") or f"{each}<" in document]
        pairs = tuple(filter(None, query.split("&")))
        return cls(
            scheme + host + path,
            pairs,
            tuple(each for each in segments if not any(each in public for public in written)),
            tuple(each for each in pairs if "=" in each and _SECRET_NAME.search(each.partition("=")[0])),
        )

    def hide(self, url: str) -> str:
        """Returns the address without the secrets, as a message may show it."""
        address, _, query = url.partition("#")[0].partition("?")
        is_own = address == self.address and (not query or (self.query and set(self.query) <= set(query.split("&"))))
        if is_own and (query or _split(url)[2].strip("/")):
            return "".join(_split(url)[:2]) + "/"
        for segment in self.segments:
            url = url.replace(f"/{segment}", f"/{_IN_A_LINK}")
        for parameter in self.parameters:
            url = re.sub(rf"([?&]){re.escape(parameter)}(&|(?=#|$))", lambda found: found[2] and found[1], url)
        return url

    def hide_in(self, text: str, *, is_html: bool = False, recordings: Collection[str] = ()) -> str:
        """Hides the secrets in each address in `text`. Parameters stay on `recordings`, which need them to play."""

        def hide(found: re.Match[str]) -> str:
            url = found[0].replace("&amp;", "&") if is_html else found[0]
            hidden = (self._replace(parameters=()) if url in recordings else self).hide(url)
            return found[0] if hidden == url else html.escape(hidden, quote=False) if is_html else hidden

        is_there = any(each and each in text for each in (self.address, *self.segments, *self.parameters))
        return _WEB_ADDRESS.sub(hide, text) if is_there else text


NO_SECRETS = Secrets()


def of_address(url: str) -> str:
    """Shortens an address to its host, and its path's end if that is plain words: `https://example.org/…/feed.xml`."""
    scheme, host, path, query = _split(url)
    *folders, name = path.rstrip("/").split("/")
    if name in _tokens(path) or _LONG_WORD.search(name):
        return f"{scheme}{host}/{HIDDEN}"
    shown = f"/{HIDDEN}{path[len('/'.join(folders)) :]}" if any(folders) else path
    return f"{scheme}{host}{shown}{f'?{HIDDEN}' if query else ''}"


def of_text(text: str) -> str:
    """Shortens each web address in `text` as `of_address` does."""
    return _TYPED_ADDRESS.sub(lambda found: of_address(found[0]), text) if "/" in text or "?" in text else text


def of_title(title: str) -> str:
    """Shortens any address in a title, since lists often give a feed's address as its title."""
    return of_text(title) if "://" in title else title


def without_tokens(url: str) -> str:
    """Returns the address without its query, and without the parts of its path that are not plain words."""
    return Secrets(segments=_tokens(_split(url)[2])).hide(url.partition("?")[0])


def _split(url: str) -> tuple[str, ...]:
    found = _PARTS.match(url)
    assert found is not None
    return found.groups("")


def _tokens(path: str) -> tuple[str, ...]:
    segments = path.split("/")
    return tuple(
        each
        for before, each in pairwise(segments)
        if each
        and each != HIDDEN
        and (_SECRET_NAME.search(each) or before.lower() in ("key", "token", "secret") or not _is_plain(each))
    )


def _is_plain(segment: str) -> bool:
    words = re.split(r"[-_.~@]", segment)
    return len(words) <= 4 and all(_PLAIN_WORD.fullmatch(word) and not _NO_VOWELS.search(word) for word in words)

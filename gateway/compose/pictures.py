"""Puts pictures into a message as `cid:` parts. It works on HTML that the cleaner, or we, wrote."""

import base64
import binascii
import html
import re
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes

from gateway.common import urls
from gateway.common.model import DOMAIN
from gateway.compose.rasters import DOUBLE_DENSITY

MAX_PICTURE = 5 * 2**20
MAX_PER_MESSAGE = 12 * 2**20  # which is 16 MB once encoded, under what providers take
MAX_COUNT = 100
_IMAGE = re.compile(r'<img((?: [a-z]+="[^"]*")*)>')
_IMAGE_OR_LINK = re.compile(rf"{_IMAGE.pattern}|<a href=|</a>")
_SOURCE = re.compile(r' src="([^"]*)"')
_TO_CONVERT = re.compile(r' src="(data:image/(?:svg|webp|avif)[^"]*)"')
_ALT = re.compile(r' alt="([^"]*)"')
_SIGNATURES = {
    re.compile(pattern, re.DOTALL): subtype
    for pattern, subtype in (
        (rb"\x89PNG\r\n\x1a\n....IHDR", "png"),
        (rb"\xff\xd8\xff", "jpeg"),
        (rb"GIF8[79]a....", "gif"),
        (rb"RIFF....WEBP", "webp"),
        (rb"....ftypavi[fs]", "avif"),
    )
}

PictureSource = Callable[[str], bytes | None]
"""The bytes of the picture at an address; empty if getting it failed; None if it is to stay on the web."""
_MISSING = "missing:"


class Picture(NamedTuple):
    content_id: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Embedded:
    html: str
    pictures: list[Picture]


def addresses(content: str) -> list[str]:
    """Returns the addresses of the pictures that a client would load from the network."""
    sources = map(_SOURCE.search, _IMAGE.findall(content))
    found = (html.unescape(source[1]) for source in sources if source)
    return list(dict.fromkeys(each for each in found if not each.startswith("data:")))


def to_convert(content: str) -> list[str]:
    """Returns the `data:` addresses of the pictures whose format some mail clients cannot show."""
    return list(dict.fromkeys(map(html.unescape, _TO_CONVERT.findall(content))))


def is_converted(old: Picture, new: Picture) -> bool:
    """Returns whether the new picture is from the same address, and the old one was embedded without conversion."""
    is_same_address = old.content_id.partition(".")[0] == new.content_id.partition(".")[0]
    return is_same_address and subtype(old.data) in ("webp", "avif") and subtype(new.data) not in ("webp", "avif")


def subtype(data: bytes) -> str | None:
    """Tells a picture's type by its first bytes, whatever the server said. SVG can run scripts, so it gets None."""
    return next((name for signature, name in _SIGNATURES.items() if signature.match(data)), None)


def embed(content: str, fetched: PictureSource, *, is_edit: bool = False) -> Embedded:
    """Embeds the pictures. One that cannot be embedded becomes a link, or in an edit is left for `restore`."""
    found: dict[str, Picture] = {}
    room = MAX_PER_MESSAGE

    def source_for(url: str) -> str | None:
        nonlocal room
        if url not in found:
            data = fetched(url) or inline_data(url) if url.startswith("data:") else fetched(url)
            if data is None:
                return url
            kind = subtype(data)
            if not kind or len(data) > min(room, MAX_PICTURE):
                return _MISSING + url if is_edit and not url.startswith("data:") else None
            if _is_a_dot(data, kind):
                return ""
            room -= len(data)
            found[url] = Picture(f"{_address_key(url)}.{_hash(data)}@{DOMAIN}", data)
        return f"cid:{found[url].content_id}"

    rewritten = _rewrite(content, source_for)
    for picture in (each for each in found.values() if DOUBLE_DENSITY in each.data[:200]):
        source, width = f' src="cid:{picture.content_id}"', struct.unpack(">I", picture.data[16:20])[0] // 2
        rewritten = re.sub(rf"<img(?![^<>]* width=)(?=[^<>]*{re.escape(source)})", rf'<img width="{width}"', rewritten)
    return Embedded(rewritten, list(dict.fromkeys(found.values())))


def restore(content: str, earlier: Mapping[str, Picture]) -> str:
    """Gives an edit the pictures that it could not fetch again, from the `earlier` ones by their Content-ID."""
    by_address = {name.partition(".")[0]: name for name in reversed(list(earlier))}

    def source_for(url: str) -> str | None:
        if not url.startswith(_MISSING):
            return url
        name = by_address.get(_address_key(url.removeprefix(_MISSING)))
        return name and f"cid:{name}"

    return _rewrite(content, source_for)


def _rewrite(content: str, source_for: Callable[[str], str | None]) -> str:
    """Gives each picture another source. With an empty one it is removed, and with None it is put into words."""
    is_in_a_link = False

    def place(image: re.Match[str]) -> str:
        nonlocal is_in_a_link
        if image[1] is None:
            is_in_a_link = image[0] != "</a>"
        source = _SOURCE.search(image[1] or "")
        if not source:
            return image[0]
        url = html.unescape(source[1])
        new = source_for(url)
        if new is None:
            return _in_words(url.removeprefix(_MISSING), image[1], may_link=not is_in_a_link)
        return new and image[0].replace(source[0], f' src="{html.escape(new)}"', 1)

    return _IMAGE_OR_LINK.sub(place, content) if "<img" in content else content


def _address_key(url: str) -> str:
    return _hash(urls.media_key(url[: urls.MAX_LENGTH]).encode(errors="replace"))


def _hash(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


def _in_words(url: str, attributes: str, *, may_link: bool) -> str:
    alt = _ALT.search(attributes)
    label = f"Picture: {alt[1].replace('<', '&lt;')}" if alt and alt[1] else "Picture"
    if url.startswith("data:") or not may_link:
        return f"[{label}]"
    return f'<a href="{html.escape(url)}">[{label} on {html.escape(urls.host(url))}]</a>'


def inline_data(url: str) -> bytes:
    kind, _, data = url.partition(",")
    try:
        return base64.b64decode(unquote(data) + "==") if kind.endswith(";base64") else unquote_to_bytes(data)
    except (binascii.Error, ValueError):
        return b""


def _is_a_dot(data: bytes, kind: str) -> bool:
    """Returns whether the picture is a counting pixel, for those whose tag did not give a size."""
    if kind == "gif":
        return bool(max(struct.unpack("<HH", data[6:10])) <= 1 and len(data) < 200)
    return kind == "png" and data[16:24] == struct.pack(">II", 1, 1) and len(data) < 200

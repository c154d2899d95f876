"""Puts pictures into a message as `cid:` parts. It works on HTML that the cleaner, or we, wrote."""

import base64
import binascii
import html
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

from gateway import urls
from gateway.compose import mime
from gateway.model import DOMAIN

MAX_PICTURE = 5 * 2**20
MAX_PER_MESSAGE = 12 * 2**20  # which is 16 MB once encoded, under what providers take
MAX_COUNT = 100
_IMAGE = re.compile(r'<img((?: [a-z]+="[^"]*")*)>')
_IMAGE_OR_LINK = re.compile(rf"{_IMAGE.pattern}|<a href=|</a>")
_SOURCE = re.compile(r' src="([^"]*)"')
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

Shelf = Callable[[str], bytes | None]
"""The bytes of the picture at an address; empty if getting it failed; None if it was not tried."""


@dataclass(frozen=True, slots=True)
class Embedded:
    html: str
    parts: list[bytes]


def addresses(content: str) -> list[str]:
    found = (html.unescape(source[1]) for image in _IMAGE.findall(content) if (source := _SOURCE.search(image)))
    return list(dict.fromkeys(each for each in found if each.startswith(("http://", "https://"))))[:MAX_COUNT]


def subtype(data: bytes) -> str | None:
    """By its first bytes, whatever the server called it. SVG can run scripts, and is none of these."""
    return next((name for signature, name in _SIGNATURES.items() if signature.match(data)), None)


def embed(content: str, shelf: Shelf, message_id: str) -> Embedded:
    if "<img" not in content:
        return Embedded(content, [])
    parts: list[bytes] = []
    content_ids: dict[str, str] = {}
    room, is_in_a_link = MAX_PER_MESSAGE, False

    def place(image: re.Match[str]) -> str:
        nonlocal room, is_in_a_link
        if image[1] is None:
            is_in_a_link = image[0] != "</a>"
            return image[0]
        if not (source := _SOURCE.search(image[1])):
            return image[0]
        if (url := html.unescape(source[1])) not in content_ids:
            data = _inline_data(url) if url.startswith("data:") else shelf(url)
            if data is None:
                return image[0]
            if not (kind := subtype(data)) or len(data) > min(room, MAX_PICTURE):
                return _in_words(url, image[1], may_link=not is_in_a_link)
            if _is_a_dot(data, kind):
                return ""
            room -= len(data)
            content_ids[url] = f"{len(parts) + 1}.{message_id.strip('<>').partition('@')[0]}@{DOMAIN}"
            parts.append(mime.inline(f"picture-{len(parts) + 1}.{kind}", f"image/{kind}", data, content_ids[url]))
        return image[0].replace(source[0], f' src="cid:{content_ids[url]}"', 1)

    return Embedded(_IMAGE_OR_LINK.sub(place, content), parts)


def _in_words(url: str, attributes: str, may_link: bool) -> str:
    label = "Picture" + (f": {alt[1].replace('<', '&lt;')}" if (alt := _ALT.search(attributes)) and alt[1] else "")
    if url.startswith("data:") or not may_link:
        return f"[{label}]"
    return f'<a href="{html.escape(url)}">[{label} on {html.escape(urls.host(url))}]</a>'


def _inline_data(url: str) -> bytes:
    try:
        return base64.b64decode(url.partition(";base64,")[2] + "==")
    except (binascii.Error, ValueError):
        return b""


def _is_a_dot(data: bytes, kind: str) -> bool:
    """A counting pixel that did not give its size."""
    if kind == "gif":
        return bool(max(struct.unpack("<HH", data[6:10])) <= 1 and len(data) < 200)
    return kind == "png" and data[16:24] == struct.pack(">II", 1, 1) and len(data) < 200

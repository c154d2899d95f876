"""A message's text as a search sees it: decoded, and without letter case."""

import binascii
import unicodedata
from functools import lru_cache

from mailstore.mime import headers
from mailstore.mime.structure import Part


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.lower().replace("ς", "σ"))


def of_header(header: bytes) -> str:
    return folded(headers.decoded(b" ".join(header.split())))


def of_body(message: Part) -> list[bytes]:
    """Returns the message's text parts in UTF-8, for `holds`."""
    texts = []
    for part in message.walk():
        if part.kind.lower() in (b"text", b"message") and not part.message:
            texts.append(headers.to_utf8(_content(part), headers.parameter(part.parameters, b"charset")))
    return texts


def holds(text: bytes, needle: str) -> bool:
    """Returns whether the text holds `needle`, which is folded. Folding is slow, so the bytes are checked first."""
    if needle.isascii():
        return needle.encode() in text.lower()
    return any(mark in text for mark in _marks(needle)) and needle in folded(text.decode(errors="replace"))


@lru_cache(maxsize=64)
def _marks(needle: str) -> set[bytes]:
    """Returns the ways in which the needle's first character beyond ASCII may be written."""
    sign = next(each for each in needle if not each.isascii())
    forms = {sign, sign.upper(), sign.title(), unicodedata.normalize("NFD", sign)[-1], sign.replace("σ", "ς"), "İ"}
    return {form.encode(errors="replace") for form in forms}


def _content(part: Part) -> bytes:
    encoding = part.encoding.lower()
    if encoding == b"base64":
        return headers.from_base64(part.body)
    return binascii.a2b_qp(part.body) if encoding == b"quoted-printable" else part.body

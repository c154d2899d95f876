"""A message's text as a search sees it: decoded, and without letter case."""

import binascii
import unicodedata

from mailstore.mime import headers
from mailstore.mime.structure import Part


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def of_header(header: bytes) -> str:
    return folded(headers.decoded(header.replace(b"\r\n ", b" ").replace(b"\r\n\t", b" ")))


def of_body(message: Part) -> list[bytes]:
    """UTF-8 that is not folded yet, since an ASCII search can skip that."""
    texts = []
    for part in message.walk():
        if part.message:
            texts.append(of_header(part.message.header).encode())
        elif part.kind.lower() in (b"text", b"message"):
            texts.append(headers.to_utf8(_content(part), headers.parameter(part.parameters, b"charset")))
    return texts


def _content(part: Part) -> bytes:
    encoding = part.encoding.lower()
    if encoding == b"base64":
        return headers.from_base64(part.body)
    return binascii.a2b_qp(part.body) if encoding == b"quoted-printable" else part.body

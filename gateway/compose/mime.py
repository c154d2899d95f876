"""Builds messages as bytes: 7-bit headers, lines of at most 998 bytes, and LF line ends as in a Maildir."""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator, Mapping
from email.utils import formatdate
from hashlib import blake2b

from gateway.common import urls
from gateway.common.markup import one_line, shortened, without_controls

_MAX_LINE = 998
_MAX_PLAIN_VALUE = 900
_WORD_BYTES = 39  # as base64, with its marks and a header's name, this fits the 76 columns of RFC 2047
_ATOMS = re.compile(r"[A-Za-z0-9!#$%&'*+/^_`{|}~ -]+")


def text(value: str) -> str:
    """Encodes the value of an unstructured header, such as Subject."""
    value = one_line(value)
    return value if _is_plain(value) and len(value) <= _MAX_PLAIN_VALUE else _encoded_words(value)


def phrase(value: str) -> str:
    """Encodes a display name or a keyword."""
    value = shortened(one_line(value), 200)
    if _ATOMS.fullmatch(value):
        return value
    if _is_plain(value):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return _encoded_words(value)


def phrases(values: Iterable[str]) -> str:
    # RFC 2047 wants white space between an encoded word and a comma.
    written = [each + " " if each.endswith("?=") else each for each in map(phrase, values)]
    return (", " if sum(map(len, written)) < 200 else ",\n ").join(written).rstrip()


def named(name: str, address: str) -> str:
    return f"{phrase(name)} <{address}>"


def date(moment: float) -> str:
    return formatdate(moment).replace("-0000", "+0000")


def link(url: str) -> str:
    """Escapes an address for a header, and folds it only if it must. Readers drop white space in it (RFC 5064)."""
    url = urls.escaped(url).replace("=?", "=%3F")
    return "\n ".join(url[start : start + 970] for start in range(0, len(url), 970))


def message(headers: Mapping[str, str], body: bytes) -> bytes:
    """Joins headers and `body`, which is one part. Values come from this module's functions; empty ones are omitted."""
    lines = "".join([f"{name}: {value}\n" for name, value in headers.items() if value])
    return lines.encode("ascii") + b"MIME-Version: 1.0\n" + body


def text_part(subtype: str, content: str) -> bytes:
    data = without_controls(content).encode()
    if not data.endswith(b"\n"):
        data += b"\n"
    encoding = "7bit" if data.isascii() else "8bit"
    if len(data) > _MAX_LINE and max(map(len, data.split(b"\n"))) > _MAX_LINE:
        encoding, data = "quoted-printable", binascii.b2a_qp(data)
    return f"Content-Type: text/{subtype}; charset=utf-8\nContent-Transfer-Encoding: {encoding}\n\n".encode() + data


def attachment(file_name: str, media_type: str, content: bytes) -> bytes:
    """Builds an attachment part. The name and the type must be plain ASCII, with no quotes."""
    return _binary(f'Content-Type: {media_type}\nContent-Disposition: attachment; filename="{file_name}"', content)


def inline(file_name: str, media_type: str, content: bytes, content_id: str) -> bytes:
    placement = f'Content-Disposition: inline; filename="{file_name}"\nContent-ID: <{content_id}>'
    return _binary(f"Content-Type: {media_type}\n{placement}", content)


def _binary(fields: str, content: bytes) -> bytes:
    return f"{fields}\nContent-Transfer-Encoding: base64\n\n".encode("ascii") + base64.encodebytes(content)


def multipart(subtype: str, parts: list[bytes], parameters: str = "") -> bytes:
    boundary = b"=_" + subtype.encode()
    if any(boundary in part for part in parts):  # then a hash of the parts, which none of them can hold
        boundary = b"=_" + blake2b(b"".join(parts), digest_size=12).hexdigest().encode()
    head = b'Content-Type: multipart/%b;%b\n boundary="%b"\n' % (subtype.encode(), parameters.encode(), boundary)
    delimiter = b"\n--" + boundary
    return head + b"".join(delimiter + b"\n" + part for part in parts) + delimiter + b"--\n"


def _is_plain(value: str) -> bool:
    return value.isascii() and "=?" not in value


def _encoded_words(value: str) -> str:
    return "\n ".join(f"=?utf-8?b?{base64.b64encode(piece).decode()}?=" for piece in _pieces(value.encode()))


def _pieces(data: bytes) -> Iterator[bytes]:
    start = 0
    while len(data) - start > _WORD_BYTES:
        # After a space if there is one, since some readers put a space between the words of a name.
        end = data.rfind(b" ", start + _WORD_BYTES // 2, start + _WORD_BYTES) + 1 or start + _WORD_BYTES
        while data[end] & 0xC0 == 0x80:
            end -= 1
        yield data[start:end]
        start = end
    yield data[start:]

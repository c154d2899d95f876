"""Header fields, their parameters, and their encoded words."""

import binascii
import re
from collections.abc import Iterable
from functools import lru_cache

from mailstore.mime import charsets

Parameters = list[tuple[bytes, bytes]]

_REST_OF_FIELD = rb"[^\n]*+(?:\n[ \t][^\n]*+)*+"
_FIELD = re.compile(rb"^([!-9;-~]++)[ \t]*+:[ \t]*+(" + _REST_OF_FIELD + rb")", re.MULTILINE)
_COMMENT_OR_QUOTED = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|\((?:[^()\\]|\\.)*+\)?', re.DOTALL)
_PARAMETER = re.compile(rb';\s*+([^\s=;"]++)\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s;]*+))', re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)
_CONTINUED = re.compile(rb"(.+)\*(\d{1,4})(\*?)")
_ENCODED_WORD = re.compile(rb"=\?([^?\s*]++)(?:\*[^?\s]*+)?\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?[^?\s]++\?[bBqQ]\?))?")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]")
_WIDER_CHARSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}


def fields(header: bytes) -> list[tuple[bytes, bytes]]:
    """Returns the header's fields, with lower-case names and values on one line."""
    return [(name.lower(), value.replace(b"\r\n", b"").removesuffix(b"\r")) for name, value in _FIELD.findall(header)]


@lru_cache(maxsize=64)
def selector(names: tuple[bytes, ...]) -> re.Pattern[bytes]:
    """Returns a pattern for each whole field of these names, with the line feed before it but not the one after."""
    return re.compile(rb"\n(?i:" + b"|".join(map(re.escape, names)) + rb")[ \t]*+:" + _REST_OF_FIELD)


def unquoted(text: bytes) -> bytes:
    return _ESCAPE.sub(rb"\1", text) if b"\\" in text else text


def without_comments(value: bytes) -> bytes:
    return _COMMENT_OR_QUOTED.sub(lambda match: match[1] or b"", value) if b"(" in value else value


def with_parameters(value: bytes) -> tuple[bytes, Parameters]:
    value = without_comments(value)
    found = [(name, unquoted(quoted) or bare) for name, quoted, bare in _PARAMETER.findall(value)]
    return value.partition(b";")[0].strip(), _joined(found) if b"*" in value else found


def parameter(parameters: Parameters, name: bytes) -> bytes:
    return next((value for key, value in parameters if key.lower() == name), b"")


def _joined(parameters: Parameters) -> Parameters:
    """Puts RFC 2231 continuations together. Charset encoding is left to the client."""
    whole: Parameters = []
    pieces: dict[bytes, list[tuple[int, bool, bytes]]] = {}
    for name, value in parameters:
        if continued := _CONTINUED.fullmatch(name):
            pieces.setdefault(continued[1], []).append((int(continued[2]), bool(continued[3]), value))
        else:
            whole.append((name, value))
    for name, parts in pieces.items():
        whole.append(_join(name, sorted(parts)))
    return whole


def _join(name: bytes, parts: Iterable[tuple[int, bool, bytes]]) -> tuple[bytes, bytes]:
    _, encoded, values = zip(*parts, strict=True)
    if not any(encoded):
        return name, b"".join(values)
    escaped = (
        value if is_encoded else re.sub(rb"[^\w.-]", lambda sign: b"%%%02X" % ord(sign[0]), value)
        for is_encoded, value in zip(encoded, values, strict=True)
    )
    return name + b"*", (b"" if encoded[0] else b"''") + b"".join(escaped)


def decoded(value: bytes) -> str:
    """Returns the value as text, with its encoded words (RFC 2047) decoded."""
    if b"=?" in value:
        value = _ENCODED_WORD.sub(_decode_word, value)
    return value.decode(errors="replace")


def _decode_word(word: re.Match[bytes]) -> bytes:
    data = from_base64(word[3]) if word[2] in b"bB" else binascii.a2b_qp(word[3], header=True)
    return to_utf8(data, word[1])


def from_base64(data: bytes) -> bytes:
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:  # one character too many
        return binascii.a2b_base64(_NOT_BASE64.sub(b"", data).replace(b"=", b"") + b"A==")


def to_utf8(data: bytes, charset: bytes) -> bytes:
    """Converts to UTF-8. UTF-8 passes untouched, so a character split between two encoded words comes out whole."""
    name = charset.decode("latin-1").lower()
    name = _WIDER_CHARSETS.get(name, name)
    text = None if name in ("", "utf-8") else charsets.decode(data, name)
    return data if text is None else text.encode(errors="replace")

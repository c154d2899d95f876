"""Decodes text in a charset that a message or a client names."""

import codecs

# Punycode, and IDNA through it, take time that grows with the square of the text.
_NOT_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")


def decode(data: bytes, charset: str) -> str | None:
    """Decodes the data, or returns None if `charset` is no charset or its codec gives up."""
    try:
        return None if codecs.lookup(charset).name in _NOT_CHARSETS else data.decode(charset, "replace")
    except (LookupError, ValueError, RuntimeError):  # the last from ISO-2022-JP-2, on one escape sequence
        return None

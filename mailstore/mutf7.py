"""Modified UTF-7, the spelling of folder names in IMAP and Maildir++ (RFC 3501, 5.1.3)."""

import base64
import re

_SHIFTED = re.compile(r"&|[^\x20-\x7e]+")
_ENCODED = re.compile(r"&([A-Za-z0-9+,]*)-")


def encode(name: str) -> str:
    return _SHIFTED.sub(_encode_run, name)


def decode(name: str) -> str:
    """Decodes a folder name. Raises ValueError unless `name` is the one valid spelling of its text."""
    text = _ENCODED.sub(_decode_run, name)
    if encode(text) != name:
        raise ValueError("the name is not valid modified UTF-7")
    return text


def _encode_run(run: re.Match[str]) -> str:
    if run[0] == "&":
        return "&-"
    return "&" + base64.b64encode(run[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"


def _decode_run(run: re.Match[str]) -> str:
    return base64.b64decode(run[1] + "==", b"+,").decode("utf-16-be") if run[1] else "&"

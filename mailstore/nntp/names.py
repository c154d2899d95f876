"""Names of newsgroups, and the wildmats that select them."""

import re
import unicodedata
from collections.abc import Container
from fnmatch import fnmatchcase
from hashlib import sha256

from mailstore.maildir.names import Folder

_MAX_NAME = 200


def for_folder(hierarchy: str, folder: Folder, taken: Container[str]) -> str:
    """Returns a group name for the folder that is valid by RFC 5536, and not in `taken`."""
    name = ".".join([hierarchy, *map(_component, folder)])[:_MAX_NAME].rstrip(".")
    mark = sha256("/".join(folder).encode()).hexdigest()
    return next(each for each in (name, *(f"{name}-{mark[:length]}" for length in range(4, 65))) if each not in taken)


def _component(level: str) -> str:
    plain = "".join(sign for sign in unicodedata.normalize("NFKD", level.casefold()) if not unicodedata.combining(sign))
    word = re.sub(r"[^\w+]+", "-", plain.replace("&", "+")).strip("-")
    if not word.isascii():
        word = "xn--" + unicodedata.normalize("NFC", word).encode("punycode").decode()
    word = word.lower()
    return f"_{word}" if word in ("", "all", "ctl") or word.isdigit() else word  # these mean other things


def matches(name: str, wildmat: str) -> bool:
    """Returns whether the wildmat selects the name. The last pattern that fits decides (RFC 3977, 4)."""
    for pattern in reversed(wildmat.split(",")):
        if fits(name, pattern.removeprefix("!")):
            return not pattern.startswith("!")
    return False


def fits(text: str, pattern: str) -> bool:
    # Older clients still send classes and escapes. fnmatch never backtracks without bound.
    return fnmatchcase(text, re.sub(r"\\(.)", r"[\1]", pattern).replace("[^", "[!"))

"""The names that our folders may have on a server.

Servers refuse different signs, so a folder has several spellings, from the exact to the plainest. Its name is the first
that exists, or else the first that can be created. The server thus remembers the choice for every process.
"""

import re
from dataclasses import dataclass, field
from zlib import crc32

from mailstore import mutf7
from mailstore.maildir.names import Folder
from mailstore.remote.link import Link

SEPARATOR = r'(?:"\\?(.)"|NIL)'
_DOT = str.maketrans({".": "\N{ONE DOT LEADER}"})  # Dovecot on a Maildir refuses a dot, whatever separator it shows
_REFUSED_BY_CYRUS = '!"%*;<>?\\^`{|}'
_LONGEST_PLAIN = 60


@dataclass(slots=True)
class Naming:
    prefix: str
    separator: str
    top: Folder
    known: dict[Folder, str] = field(default_factory=dict)
    """The names that have been found, in modified UTF-7."""
    tops: list[str] | None = None
    """The spellings of the top folder, once the server has been asked."""

    @classmethod
    async def ask(cls, link: Link, offers: set[str], top: Folder) -> "Naming":
        if "NAMESPACE" in offers:
            for response in (await link.run("NAMESPACE")).untagged:
                if own := re.match(rf'\* NAMESPACE \(\("([^"]*)" {SEPARATOR}', response.text, re.IGNORECASE):
                    return cls(own[1], own[2] or "/", top)
        listed = " ".join(each.text for each in (await link.run("LIST", '""', '""')).untagged)
        found = re.search(rf"\) {SEPARATOR}", listed)
        return cls("", (found and found[1]) or "/", top)

    def of_top(self, *above: str) -> str:
        """Returns the top folder's name. The user may have written it with the server's prefix and separators."""
        name = mutf7.encode(self.separator.join([*above, *self.top]))
        return name if name.upper().startswith(self.prefix.upper()) else self.prefix + name

    def below(self, parent: str, level: str) -> list[str]:
        """Returns the spellings of a folder within another."""
        exact = level.translate(_DOT if self.separator == "." else _wide(self.separator))
        narrow = exact.translate(_DOT).translate(_wide(_REFUSED_BY_CYRUS))
        without_emoji = re.sub("[\U00010000-\U0010ffff]", lambda sign: f"U+{ord(sign[0]):X}", narrow)  # for Courier
        plain = re.sub(r"[^A-Za-z0-9 _-]+", "_", level)[:_LONGEST_PLAIN].strip()
        last = plain if plain == level else f"{plain}-{crc32(level.encode()):08x}"
        spellings = dict.fromkeys((exact, exact.translate(_DOT), narrow, without_emoji, last))
        return [parent + self.separator + mutf7.encode(each) for each in spellings]


def _wide(signs: str) -> dict[int, int]:
    return {ord(each): ord(each) + 0xFEE0 for each in signs}

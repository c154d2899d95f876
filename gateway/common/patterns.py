"""Compiles a pattern in RE2's syntax for the `regex` library, with the meaning that RE2 gives it.

The two differ in many small ways, so nothing is passed through: each piece is read, and written anew.
"""

import re
from dataclasses import dataclass, field

import regex

_MAX_REPEAT = 1000
_REPEAT = r"(?:[*+?]|\{(0|[1-9][0-9]{0,8})(?:,(0|[1-9][0-9]{0,8})?)?\})\??"
_WORD = "0-9A-Za-z_"
_PERL_CLASSES = {"d": "0-9", "s": r"\t\n\f\r ", "w": _WORD}
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t\n\v\f\r ",
    "upper": "A-Z",
    "word": _WORD,
    "xdigit": "0-9A-Fa-f",
}
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_BOUNDARY = rf"(?-i:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))"
_ANY = "(?s:.)"
_SPECIAL = {r"\b": _BOUNDARY, r"\B": f"(?!{_BOUNDARY})", r"\A": r"\A", r"\z": r"\Z", r"\C": _ANY}


class BadPattern(ValueError):
    pass


@dataclass(slots=True)
class _Group:
    flags: set[str]
    pieces: list[str] = field(default_factory=list)
    copies: list[int] = field(default_factory=list)
    """For each piece, the product of the counted repetitions that are nested in it."""

    def add(self, piece: str, copies: int = 1) -> None:
        self.pieces.append(piece)
        self.copies.append(copies)

    def add_character(self, piece: str) -> None:
        self.add(piece if "i" in self.flags else f"(?-i:{piece})")


def compiled(source: str) -> "regex.Pattern[str]":
    """Returns the pattern, which ignores letter case unless it says otherwise. Raises BadPattern."""
    try:
        return regex.compile(_Reader(source).pattern(), regex.IGNORECASE | regex.VERSION0)
    except regex.error as error:
        raise BadPattern(str(error).partition(" at position")[0]) from None
    except RecursionError:
        raise BadPattern("its groups are nested too deeply") from None


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0
        self._groups = [_Group({"i"})]

    def pattern(self) -> str:
        while self._at < len(self._source):
            self._piece(self._groups[-1])
        if self._groups[1:]:
            raise BadPattern("a ) is missing")
        return "".join(self._groups[0].pieces)

    def _take(self, expected: str) -> re.Match[str] | None:
        if found := re.compile(expected, re.DOTALL).match(self._source, self._at):
            self._at = found.end()
        return found

    def _piece(self, group: _Group) -> None:
        if repeat := self._take(_REPEAT):
            self._repeat(group, repeat)
        elif self._take(r"\("):
            self._open(group)
        elif self._take(r"\)"):
            if len(self._groups) == 1:
                raise BadPattern("it has a ) too many")
            self._groups[-2].add(f"(?:{''.join(self._groups.pop().pieces)})", max(group.copies, default=1))
        elif sign := self._take(r"[|.^$]|\\[bBAzC]"):
            anchors = {"^": r"(?<![^\n])", "$": r"(?![^\n])"} if "m" in group.flags else {"^": r"\A", "$": r"\Z"}
            group.add({"|": "|", ".": _ANY if "s" in group.flags else ".", **anchors, **_SPECIAL}[sign[0]])
        elif quoted := self._take(r"\\Q(.*?)(?:\\E|\Z)"):
            for each in quoted[1]:
                group.add_character(_escaped(each))
        elif opening := self._take(r"\[(\^?)"):
            group.add_character(self._class(is_negated=bool(opening[1])))
        else:
            group.add_character(f"[{named}]" if (named := self._named_class()) else _escaped(self._character()))

    def _repeat(self, group: _Group, repeat: re.Match[str]) -> None:
        if group.pieces[-1:] in ([], ["|"]) or self._take(_REPEAT):
            raise BadPattern(f"{repeat[0]} has nothing to repeat, or is itself repeated")
        copies = group.copies.pop() * (int(repeat[2] or repeat[1] or 1) or 1)
        if copies > _MAX_REPEAT:
            raise BadPattern(f"it repeats something more than {_MAX_REPEAT} times")
        group.add(f"(?:{group.pieces.pop()}){repeat[0]}", copies)

    def _open(self, group: _Group) -> None:
        if flags := self._take(r"\?([imsU]*)(?:-([imsU]+))?([:)])"):
            chosen = (group.flags | set(flags[1])) - set(flags[2] or "")
            if flags[3] == ")":
                group.flags = chosen
            else:
                self._groups.append(_Group(chosen))
        elif self._take(r"\?P?<\w+>|(?!\?)"):
            self._groups.append(_Group(group.flags))
        else:
            raise BadPattern(f"({self._source[self._at : self._at + 2]} is not supported, as look-around is not")

    def _class(self, *, is_negated: bool) -> str:
        members: list[str] = []
        while not (members and self._take(r"\]")):
            if posix := self._take(r"\[:(\^?)(.*?):\]"):
                if posix[2] not in _POSIX_CLASSES:
                    raise BadPattern(f"there is no class {posix[0]}")
                members.append(posix[1] + _POSIX_CLASSES[posix[2]])
            elif named := self._named_class():
                members.append(named)
            else:
                first = _escaped(self._character())
                members.append(f"{first}-{_escaped(self._character())}" if self._take(r"-(?!\])") else first)
        listed = "".join(each for each in members if not each.startswith("^"))
        if not (excluding := [each for each in members if each.startswith("^")]):
            return f"[{'^' * is_negated}{listed}]"
        either = "|".join(f"[{each}]" for each in (listed, *excluding) if each)
        return f"(?:(?{'!' if is_negated else '='}{either}){_ANY})"

    def _named_class(self) -> str:
        """Reads a class such as `\\d` or `\\p{Greek}`, and returns what goes between brackets for it."""
        if perl := self._take(r"\\([dswDSW])"):
            return "^" * perl[1].isupper() + _PERL_CLASSES[perl[1].lower()]
        if named := self._take(r"\\([pP])(?:([A-Z])|\{(\^?)([A-Za-z_]+)\})"):
            return "^" * ((named[1] == "P") != bool(named[3])) + rf"\p{{{named[2] or named[4]}}}"
        return ""

    def _character(self) -> str:
        if plain := self._take(r"([^\\])|\\((?![0-9A-Za-z])[\x00-\x7f])"):
            return plain[1] or plain[2]
        if control := self._take(r"\\([afnrtv])"):
            return _CONTROLS[control[1]]
        if octal := self._take(r"\\(0[0-7]{0,2}|[1-7][0-7]{1,2})"):
            return chr(int(octal[1], 8))
        if code := self._take(r"\\x(?:([0-9A-Fa-f]{2})|\{0*((?:10|[0-9A-Fa-f])?[0-9A-Fa-f]{1,4})\})"):
            return chr(int(code[1] or code[2], 16))
        rest = self._source[self._at : self._at + 2]
        raise BadPattern(f"{rest} is not supported" if rest else "a ] is missing")


def _escaped(character: str) -> str:
    return rf"\U{ord(character):08x}"

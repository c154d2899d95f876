"""Puts back together the commands that a mail client has wrapped."""

import re
from collections.abc import Collection, Iterator, Sequence

MAX_LINE = 10000
STARTS_WITH_ADDRESS = re.compile(r"<?(?:(?:https?|feed)://|www\.)", re.IGNORECASE)
_BROKEN_BRACKET = re.compile(r"<(?:https?|feed)://[^<>]*$", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:in|into|to|every)(?: |$)", re.IGNORECASE)
_OPEN_END = re.compile(r" (?:in|into|to|every(?: \d+)?)$", re.IGNORECASE)
_BULLET = re.compile(r"^(?:[-*•]|\d{1,3}[.)]) ")
SIGN_OFFS = ("thanks", "thank", "cheers", "regards", "best", "bye")


def statements(lines: Sequence[str], verbs: Collection[str]) -> Iterator[str]:
    statement, last = "", ""
    for line in (_BULLET.sub("", line[:MAX_LINE]) for line in lines):
        if line and statement and len(statement) < MAX_LINE and _continues(statement, last, line, verbs):
            statement += ("" if _is_rest_of_address(last, line) else " ") + line
        else:
            yield statement
            statement = line
        last = line
    yield statement


def first_word(line: str) -> str:
    return line.lower().removeprefix("please ").partition(" ")[0].rstrip(":,.!?")


def _is_rest_of_address(last: str, line: str) -> bool:
    """Returns whether `line` continues an address, since some clients break a word that is longer than a line."""
    was_cut = len(last) in range(70, 81) and "://" in last.rpartition(" ")[2] and not last.endswith(">")
    return was_cut and not STARTS_WITH_ADDRESS.match(line) and bool(re.match(r"\S*[/=&?%_.-]\w", line))


def _continues(statement: str, last: str, line: str, verbs: Collection[str]) -> bool:
    if _BROKEN_BRACKET.search(statement):
        return True
    if not STARTS_WITH_ADDRESS.match(statement) and first_word(statement) not in verbs:
        return False
    if first_word(line) in verbs or first_word(line) in SIGN_OFFS:
        return False
    if _is_rest_of_address(last, line):
        return True
    word = line.partition(" ")[0]
    if STARTS_WITH_ADDRESS.match(line):  # Gmail repeats an address, in brackets, after its text
        return line.startswith("<") and word.strip("<>/").endswith(statement.rpartition(" ")[2].strip("/"))
    was_full = 64 <= len(last) <= 80 and len(last) + 1 + len(word) > 72
    if _CLAUSE.match(line):
        return len(line) < 60 and not line.endswith((",", ":")) and (line[0].islower() or was_full)
    ends_in_a_name = (" in " in statement or " to " in statement) and " every " not in statement
    return _OPEN_END.search(statement) is not None or (was_full and ends_in_a_name)

"""Reads commands from a subject and from lines that a mail client may have wrapped."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gateway.urls import without_logins

MAX_LINES = 2000
_MAX_LINE = 10000
_WRAP_COLUMNS = range(64, 81)

_VERBS = {"subscribe": "subscribe", "add": "subscribe", "unsubscribe": "unsubscribe", "remove": "unsubscribe"}
_BARE_VERBS = {
    "list": "list",
    "list feeds": "list",
    "export": "export",
    "export opml": "export",
    "help": "help",
}
_ADDRESS = r"(?:(?:https?|feed(?::https?)?)://[^\s<>]+|(?:[\w-]+\.)+[^\W\d_]{2,}(?::\d+)?(?:/[^\s<>]*)?|[\w.-]+:\d+(?:/[^\s<>]*)?)"
_STARTS_WITH_ADDRESS = re.compile(r"<?(?:(?:https?|feed)://|www\.)", re.IGNORECASE)
_VERB = re.compile(r"(?:please,? )?([^\W\d_]+)(?::| |$) ?(.*)", re.IGNORECASE)
_BRACKETED = re.compile(r"<(?:url:)?((?:https?|feed)://[^<>]*)>", re.IGNORECASE)
_BROKEN_BRACKET = re.compile(r"<(?:https?|feed)://[^<>]*$", re.IGNORECASE)
_TARGET = re.compile(rf"[\"'“‘(<]?({_ADDRESS})>?(?= |$)", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:in|into|every)(?: |$)", re.IGNORECASE)
_INTERVAL = r"every ((?:\d[\d.]* ?[a-z]+ ?){1,4}|\d+|hour|day|week)\.?"
_EVERY_LAST = re.compile(rf"(?:^| ){_INTERVAL}$", re.IGNORECASE)
_EVERY_FIRST = re.compile(rf"{_INTERVAL}(?= (?:in|into) )", re.IGNORECASE)
_CATEGORY = re.compile(r"(?:in|into) (?:(?:category|folder) )?(.+)", re.IGNORECASE)
_SIGN_OFFS = ("thanks", "thank", "cheers", "regards", "best", "bye")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,3}[.)]) ")
_COURTESY = re.compile(r"(?:,? (?:please|thanks|thank you))?[.!]?$", re.IGNORECASE)
_QUOTES = "\"'“”‘’„«»"


@dataclass(frozen=True, slots=True)
class Command:
    verb: str
    target: str = ""
    category: str = ""
    every: str = ""


@dataclass(slots=True)
class Parsed:
    commands: list[Command] = field(default_factory=list)
    mistakes: list[str] = field(default_factory=list)
    """Lines that look meant as commands, each with advice."""


def parse(subject: str, lines: Sequence[str], has_files: bool = False) -> Parsed:
    parsed = Parsed()
    if len(lines) > MAX_LINES:
        parsed.mistakes.append(f"Only the first {MAX_LINES} lines were read. Send a long list as an OPML file.")
    statements = [subject, *_unwrapped([_BULLET.sub("", line[:_MAX_LINE]) for line in lines[:MAX_LINES]])]
    unclaimed: list[Command] = []
    heading = ""  # a verb on a line of its own applies to the feeds below it
    follows_subscribe = False
    for statement in statements:
        before = len(parsed.commands)
        if verb := _BARE_VERBS.get(statement.lower().removeprefix("please ").rstrip(".!? ")):
            parsed.commands.append(Command(verb))
        elif _STARTS_WITH_ADDRESS.match(statement):
            if command := _command(heading or "subscribe", statement, parsed):
                is_meant = heading or follows_subscribe or command.category or command.every
                (parsed.commands if is_meant else unclaimed).append(command)
        elif heading == "unsubscribe" and statement and not parsed.commands and not _names_a_verb(statement):
            parsed.commands.append(Command(heading, statement.strip(_QUOTES)))
        elif statement:
            heading = _statement(statement, parsed) or ("" if parsed.commands else heading)
        follows_subscribe = (
            statement is not subject and len(parsed.commands) > before and parsed.commands[-1].verb == "subscribe"
        )
    # Next to anything else, an address on its own is more likely a signature than an order.
    if not (parsed.commands or parsed.mistakes or has_files):
        parsed.commands = unclaimed
        if heading:
            parsed.mistakes.append(f"'{heading}' needs a feed after it, as in: {heading} https://example.org/feed")
    parsed.commands = list(dict.fromkeys(parsed.commands))
    return parsed


def _statement(statement: str, parsed: Parsed) -> str:
    """Returns the verb, if it stands alone."""
    if not (match := _VERB.match(statement)):
        return ""
    word, rest = match[1].lower(), re.sub(r"^(?:me )?(?:to|from)(?: |$)", "", match[2], flags=re.IGNORECASE)
    if word == "starter":
        parsed.commands.append(Command(word, rest.lower().removeprefix("list ").strip(_QUOTES + ".")))
        return ""
    has_address = "://" in rest or _TARGET.match(rest)
    if word in _VERBS and not rest:
        return _VERBS[word]
    if word in _VERBS and (has_address or word == _VERBS[word]):  # "add" and "remove" also start sentences
        if command := _command(_VERBS[word], rest, parsed):
            parsed.commands.append(command)
    elif has_address or not rest:
        meant = difflib.get_close_matches(word, [*_VERBS, *_BARE_VERBS], n=1, cutoff=0.75)
        if meant and meant != [word]:
            parsed.mistakes.append(f"There is no command '{word}'. Did you mean '{meant[0]}'?")
    return ""


def _command(verb: str, rest: str, parsed: Parsed) -> Command | None:
    if link := _BRACKETED.search(rest):  # what stands before it is the link's text
        text = rest[: link.start()].strip()
        # Outlook points every link at its own checker, so an address that is written out in full wins.
        is_written_out = re.fullmatch(r"https?://[^\s…]+(?<!\.\.\.)", text)
        target, rest = text if is_written_out else link[1].replace(" ", ""), rest[link.end() :].strip()
    elif address := _TARGET.match(rest):
        target, rest = _without_punctuation(address[1]), rest[address.end() :].strip()
    elif verb == "unsubscribe":
        return Command(verb, rest.strip(_QUOTES))
    else:
        parsed.mistakes.append(
            f"'subscribe {without_logins(rest)[:100]}' needs a web address, as in: subscribe https://example.org"
        )
        return None
    rest = _COURTESY.sub("", rest)
    every = _EVERY_FIRST.match(rest) or _EVERY_LAST.search(rest)
    if every:
        rest = (rest[: every.start()] + rest[every.end() :]).strip()
    category = _CATEGORY.match(rest)
    if rest and not category and not re.fullmatch(r"\W*(?:please|thanks|thank you)?\W*", rest, re.IGNORECASE):
        parsed.mistakes.append(
            f"'{without_logins(rest)[:100]}' is not understood. Write: subscribe ADDRESS in CATEGORY every 2h"
        )
        return None
    return Command(verb, target, category[1].strip(_QUOTES) if category else "", every[1] if every else "")


def _without_punctuation(address: str) -> str:
    address = address.rstrip(".,;!" + _QUOTES)
    return address.removesuffix(")") if address.count(")") > address.count("(") else address


def _unwrapped(lines: Sequence[str]) -> Iterator[str]:
    statement, last = "", ""
    for line in lines:
        if line and statement and len(statement) < _MAX_LINE and _continues(statement, last, line):
            statement += ("" if _is_rest_of_address(last, line) else " ") + line
        else:
            yield statement
            statement = line
        last = line
    yield statement


def _names_a_verb(line: str) -> bool:
    return line.partition(" ")[0].lower().rstrip(":.!") in (*_VERBS, *_BARE_VERBS, "starter")


def _is_rest_of_address(last: str, line: str) -> bool:
    """Some clients break a word that is longer than a line."""
    was_cut = len(last) in range(70, 81) and "://" in last.rpartition(" ")[2] and not last.endswith(">")
    return was_cut and not _STARTS_WITH_ADDRESS.match(line) and bool(re.match(r"\S*[/=&?%_.-]\w", line))


def _continues(statement: str, last: str, line: str) -> bool:
    if _BROKEN_BRACKET.search(statement):
        return True
    opening = _VERB.match(statement)
    if not _STARTS_WITH_ADDRESS.match(statement) and not (opening and opening[1].lower() in _VERBS):
        return False
    first_word = line.partition(" ")[0]
    if _names_a_verb(line) or first_word.lower().rstrip(",.!") in _SIGN_OFFS:
        return False
    if _is_rest_of_address(last, line):
        return True
    if _STARTS_WITH_ADDRESS.match(line):  # Gmail repeats an address, in brackets, after its text
        return line.startswith("<") and first_word.strip("<>/").endswith(statement.rpartition(" ")[2].strip("/"))
    was_full = (
        len(last) < _WRAP_COLUMNS.stop and len(last) + 1 + len(first_word) > 72 and len(last) >= _WRAP_COLUMNS.start
    )
    if _CLAUSE.match(line):
        return len(line) < 60 and not line.endswith((",", ":")) and (line[0].islower() or was_full)
    is_open = statement.lower().endswith((" in", " into", " every")) or re.search(r" every \d+$", statement)
    return bool(is_open) or (was_full and " in " in statement and " every " not in statement)

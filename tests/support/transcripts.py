"""Replays the conformance transcripts of Dovecot's imaptest against any server."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime

from tests.support.imap import Atom, Connection, literal, tokens

_STATES = ("nonauth", "auth", "created", "appended", "selected")
_RESULTS = (b"ok", b"no", b"bad", b'""')
_INLINE_LITERAL = re.compile(rb"(~?)\{\{\{\r?\n(.*?)\n\}\}\}", re.DOTALL)
_LINE = re.compile(rb"(?:~?\{\{\{\r?\n.*?\n\}\}\}|[^\n])+", re.DOTALL)
_VARIABLE = re.compile(rb"\$(?:(\$)|\{(\w+)\}|(\w+))")


@dataclass
class Step:
    """Commands that are sent together, and what must and must not come back."""

    connection: int
    commands: dict = field(default_factory=dict)
    results: dict = field(default_factory=dict)
    wanted: list = field(default_factory=list)
    banned: list = field(default_factory=list)


def _with_literals(line):
    return _INLINE_LITERAL.sub(lambda m: literal(m[2] if m[1] else re.sub(rb"\r?\n", b"\r\n", m[2])), line)


def _steps(script, connections):
    steps = []
    for line in (_with_literals(each) for each in _LINE.findall(script) if each.strip() and each[:1] != b"#"):
        if line[:1] in b"*!":
            (steps[-1].wanted if line[:1] == b"*" else steps[-1].banned).append(line[1:])
            continue
        number = re.match(rb"(\d+) ", line) if connections > 1 else None
        line = line[number.end() :] if number else line
        tag = re.match(rb"(tag\d+) ", line)
        tag, line = (tag[1], line[tag.end() :]) if tag else (b"t", line)
        first, _, rest = line.partition(b" ")
        is_open = bool(steps) and len(steps[-1].results) < len(steps[-1].commands)
        if is_open and tag in steps[-1].commands:
            steps[-1].results[tag] = line
            continue
        if not is_open:
            steps.append(Step(int(number[1]) - 1 if number else 0))
        steps[-1].commands[tag] = rest if first.lower() in _RESULTS else line
        if first.lower() in _RESULTS:
            steps[-1].results[tag] = first
    return steps


def _messages(mbox):
    for separator, text in re.findall(rb"(?ms)^From (.*?)\n(.*?)(?=^From |\Z)", mbox):
        _, _, month, day, clock, year, *zone = separator.decode().split()
        date = datetime.strptime(f"{day} {month} {year}", "%d %b %Y")
        yield f'"{date:%d-%b-%Y} {clock} {zone[0] if zone else "+0000"}"'.encode(), re.sub(rb"\r?\n", b"\r\n", text)


class Replay:
    def __init__(self, path, login):
        head, _, script = path.read_bytes().partition(b"\n\n")
        self._options = dict(line.split(": ", 1) for line in head.decode().splitlines() if line[:1] != "#")
        mbox = path.with_name(path.name + ".mbox")
        self._mbox = list(_messages((mbox if mbox.exists() else path.with_name("default.mbox")).read_bytes()))
        self._appended = 0
        self._login = login
        self._count = int(self._options.get("connections", 1))
        self._steps = _steps(script, self._count)
        self._values = {b"mailbox": b"imaptest-" + path.name.encode()}

    def run(self):
        with ExitStack() as stack:
            connections = [stack.enter_context(Connection(self._login.port)) for _ in range(self._count)]
            self._prepare(connections)
            assert self._steps
            for step in self._steps:
                self._play(connections[step.connection], step)

    def _prepare(self, connections):
        state, first = _STATES.index(self._options.get("state", "selected")), connections[0]
        for connection in connections if state >= 1 else ():
            connection(f"LOGIN {self._login.user} {self._login.password}")
        offered = first("CAPABILITY").text.upper().split()
        assert set(self._options.get("capabilities", "").upper().split()) <= set(offered)
        if state >= 2:
            first(self._fill(b"CREATE $mailbox"))
        wanted = self._options.get("messages", "all")
        for _ in range((len(self._mbox) if wanted == "all" else int(wanted)) if state >= 3 else 0):
            first(self._complete(b"append"))
        for connection in connections if state >= 4 else ():
            connection(self._fill(b"SELECT $mailbox"))

    def _fill(self, text):
        return _VARIABLE.sub(lambda m: m[1] or self._values[m[2] or m[3]], text)

    def _complete(self, command):
        if command.lower().split()[0] != b"append" or b"+}\r\n" in command:
            return self._fill(command)
        date, message = self._mbox[self._appended % len(self._mbox)]
        self._appended += 1
        return b"%b %b %b" % (self._fill(command if b" " in command else b"append $mailbox"), date, literal(message))

    def _play(self, connection, step):
        connection.send(b"".join(b"%b %b\r\n" % (tag, self._complete(text)) for tag, text in step.commands.items()))
        untagged, results = [], {}
        while len(results) < len(step.commands):
            tag, _, rest = connection.response().partition(b" ")
            assert tag, f"hung up during {step}"
            untagged.append(rest) if tag == b"*" else results.update({tag: rest})
        story = f"{step.commands} gave {untagged} {results}"
        for tag, wanted in step.results.items():
            assert wanted == b'""' or self._is_start_of(tokens(wanted), tokens(results[tag])), story
        responses = list(_with_first_numbers(map(tokens, untagged)))
        for line in step.wanted:
            assert any(self._is_response(tokens(line), *each) for each in responses), f"no {line}: {story}"
        for line in step.banned:
            assert not any(self._is_response(tokens(line), *each) for each in responses), f"{line}: {story}"

    def _is_response(self, wanted, response, first_number):
        if re.fullmatch(rb"\$\d+", wanted[0]):
            wanted, response = [wanted[0][1:], *wanted[1:]], [b"%d" % first_number, *response[1:]]
        if len(wanted) != len(response) and wanted[0].lower() == b"search":
            return False
        kind = next(each.lower() for each in wanted if not each.isdigit() and each[:1] != b"$")
        if kind in (b"fetch", b"status") and len(response) == 3 and isinstance(response[2], list):
            return self._attempt(
                lambda: self._is_start_of(wanted[:2], response) and self._has_pairs(wanted[2], response[2])
            )
        if kind in (b"list", b"lsub"):
            wanted = [wanted[0], [Atom(b"$!unordered"), *wanted[1]], *wanted[2:]]
        return self._is_start_of(wanted, response)

    def _attempt(self, check):
        """Variables stay bound only if it succeeds."""
        before = dict(self._values)
        if not (passed := check()):
            self._values = before
        return passed

    def _is_start_of(self, wanted, found):
        return len(wanted) <= len(found) and self._attempt(lambda: all(map(self._is, wanted, found)))

    def _has_pairs(self, wanted, found):
        for name, value in _pairs(wanted):
            if name == [b"flags"] and isinstance(value, list) and not (value and value[0].startswith(b"$!")):
                value = [*map(Atom, (b"$!unordered", b"$!noextra", b"$!ignore=\\recent")), *value]
            if not any(self._is(name, its_name) and self._is(value, its) for its_name, its in _pairs(found)):
                return False
        return True

    def _is(self, wanted, found):
        if isinstance(wanted, list):
            return isinstance(found, list) and self._is_list(wanted, found)
        if isinstance(wanted, Atom) and wanted == b"$":
            return True
        variable = _VARIABLE.fullmatch(wanted)
        if variable and not variable[1]:
            wanted = self._values.setdefault(variable[2] or variable[3], found)
        elif isinstance(found, bytes):
            wanted = self._fill(wanted)
        return wanted == found or (isinstance(found, bytes) and wanted.lower() == found.lower())

    def _is_list(self, wanted, found):
        rules = [each[2:].lower() for each in wanted if isinstance(each, Atom) and each.startswith(b"$!")]
        wanted = [each for each in wanted if not (isinstance(each, Atom) and each.startswith(b"$!"))]
        if b"unordered" not in rules:
            return len(wanted) == len(found) and all(map(self._is, wanted, found))
        extras = [each for each in found if not any(self._is(one, each) for one in wanted)]
        names = [each.lower() if isinstance(each, bytes) else b"" for each in extras]
        if any(b"ban=" + name in rules or (b"noextra" in rules and b"ignore=" + name not in rules) for name in names):
            return False
        return all(any(self._is(one, each) for each in found) for one in wanted)


def _pairs(values):
    values = list(values)
    while values:
        name = [Atom(values.pop(0).lower())]
        if name == [b"body"] and len(values) > 1 and _is_section(values[0]):
            name.append(values.pop(0))
            if isinstance(values[0], Atom) and values[0].startswith(b"<"):
                name.append(values.pop(0))
        yield name, values.pop(0)


def _is_section(value):
    return not value or (isinstance(value[0], Atom) and not value[0].startswith(b"$!"))


def _with_first_numbers(responses):
    """Each response, with the number that its message had before this command's expunges."""
    expunged = []
    for response in responses:
        number = int(response[0]) if response[0].isdigit() else 0
        for earlier in reversed(expunged):
            number += number >= earlier
        yield response, number
        if response[1:2] == [b"EXPUNGE"]:
            expunged.append(int(response[0]))

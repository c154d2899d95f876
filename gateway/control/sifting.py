"""Commands for preferences and filters."""

import re

from gateway import choosing, options
from gateway.choosing import Target
from gateway.compose.notices import Section
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job
from gateway.errors import UserError
from gateway.filters import QUOTES

_QUOTED = f"[{QUOTES[0]}“„«][^{QUOTES[0]}”“»]*[{QUOTES[0]}”“»]"
_KEY = re.compile(rf"{_QUOTED}|(?:^| )([A-Za-z][\w.-]*) ?= ?")
_PLACE = re.compile(rf"(.*?(?:{_QUOTED}|/.+/).*?) (?:in|from|for) (.+)", re.IGNORECASE)
_EFFECTS = {
    "mute": "are dropped",
    "mark_read": "arrive as read",
    "star": "arrive starred",
    "refile": "go to that folder",
}


def _target(job: Job, reference: str) -> Target:
    return choosing.scope_named(job.app, reference) or job.feed(reference.strip(QUOTES + " "))


def _set(job: Job, command: Command) -> list[Section]:
    text = command.target
    keys = [match for match in _KEY.finditer(text) if match[1]]
    if not keys:
        raise UserError("Write it as: set FEED KEY=VALUE")
    assignments = []
    for key, end in zip(keys, [*(each.start() for each in keys[1:]), len(text)], strict=True):
        value = text[key.end() : end].strip()
        options.require_settable_by_mail(key[1])
        assignments.append(f"{key[1].lower()}={value[1:-1] if re.fullmatch(_QUOTED, value) else value}")
    changed = choosing.choose(job.app, _target(job, text[: keys[0].start()]), assignments)
    return [Section(f"Changed {changed.label}:", assignments)]


def _rule_and_target(job: Job, command: Command) -> tuple[str, Target]:
    """A reply applies to its feed, and any other mail to all feeds, unless it says `"words" in FEED`."""
    if not command.target:
        raise UserError(f'Say which items, as in: {command.verb} "sponsored"')
    if placed := _PLACE.fullmatch(command.target[:1000]):
        return placed[1], _target(job, placed[2])
    return command.target, _target(job, "" if job.topic else "all")


def _add_filter(job: Job, command: Command) -> list[Section]:
    action = command.verb.replace(" ", "_")
    rule, target = _rule_and_target(job, command)
    choosing.choose(job.app, target, [f"{action}={rule}"])
    return [
        Section(
            f"From now on, items of {target.label} that match {rule} {_EFFECTS[action]}. To end that, send:",
            literal=f"unmute {rule}",
        )
    ]


def _remove_filter(job: Job, command: Command) -> list[Section]:
    rule, target = _rule_and_target(job, command)
    choosing.remove_filter(job.app, target, rule)
    return [Section(f"Removed the filter {rule} from {target.label}.")]


HANDLERS: dict[str, Handler] = {
    "set": _set,
    "unmute": _remove_filter,
    **dict.fromkeys(("mute", "mark read", "star", "refile"), _add_filter),
}

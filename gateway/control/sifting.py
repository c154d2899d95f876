"""Commands for preferences and filters."""

import re
from contextlib import suppress

from gateway.commands import assignments, lookup, targets
from gateway.commands.targets import Target
from gateway.common.errors import UserError
from gateway.common.filters import QUOTES
from gateway.common.model import Subscription
from gateway.compose.notices import Section
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job

_QUOTED = f"[{QUOTES[0]}“„«][^{QUOTES[0]}”“»]*[{QUOTES[0]}”“»]"
_KEY = re.compile(rf"{_QUOTED}|(?:^| )([A-Za-z][\w.-]*) ?= ?")
_PLACE = re.compile(rf"(.*?(?:{_QUOTED}|/.+/).*?) (?:in|from|for) (.+)", re.IGNORECASE)
_IN = re.compile(r" (?:in|from|for) ", re.IGNORECASE)
_SEVERAL = re.compile(rf"{_QUOTED}(?:,? ?(?:and |or )?{_QUOTED})+")
_EFFECTS = {
    "mute": "are dropped",
    "mark_read": "arrive as read",
    "star": "arrive starred",
    "refile": "go to that folder",
}


def _target(job: Job, reference: str) -> Target:
    return targets.scope_named(job.app, reference) or job.feed(reference.strip(QUOTES + " "))


def _set(job: Job, command: Command) -> list[Section]:
    text = command.target
    keys = [match for match in _KEY.finditer(text) if match[1]]
    if not keys:
        raise UserError("Write it as: set FEED KEY=VALUE")
    changes = []
    for key, end in zip(keys, [*(each.start() for each in keys[1:]), len(text)], strict=True):
        value = text[key.end() : end].strip()
        assignments.require_settable_by_mail(key[1])
        changes.append(f"{key[1].lower()}={value[1:-1] if re.fullmatch(_QUOTED, value) else value}")
    changed = targets.choose(job.app, _target(job, text[: keys[0].start()]), changes)
    return [Section(f"Changed {changed.label}:", changes)]


def _rules_and_target(job: Job, command: Command) -> tuple[list[str], Target]:
    """A reply applies to what it replies to, and any other mail to all feeds, unless it ends with `in FEED`."""
    text = command.target[:1000]
    if not text:
        raise UserError(f'Say which items, as in: {command.verb} "sponsored"')
    if placed := _PLACE.fullmatch(text):
        text, target = placed[1], _named(job, placed[2]) or _target(job, placed[2])
    elif found := next(
        ((text[: word.start()], named) for word in _IN.finditer(text) if (named := _named(job, text[word.end() :]))),
        None,
    ):
        text, target = found
    elif job.topic and job.topic.category:
        target = _target(job, f"category {job.topic.category}")
    else:
        target = _target(job, "" if job.topic else "all")
    return re.findall(_QUOTED, text) if _SEVERAL.fullmatch(text) else [text], target


def _named(job: Job, name: str) -> Target | None:
    """Only by its whole name, since "made in China" may be the words to look for."""
    name = name.strip(QUOTES)
    if lookup.is_title(job.app, name) or "://" in name or name.lower() == "this feed":
        return job.feed(name)
    with suppress(UserError):
        return targets.scope_named(job.app, name) or targets.scope_named(job.app, f"category {name}")
    return None


def _add_filter(job: Job, command: Command) -> list[Section]:
    action = command.verb.replace(" ", "_")
    rules, target = _rules_and_target(job, command)
    targets.choose(job.app, target, [f"{action}={rule}" for rule in rules])
    place = target.label.removeprefix("the ") if isinstance(target, targets.Scope) else target.title
    place = target.handle if isinstance(target, Subscription) and place != target.whole_title else place
    return [
        Section(
            f"From now on, items of {target.label} that match {rule} {_EFFECTS[action]}. To end that, send:",
            literal=f"unmute {rule} in {place}",
        )
        for rule in rules
    ]


def _remove_filter(job: Job, command: Command) -> list[Section]:
    rules, target = _rules_and_target(job, command)
    for rule in rules:
        targets.remove_filter(job.app, target, rule)
    return [Section(f"Removed the filter {rule} from {target.label}.") for rule in rules]


HANDLERS: dict[str, Handler] = {
    "set": _set,
    "unmute": _remove_filter,
    **dict.fromkeys(("mute", "mark read", "star", "refile"), _add_filter),
}

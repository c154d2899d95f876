"""Reads the arguments of `set` and of the filter commands in a mail."""

import re
from contextlib import suppress

from gateway.commands import assignments, lookup, phrases, preferences
from gateway.commands.preferences import Target
from gateway.common.errors import UserError
from gateway.common.filters import QUOTES
from gateway.compose.notices import Section
from gateway.control.context import Context, Handler
from gateway.control.grammar import Command

_QUOTED = f"[{QUOTES[0]}“„«][^{QUOTES[0]}”“»]*[{QUOTES[0]}”“»]"
_KEY = re.compile(rf"{_QUOTED}|(?:^| )([A-Za-z][\w.-]*) ?= ?")
_PLACE = re.compile(rf"(.*?(?:{_QUOTED}|/.+/).*?) (?:in|from|for) (.+)", re.IGNORECASE)
_IN = re.compile(r" (?:in|from|for) ", re.IGNORECASE)
_SEVERAL = re.compile(rf"{_QUOTED}(?:,? ?(?:and |or )?{_QUOTED})+")


def _target(mail: Context, reference: str) -> Target:
    return preferences.scope_named(mail.app, reference) or mail.feed(reference.strip(QUOTES + " "))


def _set(mail: Context, command: Command) -> list[Section]:
    text = command.target
    keys = [match for match in _KEY.finditer(text) if match[1]]
    if not keys:
        raise UserError("Write it as: set FEED KEY=VALUE")
    changes = []
    for key, end in zip(keys, [*(each.start() for each in keys[1:]), len(text)], strict=True):
        value = text[key.end() : end].strip()
        assignments.require_settable_by_mail(key[1])
        changes.append(f"{key[1].lower()}={value[1:-1] if re.fullmatch(_QUOTED, value) else value}")
    changed = preferences.assign(mail.app, _target(mail, text[: keys[0].start()]), changes)
    return [Section(f"Changed {changed.label}:", changes)]


def _rules_and_target(mail: Context, command: Command) -> tuple[list[str], Target]:
    """Returns the rules and their target: a final `in FEED`, else what the mail replies to, else all feeds."""
    text = command.target[:1000]
    if not text:
        raise UserError(f'Say which items, as in: {command.verb} "sponsored"')
    if placed := _PLACE.fullmatch(text):
        text, target = placed[1], _named(mail, placed[2]) or _target(mail, placed[2])
    elif found := next(
        ((text[: word.start()], named) for word in _IN.finditer(text) if (named := _named(mail, text[word.end() :]))),
        None,
    ):
        text, target = found
    elif mail.topic and mail.topic.category:
        target = _target(mail, f"category {mail.topic.category}")
    else:
        target = _target(mail, "" if mail.topic else "all")
    return re.findall(_QUOTED, text) if _SEVERAL.fullmatch(text) else [text], target


def _named(mail: Context, name: str) -> Target | None:
    """Finds a feed or a scope by its whole name only, since "made in China" may be the words to look for."""
    name = name.strip(QUOTES)
    if lookup.is_title(mail.app, name) or "://" in name or name.lower() == "this feed":
        return mail.feed(name)
    with suppress(UserError):
        return preferences.scope_named(mail.app, name) or preferences.scope_named(mail.app, f"category {name}")
    return None


def _add_filter(mail: Context, command: Command) -> list[Section]:
    action = command.verb.replace(" ", "_")
    rules, target = _rules_and_target(mail, command)
    preferences.add_filters(mail.app, target, action, rules)
    return [
        Section(f"{said} To end that, send:", literal=f"unmute {rule} in {phrases.reference(target)}")
        for rule, said in zip(rules, phrases.filters_added(target, action, rules), strict=True)
    ]


def _remove_filter(mail: Context, command: Command) -> list[Section]:
    rules, target = _rules_and_target(mail, command)
    return list(map(Section, phrases.filters_removed(preferences.remove_filters(mail.app, target, rules), rules)))


HANDLERS: dict[str, Handler] = {
    "set": _set,
    "unmute": _remove_filter,
    **dict.fromkeys(("mute", "mark read", "star", "refile"), _add_filter),
}

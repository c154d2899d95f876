"""Changes the settings and filters of one feed, of a category, or of all feeds."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from gateway.commands import assignments, lookup, subscriptions
from gateway.common import categories
from gateway.common.errors import UserError
from gateway.common.model import Subscription
from gateway.config import preferences
from gateway.context import scopes
from gateway.context.app import App
from gateway.state import choices

_CATEGORY = re.compile(r"(?:category|folder) ?[: ] ?(.+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Scope:
    key: str
    label: str


Target = Subscription | Scope


def scope_named(app: App, reference: str) -> Scope | None:
    """Returns the scope that `all` or `category:NAME` names, or None for anything else, which names a feed."""
    if reference.strip().lower() in ("all", "all feeds", "*"):
        return Scope(scopes.ALL, "all feeds")
    if not (named := _CATEGORY.fullmatch(reference.strip())):
        return None
    name = categories.clean(named[1].strip("\"'“”"))
    scope = scopes.scope_of(name)
    if not any(f"{scopes.scope_of(each.category)}/".startswith(f"{scope}/") for each in app.feeds()):
        raise UserError(f"There is no category '{name}'.")
    return Scope(scope, f"the category {name}")


def target_named(app: App, reference: str) -> Target:
    return scope_named(app, reference) or lookup.find(app, reference)


def assign(app: App, target: Target, changes: Sequence[str]) -> Target:
    """Applies all of the KEY=VALUE assignments, or none."""
    if isinstance(target, Subscription):
        return subscriptions.change(app, target, lambda old: reduce(assignments.apply, changes, old))
    return _change(app, target, lambda values: reduce(assignments.apply_to_scope, changes, dict(values)))


def add_filters(app: App, target: Target, action: str, rules: Sequence[str]) -> Target:
    return _change(
        app, target, lambda old: reduce(lambda values, rule: preferences.assign(values, action, rule), rules, dict(old))
    )


def remove_filters(app: App, target: Target, rules: Sequence[str]) -> Target:
    def without(values: dict[str, Any], rule: str) -> dict[str, Any]:
        if (kept := preferences.without_rule(values, rule)) == values:
            raise UserError(f"There is no filter {rule} on {target.label}. One in config.toml is removed there.")
        return kept

    return _change(app, target, lambda old: reduce(without, rules, dict(old)))


def _change(app: App, target: Target, edit: Callable[[Mapping[str, Any]], dict[str, Any]]) -> Target:
    if isinstance(target, Subscription):
        return subscriptions.change(app, target, lambda old: replace(old, options=edit(old.options)))
    with app.database.write() as db:
        before = choices.of_account(db, app.account.id).get(target.key, {})
        scopes.put(db, app, target.key, before, edit(before))
    return target

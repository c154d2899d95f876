"""`set`, for one feed, for a category, or for all."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from gateway.commands import assignments, subscriptions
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
    """`all`, or `category:NAME`. None for anything else, which names a feed."""
    if reference.strip().lower() in ("all", "all feeds", "*"):
        return Scope(scopes.ALL, "all feeds")
    if not (named := _CATEGORY.fullmatch(reference.strip())):
        return None
    name = categories.clean(named[1].strip("\"'“”"))
    scope = scopes.scope_of(name)
    if not any(f"{scopes.scope_of(each.category)}/".startswith(f"{scope}/") for each in app.feeds()):
        raise UserError(f"There is no category '{name}'.")
    return Scope(scope, f"the category {name}")


def choose(app: App, target: Target, changes: Sequence[str]) -> Target:
    if isinstance(target, Subscription):
        return subscriptions.change(app, target, changes)
    _change(app, target, lambda values: reduce(assignments.apply_to_scope, changes, dict(values)))
    return target


def remove_filter(app: App, target: Target, rule: str) -> None:
    def without(values: Mapping[str, Any]) -> dict[str, Any]:
        if (kept := preferences.without_rule(values, rule)) == values:
            raise UserError(f"There is no filter {rule} on {target.label}. One in config.toml is removed there.")
        return kept

    if isinstance(target, Subscription):
        subscriptions.change_options(app, target, without)
    else:
        _change(app, target, without)


def _change(app: App, scope: Scope, change: Callable[[Mapping[str, Any]], dict[str, Any]]) -> None:
    with app.database.write() as db:
        before = choices.of_account(db, app.account.id).get(scope.key, {})
        scopes.put(db, app, scope.key, before, change(before))

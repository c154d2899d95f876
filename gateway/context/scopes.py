"""Puts together a feed's preferences from its own, its categories' and the global ones."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from gateway.common import categories, urls
from gateway.common.model import Subscription
from gateway.config import preferences
from gateway.config.preferences import Effective, Preferences
from gateway.context.app import App
from gateway.state import choices, journal

ALL = ""
"""The scope of all feeds. Any other is a category, in lower case."""


class Scopes:
    """An account's preferences by scope. In each, a command wins over config.toml, which is for the operator alone."""

    def __init__(self, app: App) -> None:
        self._stored = app.database.reading(lambda db: choices.of_account(db, app.account.id))
        self._written: dict[str, dict[str, Any]] = {}
        self._feeds: dict[str, dict[str, Any]] = {}
        if app.account.is_operator:
            self._written = {scope_of(name): _set(each) for name, each in app.settings.category.items()}
            self._written[ALL] = _set(app.settings.items)
            self._feeds = {_feed_key(name): _set(each) for name, each in app.settings.feed.items()}

    def of(self, subscription: Subscription, in_folder: str = "") -> Effective:
        """Returns a feed's preferences. Mail that was refiled, or predates a move, follows its folder's category."""
        is_elsewhere = in_folder and in_folder != categories.folder(subscription.category)
        category = categories.of_folder(in_folder) if is_elsewhere else subscription.category
        names = (subscription.url, subscription.source.access.url, subscription.title) if self._feeds else ()
        written = [self._feeds[key] for key in dict.fromkeys(map(_feed_key, names)) if key in self._feeds]
        return preferences.effective([subscription.options, *written], self._around(category))

    def mention(self, key: str) -> bool:
        """Returns whether any scope sets the key, not counting a feed's stored preferences."""
        return any(key in each for group in (self._stored, self._written, self._feeds) for each in group.values())

    def _around(self, category: str) -> list[dict[str, Any]]:
        levels = scope_of(category).split("/")
        scopes = ("/".join(levels[:depth]) for depth in range(len(levels), -1, -1))
        return [source[scope] for scope in scopes for source in (self._stored, self._written) if scope in source]


def put(db: Connection, app: App, scope: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Changes a scope's stored preferences, so that `undo` can take it back."""
    change = journal.Change(None, {"scope": scope, "options": before}, {"scope": scope, "options": after})
    journal.note(db, app.account.id, app.change_id, change)
    choices.put(db, app.account.id, scope, after)


def scope_of(category: str) -> str:
    return (categories.clean(category) or categories.UNSORTED).casefold()


def _set(values: Preferences) -> dict[str, Any]:
    return values.model_dump(exclude_unset=True)


def _feed_key(name: str) -> str:
    return urls.link_key(name) if "://" in name else name.casefold()

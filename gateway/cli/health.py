"""How `list` and `status` present the feeds."""

import time
from collections import Counter
from datetime import UTC, datetime

from gateway import categories, durations, subscriptions, wording
from gateway.app import App
from gateway.cli.terminal import say, show_json, show_table
from gateway.model import Subscription
from gateway.state import outbox


def describe(app: App, feed: Subscription) -> dict[str, object]:
    source = feed.source
    return {
        "url": feed.url,
        "title": feed.title,
        "category": feed.category,
        "folder": categories.folder(feed.category),
        "every": feed.every or app.settings.fetch.every,
        "paused": feed.paused,
        "state": wording.state(feed),
        "error": source.error or None,
        "failures": source.failures,
        "failing_since": _instant(source.failing_since),
        "last_success": _instant(source.succeeded_at),
        "next_poll": None if feed.paused or source.gone else _instant(source.due_at or time.time()),
    }


def list_row(app: App, feed: Subscription) -> tuple[str, ...]:
    every = "paused" if feed.paused else durations.spell(feed.every or app.settings.fetch.every)
    return feed.category or categories.UNSORTED, feed.title, feed.url, every


def show_as_json(app: App) -> None:
    waiting, error = _outbox(app)
    feeds = [describe(app, each) for each in subscriptions.listing(app)]
    show_json({"feeds": feeds, "outbox": {"waiting": waiting, "error": error or None}})


def show(app: App) -> None:
    feeds = subscriptions.listing(app)
    if feeds:
        show_table(("Feed", "State", "Last success", "Next poll"), map(_status_row, feeds))
        say("")
    for feed in feeds:
        if feed.source.error:
            say(f"{feed.label}: {feed.source.error}.")
    states = ", ".join(f"{number} {state}" for state, number in Counter(map(wording.state, feeds)).most_common())
    waiting, error = _outbox(app)
    say(wording.count(len(feeds), "feed") + (f": {states}." if states else "."))
    say(f"{wording.count(waiting, 'message')} waiting" + (f": {error}." if error else "."))


def _outbox(app: App) -> tuple[int, str]:
    with app.database.read() as db:
        waiting = outbox.count(db, app.account.id)
        return waiting, outbox.destination(db, app.account.id).error if waiting else ""


def _status_row(feed: Subscription) -> tuple[str, ...]:
    source, now = feed.source, time.time()
    last = f"{durations.spell(max(now - source.succeeded_at, 0))} ago" if source.succeeded_at else "never"
    following = f"in {durations.spell(source.due_at - now)}" if source.due_at > now else "now"
    return feed.title, wording.state(feed), last, "-" if feed.paused or source.gone else following


def _instant(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")

"""Follows a feed to a new address, and joins two subscriptions that turn out to be one feed.

A permanent redirect is saved only once it has held for some polls and days, since servers send stray ones.
"""

from typing import NamedTuple

from sqlalchemy import Connection

from gateway.common import categories, urls
from gateway.common.durations import DAY
from gateway.common.errors import UserError
from gateway.common.model import Move, Outcome, Report, Response, Source, Subscription
from gateway.compose.notices import Notice, Section
from gateway.context.app import App
from gateway.deliver import notices
from gateway.state import accounts, sources, subscriptions
from gateway.state.leases import Lease

POLLS, SECONDS = 3, 3 * DAY
_BEFORE_TELLING = DAY


class Followed(NamedTuple):
    subscribers: list[Subscription]
    """Those that are still on the source. With none, the lease is no longer held."""
    absorbed: list[Outcome]
    """For each new subscription that led to a feed which its account follows already, that feed."""
    waiting: frozenset[int] = frozenset()
    """Those that get no items for now, because another subscription of their account brings the same ones."""


def is_due(source: Source, now: float) -> bool:
    """Whether the source's move is saved if this poll meets it again."""
    return source.move is not None and _has_held(_counted(source, source.move.url, now))


def follow(
    app: App, lease: Lease, subscribers: list[Subscription], response: Response, *, is_named: bool, has_items: bool
) -> Followed:
    """Takes note of where a working feed was found. If a page `is_named` it, its address is saved at once."""
    source, url, now = subscribers[0].source, response.permanent_url, app.database.now()
    has_moved = url != source.url and _is_usable(url)
    if not has_moved and not any(each.alias_of for each in subscribers):
        return Followed(subscribers, [])
    with app.database.write(durable=False) as db:
        if not lease.is_held(db):
            return Followed([], [])
        absorbed = [Outcome(other) for each in subscribers if (other := _absorb_if_known(db, app, each, response))]
        has_moved &= bool(subscriptions.on_source(db, source.id))
        pairs = _followed_twice(db, source.id, url) if has_moved else []
        move = _counted(source, url, now)
        if has_moved and (is_named or (has_items and _has_held(move) and (move.is_announced or not pairs))):
            _save(db, source.id, response)
            pairs = []
        elif has_moved:
            _note(db, app, source.id, move, pairs)
        if not (remaining := subscriptions.active_on(db, source.id)):
            lease.release(db)
    return Followed(remaining, absorbed, frozenset(each.id for each, other in pairs if not other.paused))


def drop_aliases(db: Connection, subscribers: list[Subscription]) -> dict[int, Outcome]:
    """After a failure, ends the subscriptions to old addresses, and gives for each the feed that has moved on."""
    return {
        each.id: Outcome(subscriptions.absorb(db, other, each))
        for each in subscribers
        if (other := subscriptions.aliased(db, each))
    }


def confirm(db: Connection, app: App, subscription: Subscription) -> None:
    """Makes a full subscription of one to an old address, which has a feed of its own again."""
    subscriptions.update(db, subscription.id, alias_of=None)
    subscriptions.add_address(db, app.account.id, subscription.id, subscription.source.access.url)
    if subscription.reported is not Report.ANSWERED:
        text = (
            f"{subscription.label} once led to another of your feeds, and now has items of its own. "
            f"They go to {categories.folder(subscription.category)}."
        )
        notices.post_about(
            db, app, subscription.id, Notice("An old address in your list has been added", [Section(text)])
        )


def _counted(source: Source, url: str, now: float) -> Move:
    if (move := source.move) is None or move.url != url:
        return Move(url)
    return move._replace(polls=move.polls + 1, seconds=move.seconds + max(now - (source.attempted_at or now), 0))


def _has_held(move: Move) -> bool:
    return move.polls >= POLLS and move.seconds >= SECONDS


def _is_usable(url: str) -> bool:
    """One that is not is simply followed each time."""
    try:
        return bool(urls.typed(url))
    except UserError:
        return False


def _absorb_if_known(db: Connection, app: App, new: Subscription, response: Response) -> Subscription | None:
    """Ends a subscription whose very first fetch leads to a feed that the account follows, and returns that one."""
    if new.news_at is not None or not subscriptions.exists(db, new.id):
        return None
    for url in filter(_is_usable, (response.permanent_url, *([response.url] if new.alias_of else []))):
        if (other := subscriptions.following(db, new.account_id, url)) and other.id != new.id:
            if new.reported is not Report.ANSWERED and not new.alias_of:
                text = (
                    f"{new.label} leads to {other.label}, which you follow already, so it was not added. "
                    "If it should have a feed of its own, subscribe to it again later."
                )
                notice = Notice("A feed in your list is one that you follow", [Section(text)])
                notices.post_about(db, _owner(db, app, new), other.id, notice)
            return subscriptions.absorb(db, other, new)
    return None


def _followed_twice(db: Connection, source_id: int, url: str) -> list[tuple[Subscription, Subscription]]:
    found = (
        (each, subscriptions.following(db, each.account_id, url)) for each in subscriptions.on_source(db, source_id)
    )
    return [(each, other) for each, other in found if other and other.id != each.id]


def _note(db: Connection, app: App, source_id: int, move: Move, pairs: list[tuple[Subscription, Subscription]]) -> None:
    if pairs and not move.is_announced and move.seconds >= _BEFORE_TELLING:
        move = move._replace(seconds=_BEFORE_TELLING, is_announced=True)
        for each, other in pairs:
            owner = _owner(db, app, each)
            notices.post_about(db, owner, each.id, _warning(owner, each, other))
    sources.update(db, source_id, move=list(move))
    for each in subscriptions.on_source(db, source_id):
        # It has only ever been found there, so subscribing to that address would bring the same feed.
        if each.news_at is None and subscriptions.at_address(db, each.account_id, move.url) is None:
            subscriptions.add_address(db, each.account_id, each.id, move.url)


def _save(db: Connection, source_id: int, response: Response) -> None:
    url = response.permanent_url
    sources.relocate(db, source_id, url, response.private)
    for each in subscriptions.on_source(db, source_id):
        other = subscriptions.at_address(db, each.account_id, url)
        if other and other.id != each.id and (other.ended or other.is_at(url)):
            subscriptions.merge(db, each, other)
        else:
            subscriptions.add_address(db, each.account_id, each.id, url)


def _owner(db: Connection, app: App, subscription: Subscription) -> App:
    account = accounts.get(db, subscription.account_id)
    assert account is not None
    return app.of(account)


def _warning(app: App, moving: Subscription, other: Subscription) -> Notice:
    folder = categories.folder(min(moving, other, key=lambda each: each.id).category)
    days = (SECONDS - _BEFORE_TELLING) // DAY
    text = (
        f"{moving.label} now redirects to {other.label}, which you follow too, so its items arrive there. "
        f"If that lasts for {days} more days, the two subscriptions become one, in {folder}. "
        "If the redirect ends, nothing changes."
    )
    advice = f"{app.how_to_reply} with 'unsubscribe' to end the first now, or with 'pause' to keep the two apart."
    return Notice(f"{moving.title} has moved to a feed that you follow", [Section(text), Section(advice)])

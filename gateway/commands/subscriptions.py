"""Changing the list of feeds."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

from sqlalchemy import Connection

from gateway.commands import assignments
from gateway.common import categories, urls
from gateway.common.durations import MINUTE
from gateway.common.errors import UserError
from gateway.common.markup import one_line
from gateway.common.model import FeedSpec, FetchAccess, Report, Subscription
from gateway.compose import messages
from gateway.context import scopes
from gateway.context.app import App
from gateway.lists.contents import Contents
from gateway.state import choices, items, journal, linked, sharing, sources, subscriptions

_RESERVED_FOR_CALLER = MINUTE  # so that a running `serve` does not make the first fetch a second time


@dataclass(slots=True)
class Imported:
    added: list[FeedSpec] = field(default_factory=list)
    present: list[FeedSpec] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    subscription_ids: list[int] = field(default_factory=list)
    """Of those that were added, and of old addresses that will be tried once."""


class Renamed(NamedTuple):
    feeds: int
    category: str
    existed: bool


def subscribe(
    app: App, feed: FeedSpec, catch_up: bool = False, headers: Sequence[tuple[str, str]] = ()
) -> tuple[Subscription, bool]:
    """The subscription, and whether it is new. The caller is expected to fetch it."""
    access = reduce(
        lambda access, pair: assignments.with_header(access, *pair), headers, assignments.access_for(feed.url)
    )
    assignments.check_selector(feed.page or "")
    app.config.require_interval(feed.every)
    with app.database.write() as db:
        existing = subscriptions.at_address(db, app.account.id, access.url)
        if existing and not existing.ended and existing.is_at(access.url):
            return existing, False
        app.config.require_room_for(subscriptions.count(db, app.account.id) + 1)
        feed = replace(feed, category=_category(db, app, feed.category))
        new_id = _start(db, app, feed, access, existing, app.database.now() + _RESERVED_FOR_CALLER)
        subscriptions.update(db, new_id, catch_up=catch_up, reported=Report.ANSWERED)
        return subscriptions.get(db, new_id), True


def merge(app: App, contents: Contents, caller_fetches: bool) -> Imported:
    """A feed that is already there stays as it is, and none is removed."""
    report = Imported(skipped=contents.skipped, notes=contents.notes)
    with app.database.write() as db:
        spellings = categories.Spellings(subscriptions.categories(db, app.account.id))
        followed = subscriptions.count(db, app.account.id)
        due_at = app.database.now() + _RESERVED_FOR_CALLER if caller_fetches else 0
        for feed in contents.feeds:
            access = assignments.access_for(feed.url)
            feed = replace(
                feed,
                url=access.url,
                category=spellings.adopt(feed.category),
                every=feed.every and max(feed.every, app.config.min_every),
            )
            existing = subscriptions.at_address(db, app.account.id, access.url)
            has_room = app.config.has_room_for(followed + len(report.subscription_ids) + 1)
            if existing and not existing.ended:
                report.present.append(feed)
                if has_room and not existing.is_at(access.url):
                    report.subscription_ids.append(_start(db, app, feed, access, existing, 0))
            elif not has_room:
                report.skipped.append(f"{feed.url}: this account may follow {app.config.max_feeds:,} feeds at most")
            else:
                report.subscription_ids.append(_start(db, app, feed, access, existing, due_at))
                report.added.append(feed)
    return report


def unsubscribe(app: App, subscription: Subscription) -> None:
    """Its mail stays, and so does the memory of its items. Its login stays only for `undo`."""
    with app.database.write() as db, _undoable(db, app, subscription.id):
        sharing.end(db, subscription.id)


def pause(app: App, subscription: Subscription) -> None:
    with app.database.write() as db, _undoable(db, app, subscription.id):
        subscriptions.update(db, subscription.id, paused=True)


def resume(app: App, subscription: Subscription) -> None:
    """Also gives a feed that answered 410 another chance."""
    with app.database.write() as db, _undoable(db, app, subscription.id):
        subscriptions.update(db, subscription.id, paused=False)
        with sharing.apart(db, subscription.id) as source_id:
            sources.restart(db, source_id, due_at=0)


def change(app: App, subscription: Subscription, changes: Sequence[str]) -> Subscription:
    """Applies all of the KEY=VALUE assignments, or none."""
    with app.database.write() as db, _undoable(db, app, subscription.id) as old:
        new = reduce(assignments.apply, changes, old)
        if new.every != old.every:
            app.config.require_interval(new.every)
        category = new.category if new.category == old.category else _category(db, app, new.category)
        subscriptions.update(
            db, old.id, own_title=new.own_title, category=category, every=new.every, options=new.options or None
        )
        if new.every != old.every and old.source.attempted_at:
            reschedule = sources.hasten if sharing.is_shared(db, old.source.id) else sources.update
            reschedule(db, old.source.id, due_at=old.source.attempted_at + (new.every or app.settings.fetch.every))
        if new.source != old.source:
            with sharing.apart(db, old.id):
                _change_source(db, app, subscriptions.get(db, old.id), new)
        return subscriptions.get(db, old.id)


def change_options(app: App, subscription: Subscription, change: Callable[[Mapping[str, Any]], dict[str, Any]]) -> None:
    with app.database.write() as db, _undoable(db, app, subscription.id) as old:
        subscriptions.update(db, subscription.id, options=change(old.options) or None)


def accept_offer(app: App, subscription: Subscription, url: str) -> Subscription:
    """Switches to an address that the feed's site named. That does not make it the owner's own."""
    with app.database.write() as db, _undoable(db, app, subscription.id):
        now = app.database.now()
        with sharing.apart(db, subscription.id) as source_id:
            current = subscriptions.get(db, subscription.id)
            _move_to(db, app, current, urls.typed(url))
            sources.relocate(db, source_id, url, current.source.access.private)
            sources.restart(db, source_id, now + _RESERVED_FOR_CALLER)
        subscriptions.update(db, current.id, reported=Report.ANSWERED, news_at=now)
        return subscriptions.get(db, current.id)


def rename_category(app: App, old: str, new: str) -> Renamed:
    """Moves its feeds. Its settings go along only to a category that is new."""
    with app.database.write() as db:
        feeds = [each for each in subscriptions.of_account(db, app.account.id) if _is_within(each.category, old)]
        if not feeds or not old:
            raise UserError(f"There is no category '{old}'.")
        new = (new if new.casefold() == old.casefold() else _category(db, app, new)) or categories.UNSORTED
        existed = new.casefold() != old.casefold() and new.casefold() in _scopes_in_use(db, app)
        for scope, before, after in _moved_settings(db, app, old, new):
            scopes.put(db, app, scope, before, after)
        for each in feeds:
            with _undoable(db, app, each.id):
                below = each.category.split("/")[old.count("/") + 1 :]
                subscriptions.update(db, each.id, category="/".join([new, *below]))
    return Renamed(len(feeds), new, existed)


@contextmanager
def folder_renamed(app: App, old: str, new: str) -> Iterator[None]:
    """Around a client's renaming of a folder, which renames its category and those below it."""
    if categories.is_reserved(new):  # clients delete a folder by moving it into Trash
        yield
        return
    with app.database.write() as db:
        for scope, _, after in _moved_settings(db, app, categories.of_folder(old), new):
            choices.put(db, app.account.id, scope, after)
        for each in subscriptions.of_account(db, app.account.id):
            folder = categories.folder(each.category)
            if folder == old or folder.startswith(old + "/"):
                renamed = new + folder[len(old) :]
                if categories.folder(categories.clean(renamed)) != renamed:
                    raise UserError("A category cannot have that name. Try a shorter one, without extra spaces.")
                subscriptions.update(db, each.id, category=renamed)
        subscriptions.rename_folder(db, app.account.id, old, new)
        yield


def _is_within(category: str, top: str) -> bool:
    return f"{scopes.scope_of(category)}/".startswith(f"{scopes.scope_of(top)}/")


def _scopes_in_use(db: Connection, app: App) -> set[str]:
    """The categories that have feeds, mail or settings, with those above them."""
    names = {
        *subscriptions.categories(db, app.account.id),
        *map(categories.of_folder, items.all_folders(db, app.account.id)),
        *(choices.of_account(db, app.account.id).keys() - {scopes.ALL}),
        *(app.settings.category if app.account.is_operator else ()),
    }
    paths = [scopes.scope_of(name).split("/") for name in names]
    return {"/".join(levels[: depth + 1]) for levels in paths for depth in range(len(levels))}


def _moved_settings(
    db: Connection, app: App, old: str, new: str
) -> list[tuple[str, Mapping[str, Any], Mapping[str, Any]]]:
    """Each scope whose preferences change when `old` becomes `new`, with those before and after."""
    stored, in_use = choices.of_account(db, app.account.id), _scopes_in_use(db, app)
    renamed = {
        scope: scopes.scope_of(new) + scope[len(scopes.scope_of(old)) :]
        for scope in stored
        if scope != scopes.ALL and _is_within(scope, old)
    }
    moving = [(scope, target) for scope, target in renamed.items() if target not in in_use]
    return [(scope, stored[scope], {}) for scope, _ in moving] + [
        (target, {}, stored[scope]) for scope, target in moving
    ]


def _category(db: Connection, app: App, typed: str) -> str:
    return categories.Spellings(subscriptions.categories(db, app.account.id)).adopt(categories.clean(typed))


def _start(
    db: Connection, app: App, feed: FeedSpec, access: FetchAccess, known: Subscription | None, due_at: float
) -> int:
    """`known` has had the address before: it has ended, and starts again, or it has moved on."""
    before: journal.Snapshot = {"ended": True}
    if known and known.ended:
        subscription_id, source_id, before = known.id, known.source.id, journal.snapshot(known)
        sources.start_over(db, source_id, access, due_at)
        sources.update(db, source_id, page=feed.page)
    else:
        # The one that has moved on keeps the handle that this address makes.
        handle = messages.handle(
            access.url + (f"#{secrets.token_hex()}" if known else ""), feed.title, app.account.message_key
        )
        source_id = sources.add(db, access, feed.page, due_at)
        subscription_id = subscriptions.add(db, app.account.id, source_id, handle, access.url)
        if known:
            for each in subscriptions.aliases(db, known.id, app.account.id):
                if urls.canonical(each.source.access.url) == urls.canonical(access.url):
                    subscriptions.absorb(db, known, each)
            subscriptions.update(db, subscription_id, alias_of=known.id)
        else:
            subscriptions.add_address(db, app.account.id, subscription_id, access.url)
    chosen = {"own_title": one_line(feed.title), "category": feed.category, "every": feed.every}
    chosen |= {"listed_title": one_line(feed.label), **({"listed_site": feed.site} if feed.site else {})}
    subscriptions.update(
        db,
        subscription_id,
        **chosen,
        ended=False,
        paused=feed.paused,
        catch_up=False,
        news_at=None,
        reported=Report.WELL,
    )
    if feed.options:
        subscriptions.update(db, subscription_id, options=dict(feed.options))
    if feed.imported:
        linked.put_imported(db, subscription_id, feed.imported)
    after = journal.snapshot(subscriptions.get(db, subscription_id)) if "options" in before else {"ended": False}
    journal.note(db, app.account.id, app.change_id, journal.Change(subscription_id, before, after))
    sharing.join(db, source_id)
    return subscription_id


@contextmanager
def _undoable(db: Connection, app: App, subscription_id: int) -> Iterator[Subscription]:
    """Yields the subscription as it is, and afterwards notes for `undo` what has changed."""
    old = subscriptions.get(db, subscription_id)
    journal.expire(db)
    yield old
    after = journal.snapshot(subscriptions.get(db, subscription_id))
    journal.note(db, app.account.id, app.change_id, journal.Change(subscription_id, journal.snapshot(old), after))


def _change_source(db: Connection, app: App, old: Subscription, new: Subscription) -> None:
    if new.source.page != old.source.page:
        sources.update(db, old.source.id, page=new.source.page)
        sources.restart(db, old.source.id, due_at=0)
    if new.source.access != old.source.access:
        _change_access(db, app, old, new.source.access)


def _change_access(db: Connection, app: App, old: Subscription, access: FetchAccess) -> None:
    source = old.source
    if access.url == source.access.url and access.private == source.access.private:
        if urls.host(source.url) != urls.host(access.url) and (access.user or access.headers):
            raise UserError(
                f"{old.title} has moved to another host since you subscribed, and a login is sent only where "
                f"you say. To send it there, put url={source.url} before the other settings."
            )
        sources.set_access(db, source.id, access)
        sources.restart(db, source.id, due_at=0)
        return
    _move_to(db, app, old, access.url)
    sources.start_over(db, source.id, access, due_at=0)


def claim_address(db: Connection, app: App, subscription: Subscription, url: str) -> Subscription | None:
    """Gives it the address, unless another follows that now. Returns the ended subscription that had it, if any."""
    other = subscriptions.at_address(db, app.account.id, url)
    if other and other.id != subscription.id and not other.ended and other.is_at(url):
        raise UserError(f"That address belongs to {other.label}. Remove one of the two instead.")
    subscriptions.add_address(db, app.account.id, subscription.id, url)
    return other if other and other.id != subscription.id and other.ended else None


def _move_to(db: Connection, app: App, subscription: Subscription, url: str) -> None:
    """What an ended subscription has delivered from there must not arrive again, so its items come along."""
    if ended := claim_address(db, app, subscription, url):
        taken = items.ids_of(db, ended.id)
        items.hand_over(db, taken, subscription.id)
        change = journal.Change(ended.id, {"items": taken, "address": url}, {})
        journal.note(db, app.account.id, app.change_id, change)

"""Records one poll of one source, for each of its subscriptions.

The items, their messages, the validators and the next due time go into one commit. Were the
validators saved any earlier, a crash would turn into a 304 and lost items.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from gateway.common import cadence, redaction, urls
from gateway.common.durations import DAY
from gateway.common.errors import NotAFeed, PrivateAddress, StorageError
from gateway.common.markup import one_line
from gateway.common.model import OPERATOR, Feed, LinkedFeed, Outcome, Subscription
from gateway.config import account_config
from gateway.context.app import App
from gateway.refresh import moves, plan, schedule
from gateway.refresh.drafts import Draft
from gateway.refresh.fetch import Fetched
from gateway.state import accounts, leases, linked, sharing, sources, subscriptions
from gateway.state.leases import Lease

_NO_SUCH_FEED = (404, 410)
_REFUSALS_FOR_A_HOST = 3  # after so many 429s in a row, the wait is taken to be meant for all of its feeds
_LONGEST_WAIT_FOR_A_HOST = DAY
_BYTES_HELD = 16 * 2**20


@dataclass(frozen=True, slots=True)
class Prepared:
    """A poll whose items are known, and not yet committed."""

    subscribers: list[Subscription]
    plans: dict[int, plan.Plan]
    incomplete: list[Draft]
    """Those that need more fetching first."""
    absorbed: Sequence[Outcome] = ()


def prepare(
    app: App, subscribers: list[Subscription], feed: Feed | None, now: float, waiting: Collection[int] = ()
) -> Prepared:
    """A subscription that alone meets a fault of ours goes on by itself, so that it fails without the others."""
    if not feed:
        return Prepared(subscribers, {}, [])
    plans, faults = {}, {}
    for each in subscribers:
        try:
            plans[each.id] = plan.make(app, each, replace(feed, items=()) if each.id in waiting else feed, now)
        except StorageError:
            raise
        except Exception as fault:
            faults[each.id] = fault
    if faults and not plans:
        raise next(iter(faults.values()))
    for subscription_id in faults:
        app.database.writing(partial(sharing.separate, subscription_id=subscription_id), durable=False)
    incomplete = [each for planned in plans.values() for each in planned.drafts if each.needs_fetching]
    return Prepared([each for each in subscribers if each.id in plans], plans, incomplete)


def begin(
    app: App, lease: Lease, subscribers: list[Subscription], result: Fetched, now: float
) -> list[Outcome] | Prepared:
    """Records the poll, unless some drafts are incomplete."""
    if result.error or not result.response:
        return _record_failure(app, lease, subscribers, result, now)
    source, response, feed = subscribers[0].source, result.response, result.feed
    followed = moves.Followed(subscribers, [])
    if feed is None or feed.items or not source.succeeded_at:  # a feed that has been emptied vouches for no move
        followed = moves.follow(app, lease, subscribers, response, is_named=result.is_named, has_items=feed is not None)
    if not followed.subscribers:
        return followed.absorbed
    prepared = replace(prepare(app, followed.subscribers, feed, now, followed.waiting), absorbed=followed.absorbed)
    return prepared if prepared.incomplete else record(app, lease, prepared, result, now)


def record(app: App, lease: Lease, prepared: Prepared, result: Fetched, now: float) -> list[Outcome]:
    """Empty if the lease was lost, and then nothing more is written."""
    source, plans, response, feed = prepared.subscribers[0].source, prepared.plans, result.response, result.feed
    assert response is not None
    if (ahead := _commit_ahead(app, lease, prepared, now)) is None:
        return []
    new, last = ahead
    body = sources.deflate(response) if feed or (source.error and response.status != 304) else None
    with app.database.write(durable=False, routine=True) as db:
        if not lease.release(db):
            return []
        served, latecomers = _commit_last(db, lease, prepared, last, new, now)
        schedule.after_success(db, source, served, result, _interval(db, app, served + latecomers), now)
        for each in (each for each in served if each.id in plans and plans[each.id].is_pending):
            subscriptions.update(db, each.id, behind=sharing.new_lag())
        if latecomers:
            sources.hasten(db, source.id, now)
        if body:
            sources.keep_response(db, source.id, body, response.content_type)
        # It has only now shown what it is: public, working, or the feed that a redirect or a page leads to.
        has_twin = (source.body_hash is None or source.error) and sharing.has_twin(db, source.id)
    if has_twin:
        app.database.writing(lambda db: sharing.join(db, source.id), durable=False)
    return [
        Outcome(
            _as_polled(each, feed),
            new[each.id],
            sum(draft.edits is not None for draft in plans[each.id].drafts) if feed else 0,
            sum(draft.is_twin for draft in plans[each.id].drafts) if feed else 0,
            other_feeds=result.other_feeds,
        )
        for each in prepared.subscribers
    ] + list(prepared.absorbed)


def record_linked(app: App, lease: Lease, prepared: Prepared, state: LinkedFeed, now: float) -> Counter[int] | None:
    """A linked feed's items, with its own validators. Returns how many were new, or None if the lease was lost."""
    if (ahead := _commit_ahead(app, lease, prepared, now)) is None:
        return None
    new, last = ahead
    with app.database.write(durable=False, routine=True) as db:
        if not lease.is_held(db):
            return None
        served, _ = _commit_last(db, lease, prepared, last, new, now)
        linked.put_feed(db, lease.source, replace(state, readers=tuple(each.id for each in served)))
    return new


def confine(app: App, subscription: Subscription) -> int:
    """Gives it a source that is never shared, and returns its id."""
    with app.database.write(durable=False) as db:
        source_id = sharing.separate(db, subscription.id)
        sources.update(db, source_id, confined=True)
        return source_id


_Portions = dict[int, list[plan.Finished]]


def _commit_ahead(app: App, lease: Lease, prepared: Prepared, now: float) -> tuple[Counter[int], _Portions] | None:
    """When pictures or many subscribers make it too much to hold, items go ahead of the validators.

    Returns how many did, and the rest.
    """
    new, size = Counter[int](), 0
    held: _Portions = {}
    for subscription_id, planned in prepared.plans.items():
        for portion in plan.finish(planned):
            if subscription_id in held or size > _BYTES_HELD:
                with app.database.write(durable=False, routine=True) as db:
                    if not lease.is_held(db):
                        return None
                    _commit(db, lease, prepared, held, new, now)
                held, size = {}, 0
            held[subscription_id] = portion
            size += sum(each.size for each in portion)
    return new, held


def _commit(
    db: Connection, lease: Lease, prepared: Prepared, portions: _Portions, new: Counter[int], now: float
) -> tuple[list[Subscription], list[Subscription]]:
    """Returns the subscriptions that this poll serves, and those that have joined since it began."""
    planned = {(each.id, each.behind) for each in prepared.subscribers}
    current = subscriptions.active_on(db, lease.source)  # a category may have changed meanwhile
    served = [each for each in current if (each.id, each.behind) in planned]
    if receiving := [each for each in served if portions.get(each.id)]:
        # Or two feeds that tell one story at one moment would each find that the other has not.
        accounts.lock(db, (each.account_id for each in receiving))
    for each in receiving:
        new[each.id] += plan.commit(db, each, portions[each.id], now)
    return served, [each for each in current if (each.id, each.behind) not in planned]


def _commit_last(
    db: Connection, lease: Lease, prepared: Prepared, portions: _Portions, new: Counter[int], now: float
) -> tuple[list[Subscription], list[Subscription]]:
    served, latecomers = _commit(db, lease, prepared, portions, new, now)
    for each in (each for each in served if each.id in prepared.plans):
        planned = prepared.plans[each.id]
        plan.remember(db, each, planned, now)
        extracts = [draft.extract for draft in planned.drafts if draft.extract and draft.extract.script]
        if extracts and (script := extracts[-1].script):
            link = extracts[-1].item.link
            fault = f"the script {script.file} no longer finds the content of {link}, which came without it"
            subscriptions.update(db, each.id, rule_error=fault if all(one.missed for one in extracts) else "")
    return served, latecomers


def _record_failure(
    app: App, lease: Lease, subscribers: list[Subscription], result: Fetched, now: float
) -> list[Outcome]:
    source, response = subscribers[0].source, result.response
    body = sources.deflate(response) if response else None
    with app.database.write(durable=False, routine=True) as db:
        if not lease.release(db):
            return []
        every, is_shared = _interval(db, app, subscribers), len(subscribers) > 1
        maybe_offline = schedule.after_failure(db, source, result, every, is_shared, now)
        if response and body:
            sources.keep_response(db, source.id, body, response.content_type)
        moved_on = moves.drop_aliases(db, subscribers)
    if response and response.status == 429 and response.retry_after and urls.host(response.url) == source.host:
        with app.database.write(durable=False) as db:
            if leases.refusals_in_a_row(db, source.host, now) >= _REFUSALS_FOR_A_HOST:
                wait = min(cadence.embargo(response.retry_after), _LONGEST_WAIT_FOR_A_HOST)
                leases.hold_back(db, source.host, now + wait)
    is_forbidden = isinstance(result.error, PrivateAddress) and not source.access.trusted
    no_such_feed = (
        is_forbidden or isinstance(result.error, NotAFeed) or bool(response and response.status in _NO_SUCH_FEED)
    )
    error = redaction.of_text(one_line(str(result.error)))
    failed = partial(Outcome, error=error, maybe_offline=maybe_offline, no_such_feed=no_such_feed)
    return [moved_on.get(each.id) or failed(each) for each in subscribers]


def _as_polled(subscription: Subscription, feed: Feed | None) -> Subscription:
    if feed is None:
        return subscription
    further = subscription.source.further if feed.cut_off else feed.further
    return replace(subscription, source=replace(subscription.source, title=feed.title, further=further))


def _interval(db: Connection, app: App, subscribers: list[Subscription]) -> int:
    default = app.settings.fetch.every
    limited = accounts.overrides_of(db, {each.account_id for each in subscribers} - {OPERATOR})
    floors = {key: account_config.min_every(app.settings, own) for key, own in limited.items()}
    return min((max(each.every or default, floors.get(each.account_id, 0)) for each in subscribers), default=default)

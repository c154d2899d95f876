"""Writes what a poll showed of its source: health, validators, and when to ask again."""

import random

from sqlalchemy import Connection

from gateway.common import cadence
from gateway.common.durations import SHORTEST_INTERVAL
from gateway.common.errors import Postponed, Unreachable
from gateway.common.markup import one_line
from gateway.common.model import OPERATOR, Move, Response, Source, Subscription, Validators
from gateway.config import account_config
from gateway.context.app import App
from gateway.refresh.claims import Claim
from gateway.refresh.fetched import Fetched
from gateway.state import accounts, leases, sources, subscriptions
from gateway.web.gate import SHORT_WAIT
from gateway.web.pace import RATIONED_FOR

_REFUSALS_OF_A_BLOCK = 3
_REFUSALS_OF_A_FAILURE = 8
_TRIES_AT_THE_FRONT = 3


def after_success(
    db: Connection,
    app: App,
    source: Source,
    served: list[Subscription],
    latecomers: list[Subscription],
    result: Fetched,
) -> None:
    """Saves the feed's title and validators, and sets the next poll. That is at once if there are `latecomers`."""
    now, every = app.database.now(), _interval(db, app, served + latecomers)
    response, feed = result.response, result.feed
    assert response is not None
    whole = feed is None or (bool(feed.items or feed.watched) and not feed.cut_off)
    values: dict[str, object] = {"failures": 0, "failing_since": None, "error": "", "unreachable": False}
    values |= {"refusals": 0, "remedy": ""}
    is_redirected = response.permanent_url != source.url
    if source.move and not is_redirected:
        values["move"] = None
    if feed and ((whole and not is_redirected) or not source.title):
        values |= {"title": feed.title, "ttl": feed.ttl, **({"site": feed.link} if feed.link else {})}
    if feed and not feed.cut_off:
        values["further"] = list(feed.further)  # a feed may hold nothing but links
    if feed and (source.bookmark or result.bookmark):
        values["bookmark"] = result.bookmark and list(result.bookmark)
    if review := result.review:
        values |= {"outline": review.outline, "stories": review.stories, "list_error": review.fault}
    if response.status == 304:
        values |= _columns(source.validators.refreshed_by(response.validators))
    elif whole:
        values |= {**_columns(response.validators), "body_hash": result.body_hash, "downloaded_at": now}
    else:
        values["body_hash"] = None  # so that the next whole response is kept for `raw`
    hints = (response.max_age, feed.ttl if feed else source.ttl)
    wait = cadence.after_success(every, hints, random.random())
    sources.update(db, source.id, **values, **_attempt(source, response, now, wait), succeeded_at=now)
    if source.refusals >= _REFUSALS_OF_A_BLOCK:  # it is over, and says nothing about the host's other feeds
        sources.forget_refusals(db, source.host)
    if latecomers:
        sources.hasten(db, source.id, now)
    for each in served:
        marks: dict[str, object] = {"fetched_at": now} if whole else {}
        if whole and feed:
            marks |= {"behind": 0, "key_version": feed.reading.version, "charset": feed.reading.charset}
        subscriptions.update(db, each.id, catch_up=False, **marks, **({} if each.news_at else {"news_at": now}))


def after_failure(db: Connection, app: App, claim: Claim, result: Fetched) -> bool:
    """Saves the error and sets the next try. Returns True if it may only be that this machine is offline."""
    source, now, every = claim.source, app.database.now(), _interval(db, app, claim.subscriptions)
    is_shared = len(claim.subscriptions) > 1
    response, unreachable = result.response, isinstance(result.error, Unreachable)
    # At the end of a temporary redirect, a 410 says nothing about our address.
    gone = response is not None and response.status == 410 and response.url == response.permanent_url
    maybe_offline = result.after_sleep or (
        unreachable and not (source.unreachable and sources.others_answered(db, source))
    )
    values: dict[str, object] = {"error": one_line(str(result.error)), "unreachable": unreachable, "gone": gone}
    values["remedy"] = (result.error and result.error.remedy) or ""
    wait: float = cadence.OFFLINE_RETRY
    if not maybe_offline:
        # One subscriber's impatience must not lengthen the wait for all.
        is_repeat = is_shared and source.failures and now - (source.attempted_at or 0) < SHORTEST_INTERVAL
        failures = source.failures + (not is_repeat)
        values |= {"failures": failures, "failing_since": source.failing_since or now}
        wait = cadence.after_failure(every, failures, random.random())
    values |= _attempt(source, response, now, wait)
    if isinstance(result.error, Postponed):
        refusals = sources.count_refusal(db, source.id)
        host_rations = now < result.error.until + RATIONED_FOR
        if host_rations and _keeps_its_place(refusals):  # elsewhere there is no line, and the user may try at any time
            values["retry_at"] = values.pop("due_at")
    sources.update(db, source.id, **values)
    return maybe_offline


def is_refused_for_good(source: Source, result: Fetched) -> bool:
    """Returns whether the source has been told so often to come back later that it counts as failing."""
    return result.response is not None and source.refusals >= _REFUSALS_OF_A_FAILURE


def after_postponement(db: Connection, source: Source, result: Fetched, now: float) -> float:
    """Makes the source wait, and its host's others if the host rests. Returns until when."""
    error, response, until = result.error, result.response, now
    assert isinstance(error, Postponed)
    is_its_own_host = error.host.removeprefix("www.") == source.host.removeprefix("www.")
    if is_its_own_host and error.until > now + (SHORT_WAIT if response else 0):
        leases.hold_back(db, source.host, error.until)
    values: dict[str, object] = {}
    if response:
        until = now + cadence.embargo(response.retry_after)
        refusals = sources.count_refusal(db, source.id)
        values = _learnt(source, response)
        if result.asked:  # the next poll spends its turn on the feed that the page has named
            values["move"] = list(Move(result.asked))
        if refusals > 1 or error.until <= now:  # the others may pass it meanwhile
            until = max(until, now + cadence.after_failure(SHORTEST_INTERVAL, refusals, random.random()))
        if not _keeps_its_place(refusals):
            values["due_at"] = until
    until = max(until, error.until)
    sources.update(db, source.id, **values, retry_at=until)
    sources.hasten(db, source.id, until)
    return until


def _keeps_its_place(refusals: int) -> bool:
    """Returns whether a source that has just been refused stays at the front of its host's line.

    The feed before it may have used up the host's turn, and would do so again if this one went straight to the back.
    It goes there after a few tries, or it could hold up the others for ever.
    """
    return refusals % _TRIES_AT_THE_FRONT != 0


def _interval(db: Connection, app: App, subscribers: list[Subscription]) -> int:
    default = app.settings.fetch.every
    limited = accounts.overrides_of(db, {each.account_id for each in subscribers} - {OPERATOR})
    floors = {key: account_config.min_every(app.settings, own) for key, own in limited.items()}
    return min((max(each.every or default, floors.get(each.account_id, 0)) for each in subscribers), default=default)


def _attempt(source: Source, response: Response | None, now: float, wait: float) -> dict[str, object]:
    embargo = cadence.embargo(response.retry_after if response else None)
    values: dict[str, object] = {"attempted_at": now, "due_at": now + max(wait, embargo)}
    return values | (_learnt(source, response) if response else {}) | {"retry_at": embargo and now + embargo}


def _learnt(source: Source, response: Response) -> dict[str, object]:
    values: dict[str, object] = {"private": response.private} if source.access.private is None else {}
    return values | ({"confined": True} if response.restricted else {})


def _columns(validators: Validators) -> dict[str, object]:
    return {"etag": validators.etag, "last_modified": validators.last_modified}

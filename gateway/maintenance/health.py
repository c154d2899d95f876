"""Tells the user by mail, once, when a feed keeps failing, is gone or has fallen silent, and once when it is back."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime

from sqlalchemy import Connection

from gateway.common import redaction, urls
from gateway.common.durations import DAY
from gateway.common.model import Report, Source, Subscription
from gateway.compose.notices import Notice, Section
from gateway.context.app import App
from gateway.deliver import destination, notices
from gateway.refresh.fetch import Fetcher
from gateway.state import subscriptions

SILENCE = 180 * DAY
_LASTING_FAILURES, _LASTING_TIME = 3, DAY
_MANY_FAILURES = 8


async def review(app: App, fetcher: Fetcher, source_ids: Collection[int] | None = None) -> None:
    """Posts all accounts' health notices. It goes by what is stored, so one lost in a crash is written next time."""
    now = app.database.now()
    doubtful = await asyncio.to_thread(
        app.database.reading, lambda db: subscriptions.in_doubt(db, source_ids, quiet_since=now - SILENCE)
    )
    changed = [(each, report) for each in doubtful if (report := due_report(each, now)) != each.reported]
    searches: dict[object, asyncio.Task[str]] = {}

    def successor(source: Source) -> Awaitable[str]:
        if (key := (source.id, source.site, source.access.trusted)) not in searches:  # once for all its subscribers
            searches[key] = asyncio.create_task(fetcher.successor(source))
        return searches[key]

    await asyncio.gather(*(_tell(app, successor, each, report) for each, report in changed))


def due_report(subscription: Subscription, now: float) -> Report:
    source, told = subscription.source, subscription.reported
    if source.gone:
        return Report.GONE
    if source.rule_error:
        return Report.FAILING
    if source.failures:
        is_new = subscription.news_at is None and told is Report.WELL
        is_long = source.failures >= _LASTING_FAILURES and now - (source.failing_since or now) >= _LASTING_TIME
        return Report.FAILING if is_new or is_long or source.failures >= _MANY_FAILURES else told
    if source.error or not source.succeeded_at or source.succeeded_at != source.attempted_at:
        return told  # offline, or resumed and not yet tried
    if told in (Report.FAILING, Report.GONE):
        return Report.WELL
    return Report.SILENT if source.succeeded_at - (subscription.news_at or now) > SILENCE else Report.WELL


async def _tell(
    app: App, successor: Callable[[Source], Awaitable[str]], subscription: Subscription, report: Report
) -> None:
    # A feed that has never worked was looked for on its page already.
    is_worth_a_look = (
        report is not Report.WELL and subscription.news_at is not None and subscription.source.page is None
    )
    offer = await successor(subscription.source) if is_worth_a_look else ""

    if not (owner := await asyncio.to_thread(app.of_account, subscription.account_id)):
        return

    def record(db: Connection) -> None:
        is_news = (subscription.reported, report) != (Report.ANSWERED, Report.WELL)
        if subscriptions.swap_report(db, subscription, report) and is_news:
            notices.post_about(db, owner, subscription, _notice(owner, subscription, report, offer), offer)

    await asyncio.to_thread(app.database.writing, record)


def _notice(app: App, subscription: Subscription, report: Report, offer: str) -> Notice:
    source, label = subscription.source, subscription.label
    title = subscription.title if subscription.own_title or source.title else urls.host(source.url)
    if report is Report.WELL:
        change = "has a new item" if subscription.reported is Report.SILENT else "is working"
        return Notice(f"{title} is back", [Section(f"{label} {change} again. There is nothing to do.")])
    if report is Report.SILENT:
        subject, cause = (
            "has gone quiet",
            f"{label} still answers, but has had nothing new since {_day(subscription.news_at)}.",
        )
    elif report is Report.GONE:
        subject, cause = "is gone", f"{label} has answered 410 Gone, so it is no longer polled."
    else:
        subject, cause = (
            "is failing",
            f"{label} has failed since {_day(source.failing_since or source.attempted_at)}: "
            f"{redaction.of_text(source.error or source.rule_error)}.",
        )
    choices = {
        "use it": offer and "switches to that address, and repeats nothing",
        "unsubscribe": "ends the feed, and keeps its mail",
        "resume": "tries it again" if report is Report.GONE else "",
        "pause": "stops polling it for now" if report is Report.FAILING else "",
    }
    sections = [
        Section(cause),
        *([Section(f"Its site now names another feed: {redaction.without_tokens(offer)}")] if offer else []),
    ]
    points = [f"'{command}' {effect}" for command, effect in choices.items() if effect]
    closing = (
        "" if report is Report.GONE else " If you do nothing, feedpost keeps trying, and tells you when it is back."
    )
    return Notice(
        f"{title} {subject}",
        [*sections, Section(f"{destination.of(app).how_to_reply} with one of these.{closing}", points)],
    )


def _day(moment: float | None) -> str:
    return datetime.fromtimestamp(moment or 0, UTC).date().isoformat()

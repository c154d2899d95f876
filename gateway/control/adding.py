"""Commands that fetch: subscribe, starter, refresh, and an attached list."""

import asyncio
from collections.abc import Sequence

from gateway.commands import feed_lists, phrases, subscriptions
from gateway.common import categories, durations, redaction
from gateway.common.errors import StorageError, UserError
from gateway.common.model import FeedSpec, Outcome, Subscription
from gateway.compose.notices import Section
from gateway.control import help
from gateway.control.grammar import Command
from gateway.control.job import Handler, Job
from gateway.lists import starters
from gateway.refresh.poller import Poll
from gateway.state.leases import Wanted

_PATIENCE = 15  # seconds; a slow feed must not keep the answer, and the requests behind it, waiting


async def import_file(
    job: Job, name: str, data: bytes, companions: Sequence[feed_lists.Companion] = ()
) -> list[Section]:
    try:
        report = await asyncio.to_thread(feed_lists.import_list, job.app, data, companions, caller_fetches=True)
    except StorageError:
        raise
    except UserError as error:
        return [Section(f"{name} was not imported: {error}")]
    added = [
        f"{redaction.of_title(feed.title or feed.url)}, in {categories.folder(feed.category)}"
        + phrases.every(feed.every)
        for feed in report.added
    ]
    sections = [Section(f"{name}: {phrases.imported(report)}", added)]
    sections += [Section("Skipped:", list(map(redaction.of_text, report.skipped)))] if report.skipped else []
    sections += [Section("Also:", list(map(redaction.of_text, report.notes)))] if report.notes else []
    new = set(report.subscription_ids)
    feeds = [each for each in await asyncio.to_thread(job.app.feeds) if each.id in new]
    return sections + (await _fetch_all(job, feeds) if added else [])


async def _starter(job: Job, command: Command) -> list[Section]:
    if command.target not in starters.DESCRIPTIONS:
        return [help.starter_offer(job.app)]
    return await import_file(job, f"The starter list '{command.target}'", starters.read(command.target))


async def _subscribe(job: Job, command: Command) -> list[Section]:
    every = durations.interval(command.every) if command.every else None
    feed = FeedSpec(command.target, category=command.category, every=every, page=command.page)
    subscription, is_new = await asyncio.to_thread(subscriptions.subscribe, job.app, feed)
    if not is_new:
        job.concerned.add(subscription.id)
        return [Section(phrases.already_subscribed(subscription))]
    outcome = await _patiently(job.poller.poll_now(subscription, is_new=True))
    job.concerned.add((outcome.subscription if outcome else subscription).id)
    return [Section(phrases.subscribed(subscription, outcome), phrases.other_feeds(outcome))]


async def _refresh(job: Job, command: Command) -> list[Section]:
    if command.target.lower() == "all" or not (command.target or job.topic):
        feeds = await asyncio.to_thread(job.app.feeds)
        return await _fetch_all(job, [each for each in feeds if not _is_too_soon(job, each)])
    if _is_too_soon(job, feed := await asyncio.to_thread(job.feed, command.target)):
        return [Section(f"{feed.label} was fetched less than a minute ago.")]
    return [await _fetch_one(job, feed)]


def _is_too_soon(job: Job, feed: Subscription) -> bool:
    """A publisher would blame the operator for another account's impatience."""
    age = job.app.database.now() - (feed.source.attempted_at or 0)
    return not job.app.account.is_operator and 0 <= age < durations.MINUTE


async def _use_it(job: Job, command: Command) -> list[Section]:
    if not (job.topic and job.topic.offer):
        raise UserError("Send it as a reply to the notice that offers a new address.")
    moved = await asyncio.to_thread(
        subscriptions.accept_offer, job.app, await asyncio.to_thread(job.feed, ""), job.topic.offer
    )
    return [Section(f"Switched to {redaction.without_tokens(moved.url)}."), await _fetch_one(job, moved)]


async def _fetch_one(job: Job, feed: Subscription) -> Section:
    if feed.paused or feed.source.gone or feed.source.retry_at > job.app.database.now():
        return Section(phrases.held_back(feed))
    outcome = await _patiently(job.poller.poll_now(feed))
    if outcome is None:
        return Section(f"{feed.label} is still being fetched.")
    return Section(
        phrases.failed(outcome) if outcome.error else f"{feed.label}: {phrases.count(outcome.new, 'new item')}."
    )


async def _fetch_all(job: Job, feeds: list[Subscription]) -> list[Section]:
    active = (each.source for each in feeds if not each.paused)
    polls = job.poller.start(Wanted(each.host, each.id, even_if_early=True) for each in active)
    done, pending = await asyncio.wait(polls, timeout=_PATIENCE) if polls else (set(), set())
    outcomes = [each for poll in done for each in poll.result() if each.subscription.account_id == job.app.account.id]
    failures = sorted(phrases.failed(each) for each in outcomes if each.error)
    news = phrases.count(sum(each.new for each in outcomes), "new item")
    summary = f"Fetched {phrases.count(len(outcomes) - len(failures), 'feed')}: {news}."
    summary += f" {len(pending):,} more are under way." if pending else ""
    return [Section(summary + (" These failed:" if failures else ""), failures)]


async def _patiently(poll: Poll) -> Outcome | None:
    return next(iter(poll.result()), None) if (await asyncio.wait([poll], timeout=_PATIENCE))[0] else None


HANDLERS: dict[str, Handler] = {"subscribe": _subscribe, "starter": _starter, "refresh": _refresh, "use it": _use_it}

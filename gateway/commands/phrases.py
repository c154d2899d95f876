"""Sentences that the command line, the log and control mail have in common."""

from collections import Counter

from gateway.commands.subscriptions import Imported
from gateway.commands.undo import Restored
from gateway.common import categories, durations, redaction
from gateway.common.model import Outcome, Subscription
from gateway.context.app import App
from gateway.state import outbox


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def imported(report: Imported) -> str:
    parts = [f"added {count(len(report.added), 'feed')}"]
    if report.present:
        parts.append(f"{len(report.present):,} already subscribed")
    if report.skipped:
        parts.append(f"{len(report.skipped):,} skipped")
    return ", ".join(parts) + "."


def already_subscribed(subscription: Subscription) -> str:
    return f"You already follow {subscription.label}, in {categories.folder(subscription.category)}."


def subscribed(asked: Subscription, outcome: Outcome | None) -> str:
    """Ends by introducing `outcome.other_feeds`, if there are any."""
    if outcome is None and asked.source.retry_at:
        return f"Subscribed to {asked.label}. Its server has asked for a pause, so its items come after that."
    if outcome is None:
        return f"Subscribed to {asked.label}. Its first fetch has not ended yet."
    found = outcome.subscription
    if outcome.no_such_feed:
        return f"Not subscribed to {redaction.of_address(asked.url)}: {outcome.error}."
    if outcome.error:
        return f"Subscribed to {asked.label}, but the first fetch failed: {outcome.error}. It will be tried again."
    if found.id != asked.id:
        return already_subscribed(found)
    news = f"{count(outcome.new, 'item')} in {categories.folder(found.category)}"
    news += f", and {outcome.told_elsewhere:,} that you have from another feed" if outcome.told_elsewhere else ""
    return f"Subscribed to {found.label}: {news}." + (" The page also names:" if outcome.other_feeds else "")


def other_feeds(outcome: Outcome | None) -> list[str]:
    """The further feeds that the page named, without any secret of the page's own address."""
    secrets = redaction.Secrets.of(outcome.subscription.source.access.url, "") if outcome else redaction.NO_SECRETS
    return [secrets.hide(each) for each in outcome.other_feeds] if outcome else []


def unsubscribed(subscription: Subscription) -> str:
    return f"Unsubscribed from {subscription.label}. Its mail stays where it is."


def failed(outcome: Outcome) -> str:
    return f"{outcome.subscription.label}: {outcome.error}."


def state(subscription: Subscription) -> str:
    source = subscription.source
    if subscription.paused:
        return "paused"
    if source.gone:
        return "gone"
    if source.error or source.rule_error:
        return "failing" if source.failures or source.rule_error else "unreachable"
    return "ok" if source.succeeded_at else "new"


def trouble(subscription: Subscription) -> str:
    """Empty for a feed that needs no attention."""
    return "paused" if subscription.paused else subscription.source.error or subscription.source.rule_error


def moved(subscription: Subscription) -> str:
    return f"New items of {subscription.title} will go to {categories.folder(subscription.category)}."


def held_back(subscription: Subscription) -> str:
    return f"{subscription.label} was not fetched: {trouble(subscription) or 'its server asked for a pause'}."


def every(seconds: int | None) -> str:
    return f", every {durations.spell(seconds)}" if seconds else ""


def restored(what: Restored) -> str:
    subject = what.subject
    settings = "; ".join(f"{key} is {_value(value)}" for key, value in what.settings.items())
    if not isinstance(subject, Subscription):
        return f"For {f'the category {subject}' if subject else 'all feeds'}, {settings}."
    if subject.ended:
        return f"{subject.label} is not subscribed."
    place = f"{'paused, ' * subject.paused}in {categories.folder(subject.category)}{every(subject.every)}"
    return f"{subject.label} is {place}{'; ' * bool(settings)}{settings}."


def _value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "not set" if value in (None, "") else str(value).lower() if isinstance(value, bool) else str(value)


def tally(feeds: list[Subscription]) -> str:
    states = ", ".join(f"{number} {name}" for name, number in Counter(map(state, feeds)).most_common())
    return count(len(feeds), "feed") + (f": {states}." if states else ".")


def outbox_lines(app: App) -> list[str]:
    with app.database.read() as db:
        waiting, error = outbox.count(db, app.account.id), outbox.destination(db, app.account.id).error
        refusals = Counter(outbox.refusals(db, app.account.id))
    place = app.config.destination if app.remote or app.account.is_operator else "your folders"
    lines = [f"{count(waiting, 'message')} waiting for {place}" + (f": {error}." if error else ".")]
    for (folder, words), number in refusals.items():
        lines.append(f"{count(number, 'message')} for {folder or 'the inbox'} set aside: {words}.")
    return lines + ["To try those again, run: feedpost fetch --retry-refused"] * bool(refusals)

"""Works out what a feed holds for one subscription, and files that in the outbox."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from gateway import categories, markup, urls
from gateway.app import App
from gateway.compose import messages
from gateway.identity import decision, keys
from gateway.identity.decision import Decision, Known, Verdict
from gateway.identity.keys import Sighting
from gateway.model import Feed, Item, Letter, Subscription
from gateway.state import items, outbox, subscriptions
from gateway.state.items import NewItem
from gateway.threads import Threads

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Plan:
    new: list[tuple[NewItem, bytes]] = field(default_factory=list)
    """Oldest first."""
    edits: list[Letter] = field(default_factory=list)
    forms: list[tuple[Known, Sighting]] = field(default_factory=list)
    as_read: bool = False


@dataclass(frozen=True, slots=True)
class Judged:
    item: Item
    sighting: Sighting
    decision: Decision


def judge(app: App, subscription_id: int | None, feed: Feed) -> list[Judged]:
    """An unchanged entry costs one hash and one look-up."""
    entries = {keys.fingerprint(item): item for item in feed.items}
    with app.database.read() as db:
        history = subscription_id if subscription_id and items.any_known(db, subscription_id) else None
        known = items.with_keys(db, history, {"fingerprint": entries}) if history else {}
        familiar = {each.fingerprint: each for item in known.values() for each in item.sightings}
        sightings = [familiar.get(mark) or keys.sight(item, mark) for mark, item in entries.items()]
        if history:
            unfamiliar = (each for each in sightings if each.fingerprint not in familiar)
            known |= items.with_keys(db, history, decision.lookups(sightings, unfamiliar))
    decisions = decision.compare(sightings, list(known.values()))
    return [Judged(*each) for each in zip(entries.values(), sightings, decisions, strict=True)]


def plan(app: App, subscription: Subscription, feed: Feed, now: float) -> Plan:
    """Only reads. The source's lease keeps what it read true until `commit`."""
    judged = judge(app, subscription.id, feed)
    backlog = decision.is_backlog(
        [each.sighting for each in judged], [each.decision for each in judged], subscription.fetched_at
    )
    result = Plan(as_read=subscription.catch_up or backlog)
    sender = sender_for(app, feed, subscription.url, subscription)
    new = {
        entry.item: _new_item(app, subscription, entry, messages.date(entry.item, position, now))
        for position, entry in reversed(list(enumerate(judged)))
        if entry.decision.known is None
    }
    threads = Threads(app, subscription.id, feed.items, {item: each.message_id for item, each in new.items()})

    def compose(item: Item, message_id: str, date: float) -> bytes:
        return _compose(
            item, sender, message_id, date, [each for each in threads.references(item) if each != message_id]
        )

    result.new = [(each, compose(item, each.message_id, each.date)) for item, each in new.items()]
    for entry in judged:
        if (known := entry.decision.known) and entry.decision.verdict is not Verdict.KNOWN and not feed.cut_off:
            result.forms.append((known, entry.sighting))
            if entry.decision.verdict is Verdict.EDITED and (original := _original(app, known)):
                result.edits.append(
                    Letter("", *original, compose(entry.item, *original), item_id=known.id, replaces=True)
                )
    result.new.sort(key=lambda pair: pair[0].date)
    return result


def commit(db: Connection, subscription: Subscription, planned: Plan, now: float) -> int:
    """Returns how many new messages it filed."""
    letters = _add_new(db, subscription, planned) if planned.new else []
    if planned.new:
        subscriptions.update(db, subscription.id, news_at=now)
    items.remember(db, subscription.id, planned.forms)
    for edit in planned.edits:
        items.count_edit(db, edit.item_id or 0)
    outbox.add(db, subscription.account_id, [*letters, *planned.edits])
    return len(letters)


def sender_for(app: App, feed: Feed, url: str, subscription: Subscription | None) -> messages.Sender:
    return messages.Sender(
        title=(subscription.own_title if subscription else "") or feed.title or urls.host(url),
        handle=subscription.handle if subscription else messages.handle(url, "", app.account.message_key),
        language=feed.language,
        reader_address=app.account.address,
        control_address=app.settings.control.address,
        takes_mail=app.takes_mail,
        unsubscribe_folder=app.folder_name("Unsubscribe"),
    )


def _new_item(app: App, subscription: Subscription, entry: Judged, date: float) -> NewItem:
    origin = keys.origin(entry.sighting, entry.decision.unique)
    message_id = messages.message_id(app.account.message_key, subscription.handle, *origin)
    story = keys.story(entry.sighting) if "link" in entry.decision.unique else None
    return NewItem(entry.sighting, message_id, date, story)


def _original(app: App, known: Known) -> tuple[str, float] | None:
    return app.database.reading(lambda db: items.message_of(db, known.id))


def _compose(item: Item, sender: messages.Sender, message_id: str, date: float, references: Sequence[str]) -> bytes:
    try:
        return messages.for_item(item, sender, message_id, date, references)
    except Exception:  # a fault of ours in one item must not lose it, or hold back the feed
        log.exception("An item of %s is delivered as plain text", sender.title)
        bare = replace(item, html=markup.from_plain(markup.visible_text(item.html)), enclosures=(), tags=())
        return messages.for_item(bare, sender, message_id, date)


def _add_new(db: Connection, subscription: Subscription, planned: Plan) -> list[Letter]:
    folder = categories.folder(subscription.category)
    new = [item for item, _ in planned.new]
    told = items.told_elsewhere(db, subscription, folder, new)
    ids = items.add(db, subscription, [(item, None if item.story in told else folder) for item in new])
    return [
        Letter(folder, item.message_id, item.date, content, planned.as_read, ids[item.message_id])
        for item, content in planned.new
        if item.story not in told
    ]

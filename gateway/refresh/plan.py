"""Works out what a feed holds for one subscription, and files that in the outbox."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from sqlalchemy import Connection

from gateway.common import categories, filters, redaction, urls
from gateway.common.durations import WEEK
from gateway.common.model import Feed, Item, OutgoingMessage, Subscription
from gateway.compose import messages
from gateway.compose.notices import Notice, Section
from gateway.context.app import App
from gateway.context.scopes import Scopes
from gateway.deliver import notices
from gateway.identity import backlog, imported_state, keys, stories
from gateway.identity.decision import Guids, Known
from gateway.identity.edits import Revisions
from gateway.identity.keys import Sighting
from gateway.refresh import moves
from gateway.refresh.drafts import Draft
from gateway.refresh.matching import Matched, match
from gateway.refresh.parents import Parents
from gateway.state import digests, items, linked, outbox, subscriptions
from gateway.state.items import NewItem
from mailstore.index.messages import key_of, letters_of

WITH_PICTURES = 20
"""At a first fetch, so many of the latest items get their pictures."""
_BYTES_IN_A_COMMIT = 8 * 2**20


@dataclass(slots=True)
class Plan:
    owner: App
    guids: Guids = Guids.HONEST
    drafts: list[Draft] = field(default_factory=list)
    """Oldest first."""
    forms: list[tuple[Known, Sighting]] = field(default_factory=list)
    revisions: dict[int, Revisions] = field(default_factory=dict)
    is_pending: bool = False
    """Whether the next poll must look at the feed again, even if it has not changed."""
    old_news: int = 0
    """How many items arrive read because the feed offers its past again."""


@dataclass(frozen=True, slots=True)
class Finished:
    """With neither a message nor a share in a digest, the item is only remembered."""

    draft: Draft
    content: bytes = b""
    share: digests.Share | None = None

    @property
    def size(self) -> int:
        return len(self.content) + (sum(map(len, self.share.pictures.values())) if self.share else 0)


def make(app: App, subscription: Subscription, feed: Feed, now: float) -> Plan:
    """Only reads. The source's lease keeps what it read true until `commit`."""
    matched, guids = match(app, subscription, feed)
    result = Plan(app, guids, is_pending=any(each.change.is_pending for each in matched))
    for entry in matched:
        if (known := entry.decision.known) and not feed.cut_off and not _has_outgrown_its_twin(entry):
            if all(each.fingerprint != entry.sighting.fingerprint for each in known.sightings):
                result.forms.append((known, entry.sighting))
            if entry.change.revisions and entry.change.revisions != known.revisions:
                result.revisions[known.id] = entry.change.revisions
    has_mail = any(each.change.is_edit or not each.decision.known for each in matched)
    if not (has_mail or subscription.alias_of) or not (owner := app.of_account(subscription.account_id)):
        return result
    app = result.owner = owner
    sender, preferences = sender_for(app, feed, subscription.url, subscription), Scopes(app).of(subscription)
    end_of_past = _end_of_past(app, subscription, matched)
    inherited = app.database.reading(lambda db: linked.imported_of(db, subscription.id))
    past = (
        imported_state.of(feed.items, inherited, (subscription.url, subscription.source.access.url))
        if inherited
        else {}
    )
    earlier = _delivered_before_the_move(app, subscription, feed)
    for position, entry in reversed(list(enumerate(matched))):
        item, known = entry.item, entry.decision.known
        if known is None or _has_outgrown_its_twin(entry):
            filtered = filters.apply(item.titled(), preferences.rules) if preferences.rules else filters.FilterResult()
            was = past.get(item) if past else None
            withheld = (
                "the reader that you came from had seen it" if was is imported_state.Past.SEEN else filtered.why_muted
            )
            withheld = earlier.get(item, withheld)
            new = _new_item(app, subscription, entry, messages.date(item, position, now), withheld)
            is_old_news = end_of_past is not None and new.date <= end_of_past
            result.old_news += is_old_news and not withheld
            draft = Draft(item.titled(), sender, preferences, new.message_id, new.date, new=new, secrets=feed.secrets)
            draft.filtered = replace(filtered, read=True) if was else filtered
            draft.is_past = is_old_news or subscription.catch_up
            result.drafts.append(draft)
        elif entry.change.is_edit and (original := _original(app, known)):
            result.drafts.append(Draft(item, sender, preferences, *original, edits=known.id, secrets=feed.secrets))
    if any(draft.item.parent for draft in result.drafts):
        parents = Parents(app, subscription.id, feed.items, {each.item: each.message_id for each in result.drafts})
        for draft in result.drafts:
            draft.references = [each for each in parents.references(draft.item) if each != draft.message_id]
    result.drafts.sort(key=lambda draft: draft.date)
    app.database.reading(lambda db: _withhold_twins(db, subscription, result.drafts, now, _files_present(app)))
    if subscription.fetched_at is None or subscription.catch_up or end_of_past is not None:
        for age, draft in enumerate(each for each in reversed(result.drafts) if each.new and not each.is_withheld):
            draft.is_stale, draft.is_far_back = draft.date < now - WEEK, age >= WITH_PICTURES
    return result


def finish(planned: Plan) -> Iterator[list[Finished]]:
    """In portions small enough to hold in memory. There is always a last one, even if it is empty."""
    portion: list[Finished] = []
    size = 0
    for draft in sorted(planned.drafts, key=lambda draft: draft.date):
        if size > _BYTES_IN_A_COMMIT:
            yield portion
            portion, size = [], 0
        portion.append(finished := _finish(draft))
        size += finished.size
    yield portion


def commit(db: Connection, subscription: Subscription, portion: Sequence[Finished], now: float) -> int:
    """Returns how many new items it filed."""
    new = [each for each in portion if each.draft.new]
    outgoing, filed = _add_new(db, subscription, new, now) if new else ([], 0)
    for each in portion:
        if (draft := each.draft).edits:
            outgoing.append(
                OutgoingMessage("", draft.message_id, draft.date, each.content, item_id=draft.edits, replaces=True)
            )
    outbox.add(db, subscription.account_id, outgoing)
    return filed


def remember(db: Connection, subscription: Subscription, planned: Plan, now: float) -> None:
    """Commits what the plan has learnt of the feed and its known items, after the last of its mail."""
    items.remember(db, subscription.id, planned.forms)
    items.revise(db, planned.revisions)
    if planned.guids != subscription.guids:
        subscriptions.update(db, subscription.id, guids=int(planned.guids))
    if subscription.alias_of:
        moves.confirm(db, planned.owner, subscription)
    if planned.old_news:
        subscriptions.update(db, subscription.id, past_offered_at=now)
        text = (
            f"{subscription.label} has changed so much that none of its items can be recognised, and "
            f"{planned.old_news:,} of them are no newer than those that you have. These are in "
            f"{categories.folder(subscription.category)}, marked as read."
        )
        notices.post_about(
            db,
            planned.owner,
            subscription.id,
            Notice(f"{subscription.title} has sent old items again", [Section(text)]),
        )


def sender_for(app: App, feed: Feed, url: str, subscription: Subscription | None) -> messages.Sender:
    return app.sender(
        title=redaction.of_title((subscription.own_title if subscription else "") or feed.title) or urls.host(url),
        handle=subscription.handle if subscription else messages.handle(url, "", app.account.message_key),
        language=feed.language,
    )


def _new_item(app: App, subscription: Subscription, entry: Matched, date: float, withheld: str) -> NewItem:
    origin = keys.origin(entry.sighting, entry.decision.unique)
    feed = subscription.handle.rpartition("-")[2]  # the part that comes from the address alone
    message_id = messages.message_id(app.account.message_key, feed, *origin)
    story = keys.story(entry.sighting) if "link" in entry.decision.unique or entry.decision.known else None
    return NewItem(entry.sighting, message_id, date, story, withheld)


def _has_outgrown_its_twin(entry: Matched) -> bool:
    """Whether an item that another feed had told has since grown from a teaser into more."""
    known = entry.decision.known
    if not (known and entry.change.is_edit and known.withheld.startswith(stories.TOLD_BY)):
        return False
    first = known.sightings[0]
    return entry.sighting.words >= min(2 * first.words, keys.SKETCH_SIZE) > first.words or (
        first.media is None and entry.sighting.media is not None
    )


def _delivered_before_the_move(app: App, subscription: Subscription, feed: Feed) -> dict[Item, str]:
    """For a subscription to another one's old address, the entries which that one knows, each with that reason."""
    if not subscription.alias_of or not (
        other := app.database.reading(lambda db: subscriptions.aliased(db, subscription))
    ):
        return {}
    return {each.item: f"{stories.TOLD_BY} {other.title}" for each in match(app, other, feed)[0] if each.decision.known}


def _original(app: App, known: Known) -> tuple[str, float] | None:
    return app.database.reading(lambda db: items.message_of(db, known.id))


def _end_of_past(app: App, subscription: Subscription, matched: Sequence[Matched]) -> float | None:
    if subscription.fetched_at is None or any(each.decision.known for each in matched):
        return None
    if (newest := app.database.reading(lambda db: items.newest_date(db, subscription.id))) is None:
        return None
    dates = [each.sighting.date for each in matched]
    return backlog.end_of_past(dates, newest, subscription.fetched_at, subscription.past_offered_at)


def _files_present(app: App) -> Callable[[str, str], bool]:
    """Says whether a folder holds a file. A remote account is not asked, so there the answer is no."""

    @cache
    def files(folder: str) -> set[str]:
        listed = [] if app.remote else app.maildir.files(categories.levels(folder))
        return {key_of(file) for file in listed if "T" not in letters_of(file)}

    return lambda folder, file: file in files(folder)


def _withhold_twins(
    db: Connection,
    subscription: Subscription,
    drafts: Sequence[Draft],
    now: float,
    is_there: Callable[[str, str], bool],
) -> None:
    wanted = [(draft, draft.new) for draft in drafts if draft.new and not draft.is_withheld]
    told = items.told_elsewhere(db, subscription, (new for _, new in wanted))
    for draft, new in wanted:
        if new.story is not None and new.story in told:
            reason = stories.reason_to_withhold(
                new.sighting, _folder(draft, subscription), told[new.story], now, is_there
            )
            draft.new = replace(new, withheld=reason)


def _folder(draft: Draft, subscription: Subscription) -> str:
    return categories.folder(draft.filtered.category or subscription.category)


def _finish(draft: Draft) -> Finished:
    if draft.is_withheld:
        return Finished(draft)
    # What a filter has singled out arrives by itself.
    if (
        draft.new
        and draft.preferences.digest
        and not (draft.is_past or draft.filtered.starred or draft.filtered.category)
    ):
        return Finished(draft, share=draft.share())
    return Finished(draft, draft.message())


def _add_new(
    db: Connection, subscription: Subscription, portion: list[Finished], now: float
) -> tuple[list[OutgoingMessage], int]:
    # Again, for a feed that has told one of these stories since the plan was made.
    _withhold_twins(db, subscription, [each.draft for each in portion], now, lambda folder, file: False)
    new = [(each, each.draft.new, _folder(each.draft, subscription)) for each in portion if each.draft.new]
    ids = items.add(db, subscription, [(item, folder) for _, item, folder in new], now)
    subscriptions.update(db, subscription.id, news_at=now)
    filed, outgoing = [each for each in new if not each[1].withheld], []
    for each, item, folder in filed:
        if each.share:
            digests.add(db, subscription.id, ids[item.message_id], each.share, now)
        else:
            flags = "F" * each.draft.filtered.starred + "S" * (each.draft.is_past or each.draft.filtered.read)
            outgoing.append(
                OutgoingMessage(folder, item.message_id, item.date, each.content, flags, ids[item.message_id])
            )
    return outgoing, len(filed)

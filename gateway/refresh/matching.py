"""Compares a feed's entries with what a subscription has seen."""

from dataclasses import dataclass

from gateway.common.model import Feed, Item, Subscription
from gateway.context.app import App
from gateway.identity import decision, edits, keys
from gateway.identity.decision import Decision, Guids
from gateway.identity.edits import Change
from gateway.identity.keys import Sighting
from gateway.state import items


@dataclass(frozen=True, slots=True)
class Matched:
    item: Item
    sighting: Sighting
    decision: Decision
    change: Change


def match(app: App, subscription: Subscription | None, feed: Feed) -> tuple[list[Matched], Guids]:
    """An unchanged entry costs one hash and one look-up."""
    entries = {keys.fingerprint(item): item for item in feed.items}
    with app.database.read() as db:
        history = subscription.id if subscription and items.any_known(db, subscription.id) else None
        known = items.with_keys(db, history, {"fingerprint": entries}) if history else {}
        familiar = {each.fingerprint: each for item in known.values() for each in item.sightings}
        sightings = [familiar.get(mark) or keys.sight(item, mark) for mark, item in entries.items()]
        if history:
            unfamiliar = (each for each in sightings if each.fingerprint not in familiar)
            known |= items.with_keys(db, history, decision.lookups(sightings, unfamiliar))
    decisions, guids = decision.compare(
        sightings, list(known.values()), Guids(subscription.guids if subscription else 0)
    )
    listed = list(zip(entries.values(), sightings, decisions, strict=True))
    # What is missing from a response that was cut off has not been withdrawn.
    followed = [(item, entry, each.known) for item, entry, each in listed if each.known and not feed.cut_off]
    found = edits.follow([(item, entry, each.sightings, each.revisions) for item, entry, each in followed])
    changes = {entry.fingerprint: change for (_, entry, _), change in zip(followed, found, strict=True)}
    return [Matched(*each, changes.get(each[1].fingerprint, Change(None))) for each in listed], guids

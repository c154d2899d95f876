"""Compares a feed's entries with what a subscription has seen."""

from dataclasses import dataclass

from gateway.common.model import Feed, Item, Subscription
from gateway.identity import decision, edits, keys, likeness, stories
from gateway.identity.decision import Decision, Guids
from gateway.identity.edits import Change
from gateway.identity.keys import Sighting
from gateway.state import items
from gateway.state.database import Database


@dataclass(frozen=True, slots=True)
class Matched:
    item: Item
    sighting: Sighting
    decision: Decision
    change: Change
    is_new_form: bool
    """Whether it is a known item in a form that is worth remembering."""

    @property
    def is_new(self) -> bool:
        """Whether the item is new. So is one that another feed had told, once it has grown from a teaser into more."""
        if (known := self.decision.known) is None:
            return True
        is_twin = self.change.is_edit and known.withheld.startswith(stories.TOLD_BY)
        return is_twin and likeness.has_outgrown(self.sighting, known.sightings[0])


def match(database: Database, subscription: Subscription, feed: Feed) -> tuple[list[Matched], Guids]:
    """Pairs each entry with the item that it is, and finds its edits. An unchanged one costs a hash and a look-up."""
    entries = {keys.fingerprint(item): item for item in feed.items}
    with database.read() as db:
        history = subscription.id if items.any_known(db, subscription.id) else None
        known = items.with_keys(db, history, {"fingerprint": entries}) if history else {}
        familiar = {each.fingerprint: each for item in known.values() for each in item.sightings}
        sightings = [familiar.get(mark) or keys.sight(item, mark) for mark, item in entries.items()]
        if history:
            unfamiliar = (each for each in sightings if each.fingerprint not in familiar)
            known |= items.with_keys(db, history, decision.lookups(sightings, unfamiliar))
    decisions, guids = decision.compare(sightings, list(known.values()), Guids(subscription.guids))
    listed = list(zip(entries.values(), sightings, decisions, strict=True))
    # What is missing from a response that was cut off has not been withdrawn.
    followed = [(item, entry, each.known) for item, entry, each in listed if each.known and not feed.cut_off]
    found = edits.follow([edits.Listed(item, entry, each.sightings, each.revisions) for item, entry, each in followed])
    changes = {entry.fingerprint: change for (_, entry, _), change in zip(followed, found, strict=True)}
    new_forms = changes.keys() - familiar.keys()
    return [
        Matched(*each, changes.get(mark, Change(None)), mark in new_forms)
        for mark, each in zip(entries, listed, strict=True)
    ], guids

"""What each subscription has seen. These rows outlive the mail, so deleted mail stays deleted."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, func, select

from gateway.common.model import Subscription, Why, Withheld
from gateway.identity.decision import CANDIDATES_PER_KEY, LOOKUP_KEYS, Known
from gateway.identity.edits import Revisions
from gateway.identity.keys import Sighting
from gateway.identity.likeness import is_unchanged
from gateway.identity.stories import Told
from gateway.state import bulk
from gateway.state.database import chunks
from gateway.state.tables import held, items, sightings, sources, subscriptions

MAX_SIGHTINGS = 32
# In place of a file's name
IN_A_DIGEST, TIDIED = "(in a digest)", "(tidied)"

_VALUES = bindparam("values", type_=BigInteger, expanding=True)
_OF_SUBSCRIPTION = sightings.c.subscription_id == bindparam("subscription")
_ANY = select(sightings.c.id).where(_OF_SUBSCRIPTION).limit(1)
_ROWS_FOR_A_KEY = 4
_NO_LIMIT = 2**31 - 1
_LATEST_ROWS = CANDIDATES_PER_KEY * MAX_SIGHTINGS
_HOLDERS = {
    key: select(sightings.c[key], sightings.c.item_id).where(_OF_SUBSCRIPTION) for key in ("fingerprint", *LOOKUP_KEYS)
}
_WITH_KEY = {key: each.where(sightings.c[key].in_(_VALUES)).limit(bindparam("most")) for key, each in _HOLDERS.items()}
_LATEST_WITH_KEY = {
    key: each.where(sightings.c[key] == bindparam("value")).order_by(sightings.c.id.desc()).limit(_LATEST_ROWS)
    for key, each in _HOLDERS.items()
}
_LAST_FORMS = select(func.max(sightings.c.id)).where(sightings.c.item_id.in_(_VALUES)).group_by(sightings.c.item_id)
_HISTORIES = (
    select(items.c.id, items.c.revisions, items.c.withheld, items.c.withheld_by)
    .add_columns(*(sightings.c[name] for name in Sighting._fields))
    .join(sightings, sightings.c.item_id == items.c.id)
    .where(items.c.id.in_(_VALUES))
    .order_by(sightings.c.id)
)
_STORIES = (
    select(items.c.id, items.c.story, items.c.subscription_id, items.c.folder, items.c.file, subscriptions.c.ended)
    .add_columns(
        func.coalesce(items.c.filed_at, items.c.date).label("filed_at"), subscriptions.c.own_title, sources.c.title
    )
    .select_from(items.join(subscriptions).join(sources))
    .where(items.c.story.in_(_VALUES), items.c.account_id == bindparam("account"))
    .where((items.c.folder + "").in_(bindparam("folders", expanding=True)))  # so that the folder's index is not used
    .where(items.c.subscription_id.is_distinct_from(bindparam("subscription", type_=BigInteger)))
)
_HOLDERS_OF_LINKS = (
    select(sightings.c.link, func.count(sightings.c.item_id.distinct()))
    .where(_OF_SUBSCRIPTION, sightings.c.link.in_(_VALUES))
    .group_by(sightings.c.link)
)
_NEWEST_DATE = select(func.max(items.c.date)).where(items.c.subscription_id == bindparam("subscription"))
_REVISE = items.update().where(items.c.id == bindparam("item"))
_HAS_OWN_MESSAGE = func.coalesce(items.c.file, "").not_in([IN_A_DIGEST, TIDIED])


@dataclass(frozen=True, slots=True)
class NewItem:
    sighting: Sighting
    message_id: str
    date: float
    story: int | None
    withheld: Withheld | None = None
    """Why it gets no message, if it gets none."""
    imported: tuple[int, int] | None = None
    """If it has been imported: the id of that row, and of its item in this feed or else 0."""


class Placed(NamedTuple):
    item: NewItem
    folder: str
    arrives_read: bool


class Filed(NamedTuple):
    id: int
    subscription_id: int
    message_id: str
    folder: str
    file: str
    arrived_read: bool


_FILED = select(*(items.c[name] for name in Filed._fields)).where(items.c.file.is_not(None), _HAS_OWN_MESSAGE)
_FILED_WITH = _FILED.where(items.c.id.in_(_VALUES))
_FILED_OF_FEED = (
    _FILED.where(items.c.subscription_id == bindparam("subscription"), items.c.date < bindparam("before"))
    .order_by(items.c.date.desc())
    .limit(bindparam("most"))
)


class Activity(NamedTuple):
    oldest: float | None = None
    newest: float | None = None
    recent: int = 0


class Location(NamedTuple):
    """Where an item's message was put."""

    subscription_id: int
    message_id: str
    folder: str
    file: str | None
    """None until it is there."""


def any_known(db: Connection, subscription_id: int) -> bool:
    return db.scalar(_ANY, {"subscription": subscription_id}) is not None


def last_id(db: Connection) -> int:
    return db.scalar(select(func.max(items.c.id))) or 0


def count(db: Connection, subscription_id: int) -> int:
    filed = select(func.count()).where(items.c.subscription_id == subscription_id, items.c.folder.is_not(None))
    return db.execute(filed).scalar_one()


def with_keys(db: Connection, subscription_id: int, keys: Mapping[str, Iterable[int]]) -> dict[int, Known]:
    """Returns the latest few items that have had each of these keys, by id."""
    holders = defaultdict(set)
    for key, values in keys.items():
        for chunk in chunks(values):
            most = len(chunk) * _ROWS_FOR_A_KEY + _LATEST_ROWS
            rows = db.execute(_WITH_KEY[key], {"subscription": subscription_id, "values": chunk, "most": most}).all()
            if len(rows) == most:  # a whole history shares a key, and is not read for it
                each_value = ({"subscription": subscription_id, "value": value} for value in chunk)
                rows = [row for each in each_value for row in db.execute(_LATEST_WITH_KEY[key], each)]
            for value, item_id in rows:
                holders[key, value].add(item_id)
    return _known(db, {item_id for ids in holders.values() for item_id in sorted(ids)[-CANDIDATES_PER_KEY:]})


def told_elsewhere(
    db: Connection, account_id: int, subscription_id: int | None, new: Sequence[tuple[NewItem, str]]
) -> dict[int, list[Told]]:
    """Returns, by story, the items of the account's other feeds with its title and a link that is unique there.

    Each new item comes with the folder that it is bound for, and only items in those folders count.
    """
    links = {item.story: item.sighting.link for item, _ in new if item.story is not None}
    asking = {"account": account_id, "subscription": subscription_id, "folders": list({folder for _, folder in new})}
    told = defaultdict(list)
    for chunk in chunks(links):
        rows = db.execute(_STORIES, asking | {"values": chunk}).all()
        known, holders = _known(db, (row.id for row in rows)), dict[tuple[int, int | None], int]()
        for feed in {row.subscription_id for row in rows}:
            of_feed = {
                "subscription": feed,
                "values": [links[row.story] for row in rows if row.subscription_id == feed],
            }
            holders |= {(feed, link): count for link, count in db.execute(_HOLDERS_OF_LINKS, of_feed)}
        for row in (each for each in rows if holders.get((each.subscription_id, links[each.story])) == 1):
            title, forms = row.own_title or row.title, known[row.id].sightings
            told[row.story].append(Told(title, not row.ended, row.folder, row.file, row.filed_at, forms))
    return told


def add(db: Connection, subscription: Subscription, new: Sequence[Placed], now: float) -> dict[str, int]:
    """Stores the items, and returns their ids by Message-ID."""
    columns = ["account_id", "subscription_id", "filed_at", "message_id", "date", "story", "arrived_read"]
    columns += ["folder", "withheld", "withheld_by"]
    rows = []
    for item, folder, arrives_read in new:
        place = (None, item.withheld.why.value, item.withheld.detail) if item.withheld else (folder, "", "")
        rows.append(
            (
                subscription.account_id,
                subscription.id,
                now,
                item.message_id,
                item.date,
                item.story,
                arrives_read,
                *place,
            )
        )
    ids = dict(bulk.insert(db, items, columns, rows, returning=("message_id", "id")))
    _add_sightings(db, subscription.id, [(ids[item.message_id], item.sighting) for item, *_ in new])
    return ids


def admit(db: Connection, item_id: int, folder: str, now: float, *, arrives_read: bool) -> None:
    """Records that an item that was withheld gets its message after all."""
    values = {"folder": folder, "withheld": "", "withheld_by": "", "filed_at": now, "arrived_read": arrives_read}
    db.execute(_REVISE, {"item": item_id, **values})


def set_form(db: Connection, subscription_id: int, item_id: int, form: Sighting, story: int | None) -> None:
    """Gives an imported item its first keys."""
    db.execute(_REVISE, {"item": item_id, "story": story})
    db.execute(sightings.delete().where(sightings.c.item_id == item_id))
    _add_sightings(db, subscription_id, [(item_id, form)])


def forget_forms(db: Connection, item_id: int, link: int | None) -> None:
    """Forgets the forms under that link, which have turned out to be another item's."""
    db.execute(sightings.delete().where(sightings.c.item_id == item_id, sightings.c.link.is_not_distinct_from(link)))


def revise(db: Connection, revisions: Mapping[int, Revisions]) -> None:
    if revisions:
        db.execute(_REVISE, [{"item": item_id, "revisions": list(each)} for item_id, each in revisions.items()])


def remember(db: Connection, subscription_id: int, forms: Sequence[tuple[Known, Sighting]]) -> None:
    """Stores new forms of known items. One whose addresses alone keep changing takes the place of the last."""
    rotating = {known.id for known, form in forms if _is_rotating(known.sightings, form)}
    for chunk in chunks(rotating):
        db.execute(sightings.delete().where(sightings.c.id.in_(db.scalars(_LAST_FORMS, {"values": chunk}).all())))
    for known, _ in forms:
        # A feed may make up new keys for every request.
        if len(known.sightings) >= MAX_SIGHTINGS and known.id not in rotating:
            second = select(sightings.c.id).where(sightings.c.item_id == known.id).order_by(sightings.c.id)
            db.execute(sightings.delete().where(sightings.c.id == db.scalar(second.offset(1).limit(1))))
    _add_sightings(db, subscription_id, [(known.id, sighting) for known, sighting in forms])


def _is_rotating(known: Sequence[Sighting], new: Sighting) -> bool:
    """Returns whether the last form would be recognised by the new one, should it come back. The first is kept.

    It takes all the same keys, or the same words and time three times running. With no time, each form is needed.
    """
    return (len(known) > 1 and known[-1]._replace(fingerprint=new.fingerprint) == new) or (
        len(known) > 2
        and new.is_timed
        and all(each.date == new.date and is_unchanged(new, each) for each in known[-2:])
    )


def message_of(db: Connection, item_id: int) -> tuple[str, float] | None:
    """Returns the Message-ID and date of the item's own message, if it was given one."""
    own = select(items.c.message_id, items.c.date).where(
        items.c.id == item_id, items.c.folder.is_not(None), _HAS_OWN_MESSAGE
    )
    row = db.execute(own).first()
    return (row.message_id, row.date) if row else None


def message_id_of(db: Connection, account_id: int, subscription_id: int | None, wanted: Sighting) -> str | None:
    """Returns the Message-ID of the item with that guid, or else that link, preferring this subscription's."""
    of_account = select(subscriptions.c.id).where(subscriptions.c.account_id == account_id)
    for key in (key for key in ("guid", "link") if getattr(wanted, key) is not None):
        found = (
            select(items.c.message_id)
            .join(sightings, sightings.c.item_id == items.c.id)
            .where(sightings.c.subscription_id.in_(of_account), sightings.c[key] == getattr(wanted, key))
            .where(items.c.folder.is_not(None))
            .order_by(items.c.subscription_id != subscription_id, items.c.id)
        )
        if message_id := db.scalar(found.limit(1)):
            return str(message_id)
    return None


def filed(db: Connection, subscription_id: int, before: float = math.inf, latest: int = _NO_LIMIT) -> list[Filed]:
    """Returns the items that were delivered as messages of their own, newest first."""
    wanted = {"subscription": subscription_id, "before": before, "most": latest}
    return list(map(Filed._make, db.execute(_FILED_OF_FEED, wanted).all()))


def filed_with(db: Connection, item_ids: Iterable[int]) -> list[Filed]:
    return [Filed._make(row) for chunk in chunks(item_ids) for row in db.execute(_FILED_WITH, {"values": chunk}).all()]


def filed_for_account(db: Connection, account_id: int) -> list[Filed]:
    return filed_with(db, db.scalars(select(items.c.id).where(items.c.account_id == account_id)).all())


def with_message_id(db: Connection, account_id: int, message_id: str) -> Filed | None:
    ids = select(items.c.id).where(items.c.account_id == account_id, items.c.message_id == message_id)
    return next(iter(filed_with(db, db.scalars(ids).all())), None)


def refile(db: Connection, folder: str, files: Mapping[int, str]) -> None:
    """Records that these items' messages are now in that folder, under these names."""
    bulk.update(db, items, ("folder", "file"), [(folder, file, item_id) for item_id, file in files.items()])


def folders_used(db: Connection, subscription_id: int) -> list[str]:
    used = select(items.c.folder).where(items.c.subscription_id == subscription_id, items.c.folder.is_not(None))
    return list(db.scalars(used.distinct()))


def all_folders(db: Connection, account_id: int) -> list[str]:
    return list(
        db.scalars(
            select(items.c.folder).where(items.c.account_id == account_id, items.c.folder.is_not(None)).distinct()
        )
    )


def ids_of(db: Connection, subscription_id: int) -> list[int]:
    return list(db.scalars(select(items.c.id).where(items.c.subscription_id == subscription_id)))


def hand_over(db: Connection, item_ids: Iterable[int], subscription_id: int) -> None:
    """Makes these items another subscription's."""
    for chunk in chunks(item_ids):
        givers = select(items.c.subscription_id).where(items.c.id.in_(chunk)).distinct()
        for giver in db.scalars(givers).all():
            inherit_key_version(db, subscription_id, giver)
        db.execute(items.update().where(items.c.id.in_(chunk)).values(subscription_id=subscription_id))
        for table in (sightings, held):
            db.execute(table.update().where(table.c.item_id.in_(chunk)).values(subscription_id=subscription_id))


def inherit_key_version(db: Connection, taker_id: int, giver_id: int) -> None:
    """Has a subscription that takes over older keys read its feed both ways once more."""
    version = db.scalar(select(subscriptions.c.key_version).where(subscriptions.c.id == giver_id))
    is_newer = (subscriptions.c.id == taker_id, subscriptions.c.key_version > version)
    db.execute(subscriptions.update().where(*is_newer).values(key_version=version))


def newest_date(db: Connection, subscription_id: int) -> float | None:
    date: float | None = db.scalar(_NEWEST_DATE, {"subscription": subscription_id})
    return date


def activity(db: Connection, account_id: int, since: float) -> dict[int, Activity]:
    """Returns the dates of the items of each of the account's feeds."""
    own = items.c.subscription_id == subscriptions.c.id
    figures = (
        select(func.min(items.c.date)).where(own),
        select(func.max(items.c.date)).where(own),
        select(func.count()).where(own, items.c.date >= since),
    )
    wanted = select(subscriptions.c.id, *(each.scalar_subquery() for each in figures))
    rows = db.execute(wanted.where(subscriptions.c.account_id == account_id, ~subscriptions.c.ended))
    return {row[0]: Activity(*row[1:]) for row in rows}


def set_file(db: Connection, item_ids: Iterable[int], file: str | None) -> None:
    for chunk in chunks(item_ids):
        db.execute(items.update().where(items.c.id.in_(chunk)).values(file=file))


def location(db: Connection, item_id: int) -> Location:
    wanted = select(items.c.subscription_id, items.c.message_id, items.c.folder, items.c.file)
    return Location(*db.execute(wanted.where(items.c.id == item_id)).one())


def start_anew(db: Connection, item_id: int, message_id: str) -> None:
    """Gives the item a new message with this Message-ID, which has yet to be delivered."""
    db.execute(_REVISE, {"item": item_id, "message_id": message_id, "file": None})


def _known(db: Connection, item_ids: Iterable[int]) -> dict[int, Known]:
    found: dict[int, Known] = {}
    histories = defaultdict(list)
    for chunk in chunks(item_ids):
        for item_id, revisions, why, detail, *fields in db.execute(_HISTORIES, {"values": chunk}):
            histories[item_id].append(Sighting(*fields))
            if item_id not in found:
                # Schema 0004 stored one more field.
                revised = revisions and Revisions(*revisions[: len(Revisions._fields)])
                found[item_id] = Known(
                    item_id, histories[item_id], revised, Withheld(Why(why), detail) if why else None
                )
    return found


def _add_sightings(db: Connection, subscription_id: int, forms: Sequence[tuple[int, Sighting]]) -> None:
    rows = ((subscription_id, item_id, *form) for item_id, form in forms)
    bulk.insert(db, sightings, ("subscription_id", "item_id", *Sighting._fields), rows)

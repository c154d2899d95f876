"""Subscriptions, and the addresses by which they are known."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, literal, select

from gateway.common import urls
from gateway.common.categories import UNSORTED
from gateway.common.model import KEY_VERSION, Reading, Report, ScriptRecord, Subscription
from gateway.state import sources as source_queries
from gateway.state.database import chunks
from gateway.state.items import inherit_key_version
from gateway.state.tables import (
    addresses,
    archived,
    digest_shares,
    held,
    heritages,
    items,
    outbox,
    sightings,
    sources,
    subscriptions,
    topics,
)

_ALL = select(subscriptions, *(column for column in sources.c if column.name != "id")).join(sources)
_NAMES = list(_ALL.selected_columns.keys())
_ONE = _ALL.where(subscriptions.c.id == bindparam("subscription"))
_SOME = _ALL.where(subscriptions.c.id.in_(bindparam("subscriptions", expanding=True)))
_LIVE = _ALL.where(~subscriptions.c.ended).order_by(subscriptions.c.id)
_LISTED = _LIVE.where(subscriptions.c.alias_of.is_(None))
_ON_SOURCE = _LIVE.where(subscriptions.c.source_id == bindparam("source"))
_AT_ADDRESS = _ALL.join(addresses, addresses.c.subscription_id == subscriptions.c.id).where(
    addresses.c.account_id == bindparam("account"), addresses.c.address == bindparam("address")
)
_UPDATE = subscriptions.update().where(subscriptions.c.id == bindparam("subscription"))


def _from_row(found: Row[*tuple[Any, ...]]) -> Subscription:
    row = dict(zip(_NAMES, found, strict=True))  # far quicker to look into
    own = ("id", "account_id", "handle", "own_title", "category", "every", "paused", "catch_up", "ended", "behind")
    return Subscription(
        source=source_queries.from_row(row),
        **{name: row[name] for name in ("fetched_at", "news_at", "guids", "past_offered_at", "alias_of", "own_folder")},
        reported=Report(row["reported"]),
        reading=Reading(row["key_version"], row["charset"]),
        options=row["options"] or {},
        paused_until=row["paused_until"],
        script=row["script"] and ScriptRecord(*row["script"]),
        **{name: row[name] for name in own},
    )


def get(db: Connection, subscription_id: int) -> Subscription:
    return _from_row(db.execute(_ONE, {"subscription": subscription_id}).one())


def get_all(db: Connection, subscription_ids: Iterable[int]) -> dict[int, Subscription]:
    """Returns those that exist, in the order given."""
    keys = dict.fromkeys(subscription_ids)
    found = {row.id: row for chunk in chunks(keys) for row in db.execute(_SOME, {"subscriptions": chunk})}
    return {key: _from_row(found[key]) for key in keys if key in found}


def exists(db: Connection, subscription_id: int) -> bool:
    return db.scalar(select(subscriptions.c.id).where(subscriptions.c.id == subscription_id)) is not None


def in_doubt(db: Connection, source_ids: Iterable[int] | None, quiet_since: float) -> list[Subscription]:
    """Returns the subscriptions whose health may call for a notice, on these sources or on any."""
    doubt = (
        (sources.c.failures > 0)
        | (subscriptions.c.rule_error != "")
        | (sources.c.list_error != "")
        | (subscriptions.c.reported != Report.WELL)
        | (subscriptions.c.news_at < quiet_since)
    )
    wanted = _LIVE.where(~subscriptions.c.paused, doubt)
    parts = [wanted] if source_ids is None else [wanted.where(sources.c.id.in_(each)) for each in chunks(source_ids)]
    return [_from_row(row) for part in parts for row in db.execute(part)]


def with_a_failing_script(db: Connection, account_id: int) -> list[Subscription]:
    wanted = _LIVE.where(subscriptions.c.account_id == account_id, subscriptions.c.rule_error != "")
    return list(map(_from_row, db.execute(wanted)))


def swap_report(db: Connection, subscription: Subscription, report: Report) -> bool:
    """Stores what the user was last told, and returns False if another process has changed that meanwhile."""
    unchanged = (subscriptions.c.id == subscription.id, subscriptions.c.reported == subscription.reported)
    return (
        db.execute(subscriptions.update().where(*unchanged, ~subscriptions.c.ended).values(reported=report)).rowcount
        == 1
    )


def of_account(db: Connection, account_id: int) -> list[Subscription]:
    return [_from_row(row) for row in db.execute(_LISTED.where(subscriptions.c.account_id == account_id))]


def count(db: Connection, account_id: int) -> int:
    live = select(func.count()).where(subscriptions.c.account_id == account_id, ~subscriptions.c.ended)
    return db.execute(live.where(subscriptions.c.alias_of.is_(None))).scalar_one()


def ids_of(db: Connection, account_id: int) -> list[int]:
    """Returns the ids of all that the account follows or has followed."""
    return list(db.scalars(select(subscriptions.c.id).where(subscriptions.c.account_id == account_id)))


def with_preferences(db: Connection, account_id: int, *, everything: bool) -> list[Subscription]:
    """Returns the account's subscriptions that have preferences of their own, or with `everything` all of them."""
    wanted = _LIVE.where(subscriptions.c.account_id == account_id)
    return [
        _from_row(row)
        for row in db.execute(wanted if everything else wanted.where(subscriptions.c.options.is_not(None)))
    ]


def on_source(db: Connection, source_id: int) -> list[Subscription]:
    return [_from_row(row) for row in db.execute(_ON_SOURCE, {"source": source_id})]


def active_on(db: Connection, source_id: int) -> list[Subscription]:
    """Returns a source's unpaused subscriptions. They are trusted only if all, even paused ones, are the operator's."""
    found = on_source(db, source_id)
    if not all(each.source.access.trusted for each in found):
        found = [
            replace(each, source=replace(each.source, access=replace(each.source.access, trusted=False)))
            for each in found
        ]
    return [each for each in found if not each.paused]


def at_address(db: Connection, account_id: int, url: str) -> Subscription | None:
    """Returns the account's subscription for this address, even one that has ended or has moved on from it."""
    row = db.execute(_AT_ADDRESS, {"account": account_id, "address": urls.canonical(url)}).first()
    return _from_row(row) if row else None


def following(db: Connection, account_id: int, url: str) -> Subscription | None:
    """Returns the subscription that gets its items from this address now."""
    found = at_address(db, account_id, url)
    return found if found and not found.ended and found.is_at(url) else None


def aliased(db: Connection, subscription: Subscription) -> Subscription | None:
    """Returns the subscription that once had this one's address, if it is still followed."""
    row = (
        db.execute(_LIVE.where(subscriptions.c.id == subscription.alias_of)).first() if subscription.alias_of else None
    )
    return _from_row(row) if row else None


def aliases(db: Connection, subscription_id: int, account_id: int) -> list[Subscription]:
    """Returns the subscriptions that wait to see whether an old address of this one has a feed of its own."""
    wanted = _ALL.where(subscriptions.c.account_id == account_id, subscriptions.c.alias_of == subscription_id)
    return [_from_row(row) for row in db.execute(wanted)]


def categories(db: Connection, account_id: int) -> list[str]:
    used = select(subscriptions.c.category).where(subscriptions.c.account_id == account_id, ~subscriptions.c.ended)
    return list(db.scalars(used.distinct()))


def names_below(db: Connection, account_id: int, category: str, apart_from: int = 0) -> set[str]:
    """Returns the names that feeds and categories use directly below this category, in lower case."""
    category, prefix = category or UNSORTED, f"{category or UNSORTED}/"
    others = (subscriptions.c.account_id == account_id, subscriptions.c.id != apart_from, ~subscriptions.c.ended)
    is_here = subscriptions.c.category.in_([category, ""] if category == UNSORTED else [category])
    own = db.scalars(select(subscriptions.c.own_folder).where(*others, is_here, subscriptions.c.own_folder != "")).all()
    used = db.scalars(select(subscriptions.c.category).where(*others).distinct())
    below = (each.removeprefix(prefix).partition("/")[0] for each in used if each.startswith(prefix))
    return set(map(str.casefold, (*own, *below)))


def count_untried(db: Connection, account_id: int, now: float) -> int:
    """Returns how many of the account's feeds still await their first poll, and may have it now."""
    untried = (
        ~subscriptions.c.paused,
        ~subscriptions.c.ended,
        sources.c.attempted_at.is_(None),
        sources.c.retry_at <= now,
    )
    wanted = (
        select(func.count()).select_from(subscriptions.join(sources)).where(subscriptions.c.account_id == account_id)
    )
    return db.execute(wanted.where(*untried)).scalar_one()


def add(db: Connection, account_id: int, source_id: int, handle: str, given_url: str) -> int:
    values = {
        "account_id": account_id,
        "source_id": source_id,
        "handle": handle,
        "given_url": given_url,
        "key_version": KEY_VERSION,
    }
    subscription_id: int = db.execute(subscriptions.insert().returning(subscriptions.c.id), values).scalar_one()
    return subscription_id


def update(db: Connection, subscription_id: int, **values: Any) -> None:
    db.execute(_UPDATE, {"subscription": subscription_id, **values})


def add_address(db: Connection, account_id: int, subscription_id: int, url: str) -> None:
    """Gives the subscription the address, and takes it from whichever one had it."""
    address = urls.canonical(url)
    db.execute(addresses.delete().where(addresses.c.account_id == account_id, addresses.c.address == address))
    db.execute(addresses.insert(), {"account_id": account_id, "address": address, "subscription_id": subscription_id})


def absorb(db: Connection, keep: Subscription, drop: Subscription) -> Subscription:
    """Removes `drop`, whose addresses and items become those of `keep`, which it returns."""
    _hand_over(db, keep, drop)
    source_queries.remove_if_unused(db, drop.source.id)
    return keep


def _hand_over(db: Connection, keep: Subscription, drop: Subscription) -> None:
    inherit_key_version(db, keep.id, drop.id)
    for table in (addresses, items, sightings, topics, digest_shares, held):
        db.execute(table.update().where(table.c.subscription_id == drop.id).values(subscription_id=keep.id))
    if db.scalar(select(heritages.c.subscription_id).where(heritages.c.subscription_id == keep.id)) is None:
        db.execute(heritages.update().where(heritages.c.subscription_id == drop.id).values(subscription_id=keep.id))
    db.execute(subscriptions.delete().where(subscriptions.c.id == drop.id))


def merge(db: Connection, fetching: Subscription, other: Subscription) -> None:
    """Merges two subscriptions that are one feed. The older one's choices stand, and all items are kept."""
    keep, drop = (other, fetching) if other.id < fetching.id and not other.ended else (fetching, other)
    _hand_over(db, keep, drop)
    category = keep.category or ("" if drop.ended else drop.category)
    is_shared = _has_others(db, fetching.source.id, keep.id)
    # A login, or a private address, must not come to a source that others follow.
    source = other.source if is_shared and keep is other and other.source.confined else fetching.source
    # One that is paused comes here only because others follow its source, and must not silence one that is not.
    like = other if fetching.paused and not other.ended else keep
    update(db, keep.id, source_id=source.id, category=category, paused=like.paused, paused_until=like.paused_until)
    if keep is other and not is_shared:
        source_queries.set_access(db, source.id, source.access if source.access.has_login else other.source.access)
    for each in (fetching, other):
        source_queries.remove_if_unused(db, each.source.id)


def _has_others(db: Connection, source_id: int, subscription_id: int) -> bool:
    others = select(subscriptions.c.id).where(
        subscriptions.c.source_id == source_id, subscriptions.c.id != subscription_id
    )
    return db.scalar(others.limit(1)) is not None


def rename_folder(db: Connection, account_id: int, old: str, new: str) -> None:
    """Renames the folder in the records of the mail that is in it or below it, or on its way there."""
    for table in (items, outbox, archived):
        within = (table.c.folder == old) | (func.substr(table.c.folder, 1, len(old) + 1) == old + "/")
        renamed = literal(new) + func.substr(table.c.folder, len(old) + 1)
        db.execute(table.update().where(table.c.account_id == account_id, within).values(folder=renamed))

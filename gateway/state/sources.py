"""Sources: what is polled, and how that went."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, select

from gateway.common import urls
from gateway.common.model import OPERATOR, Bookmark, FetchAccess, Move, Outline, Response, Source, Story, Validators
from gateway.common.remedies import Remedy
from gateway.common.zstandard import ZSTD_MAGIC, zstd
from gateway.state import bulk
from gateway.state.backend import now
from gateway.state.journal import KEPT
from gateway.state.tables import journal, linked_feeds, responses, sources, subscriptions

_MAX_HOST = 255
_UPDATE = sources.update().where(sources.c.id == bindparam("source"))
_FORGET_RESPONSE = responses.delete().where(responses.c.source_id == bindparam("source"))
_FORGET_LINKED = linked_feeds.delete().where(linked_feeds.c.source_id == bindparam("source"))
_HASTEN = _UPDATE.where(sources.c.due_at > bindparam("sooner")).values(due_at=bindparam("sooner"))
_UPDATE_SUBSCRIBERS = subscriptions.update().where(subscriptions.c.source_id == bindparam("source"))
_NAMES = select(sources.c.title, sources.c.site).where(sources.c.id == bindparam("source"))
_FRESH_START = {
    **dict.fromkeys(("etag", "last_modified", "error", "remedy", "list_error"), ""),
    **dict.fromkeys(("body_hash", "outline", "failing_since", "lease_holder", "lease_until"), None),
    "failures": 0,
    "refusals": 0,
    "unreachable": False,
    "gone": False,
}


class Kept(NamedTuple):
    body: bytes
    content_type: str | None


class Tally(NamedTuple):
    followed: int
    failing: int


def from_row(row: Mapping[str, Any]) -> Source:
    """Builds the source as the subscription in the row sees it."""
    login = row["user"], row["password"], row["headers"]
    return Source(
        id=row["source_id"],
        access=FetchAccess(row["given_url"], row["private"], *login, trusted=row["account_id"] == OPERATOR),
        validators=Validators(row["etag"], row["last_modified"]),
        title=row["title"] or row["listed_title"],
        site=row["site"] or row["listed_site"],
        **{name: row[name] for name in ("url", "host", "confined", "body_hash", "ttl", "retry_at")},
        due_at=max(row["due_at"], row["retry_at"]),
        **{name: row[name] for name in ("attempted_at", "succeeded_at", "downloaded_at", "failing_since")},
        **{name: row[name] for name in ("failures", "error", "unreachable", "gone", "page", "refusals")},
        rule_error=row["list_error"] or row["rule_error"],
        outline=row["outline"] and Outline(*row["outline"]),
        stories=list(map(Story._make, row["stories"])) if row["stories"] else (),
        remedy=Remedy(row["remedy"]) if row["remedy"] else None,
        further=tuple(row["further"]),
        move=row["move"] and Move(*row["move"]),
        bookmark=row["bookmark"] and Bookmark(*row["bookmark"]),
    )


def add(db: Connection, access: FetchAccess, page: str | None, due_at: float) -> int:
    values = {**_location(access.url), **_access_columns(access), "page": page, "due_at": due_at}
    source_id: int = db.execute(sources.insert().returning(sources.c.id), values).scalar_one()
    return source_id


def update(db: Connection, source_id: int, **values: Any) -> None:
    db.execute(_UPDATE, {"source": source_id, **values})


def restart(db: Connection, source_id: int, due_at: float) -> None:
    """Makes the next poll a full one. A poll under way loses its lease, as it began with the old config."""
    update(db, source_id, **_FRESH_START, due_at=due_at)
    db.execute(_UPDATE_SUBSCRIBERS, {"source": source_id, "rule_error": "", "script": None})


def hasten(db: Connection, source_id: int, due_at: float) -> None:
    db.execute(_HASTEN, {"source": source_id, "sooner": due_at})


def count_refusal(db: Connection, source_id: int) -> int:
    """Adds one to the source's refusals in a row, and returns their number. Another poll may just have reset it."""
    counted = _UPDATE.values(refusals=sources.c.refusals + 1).returning(sources.c.refusals)
    refusals: int = db.execute(counted, {"source": source_id}).scalar_one()
    return refusals


def forget_refusals(db: Connection, host: str) -> None:
    """Sets the refusals of the host's sources to none. The waits that they have been given stay."""
    refused = select(sources.c.id).where(sources.c.host == host, sources.c.refusals > 0)
    unlocked = refused.with_for_update(skip_locked=True, key_share=True)
    db.execute(sources.update().where(sources.c.id.in_(unlocked)).values(refusals=0))


def set_access(db: Connection, source_id: int, access: FetchAccess) -> None:
    update(db, source_id, **_access_columns(access))
    db.execute(_UPDATE_SUBSCRIBERS, {"source": source_id, "given_url": access.url})


def start_over(db: Connection, source_id: int, access: FetchAccess, due_at: float) -> None:
    """Resets the source, as if the owner had just typed the address in `access`."""
    relocate(db, source_id, access.url, private=access.private)
    untried = {"confined": False, "succeeded_at": None, "attempted_at": None, "due_at": due_at}
    update(db, source_id, **_FRESH_START | untried | _access_columns(access))
    db.execute(_UPDATE_SUBSCRIBERS, {"source": source_id, "given_url": access.url, "rule_error": "", "script": None})


def relocate(db: Connection, source_id: int, url: str, *, private: bool | None) -> None:
    """Moves the source to `url`, and hides what it served from newcomers. The access stays with the owner's address."""
    title, site = db.execute(_NAMES, {"source": source_id}).one()
    if listed := {name: value for name, value in (("listed_title", title), ("listed_site", site)) if value}:
        db.execute(_UPDATE_SUBSCRIBERS, {"source": source_id, **listed})
    blank = dict.fromkeys(("etag", "last_modified", "title", "site"), "")
    update(
        db, source_id, **_location(url), **blank, private=private, body_hash=None, further=[], move=None, bookmark=None
    )
    db.execute(_FORGET_LINKED, {"source": source_id})
    db.execute(_FORGET_RESPONSE, {"source": source_id})


def remove_if_unused(db: Connection, source_id: int) -> None:
    used = exists().where(subscriptions.c.source_id == source_id)
    db.execute(sources.delete().where(sources.c.id == source_id, ~used))


def tally(db: Connection) -> Tally:
    """Returns how many sources are followed, and how many of those are failing."""
    followed = exists().where(subscriptions.c.source_id == sources.c.id, ~subscriptions.c.ended)
    total, failing = db.execute(select(func.count(), func.count().filter(sources.c.failures > 0)).where(followed)).one()
    return Tally(total, failing)


def others_answered(db: Connection, source: Source) -> bool:
    """Returns whether the network has worked since this source was last tried."""
    answered = [sources.c.id != source.id, sources.c.succeeded_at > (source.attempted_at or 0)]
    if not source.access.private:
        answered.append(~sources.c.private)  # a bridge on this machine answers offline too
    return bool(db.scalar(select(exists().where(*answered))))


def compress(response: Response) -> bytes:
    """Compresses the body. It is apart from `keep_response`, so that it need not hold up other writers."""
    return zstd.compress(response.body, 1)


def keep_response(db: Connection, source_id: int, compressed: bytes, content_type: str) -> None:
    db.execute(_FORGET_RESPONSE, {"source": source_id})
    bulk.insert(db, responses, ("source_id", "deflated_body", "content_type"), [(source_id, compressed, content_type)])


def has_response(db: Connection, source_id: int) -> bool:
    return bool(db.scalar(select(exists().where(responses.c.source_id == source_id))))


def ended_with_response(db: Connection, account_id: int) -> list[int]:
    """Returns the sources that keep a response for a subscription which has ended, and is past `undo`."""
    is_recent = journal.c.noted_at >= now(db) - KEPT
    can_come_back = exists().where(journal.c.subscription_id == subscriptions.c.id, is_recent)
    kept = select(subscriptions.c.source_id).join(responses, responses.c.source_id == subscriptions.c.source_id)
    return list(db.scalars(kept.where(subscriptions.c.account_id == account_id, subscriptions.c.ended, ~can_come_back)))


def forget_responses(db: Connection, source_ids: Iterable[int]) -> None:
    db.execute(_FORGET_RESPONSE, [{"source": each} for each in source_ids])


def last_response(db: Connection, source_id: int) -> Kept | None:
    row = db.execute(select(responses).where(responses.c.source_id == source_id)).first()
    if row is None:
        return None
    is_zstd = row.deflated_body.startswith(ZSTD_MAGIC)  # versions before 0.4.0 have used zlib
    return Kept(zstd.decompress(row.deflated_body) if is_zstd else zlib.decompress(row.deflated_body), row.content_type)


def _location(url: str) -> dict[str, str]:
    return {"url": url, "host": urls.host(url)[:_MAX_HOST], "address": urls.canonical(url)}


def _access_columns(access: FetchAccess) -> dict[str, object]:
    login = {"user": access.user, "password": access.password, "headers": dict(access.headers)}
    return {"private": access.private, **login, **({"confined": True} if access.has_login else {})}

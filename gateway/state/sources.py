"""Sources: what is polled, and how that went."""

import zlib
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, exists, select

from gateway import urls
from gateway.model import Grant, Response, Source, Validators
from gateway.state.tables import responses, sources

_UPDATE = sources.update().where(sources.c.id == bindparam("source"))
_FORGET_RESPONSE = responses.delete().where(responses.c.source_id == bindparam("source"))
_FRESH_START = {
    **dict.fromkeys(("etag", "last_modified", "error", "rule_error"), ""),
    **dict.fromkeys(("body_hash", "failing_since", "lease_holder", "lease_until"), None),
    "failures": 0,
    "unreachable": False,
    "gone": False,
}


def from_row(row: RowMapping) -> Source:
    return Source(
        id=row["source_id"],
        url=row["url"],
        grant=Grant(row["given_url"], row["private"], row["user"], row["password"], row["headers"]),
        validators=Validators(row["etag"], row["last_modified"]),
        **{name: row[name] for name in ("title", "site", "body_hash", "ttl", "due_at", "retry_at")},
        **{name: row[name] for name in ("attempted_at", "succeeded_at", "downloaded_at", "failing_since")},
        **{name: row[name] for name in ("failures", "error", "unreachable", "gone", "page", "rule_error")},
        further=tuple(row["further"]),
    )


def add(db: Connection, grant: Grant, site: str, due_at: float) -> int:
    values = {**_location(grant.url), **_granted(grant), "site": site, "due_at": due_at}
    source_id: int = db.execute(sources.insert().returning(sources.c.id), values).scalar_one()
    return source_id


def update(db: Connection, source_id: int, **values: Any) -> None:
    db.execute(_UPDATE, {"source": source_id, **values})


def restart(db: Connection, source_id: int, due_at: float) -> None:
    """The next poll is a full one. A poll under way loses its lease, as it began on the old terms."""
    update(db, source_id, **_FRESH_START, due_at=due_at)


def set_grant(db: Connection, source_id: int, grant: Grant) -> None:
    update(db, source_id, **_granted(grant))


def start_over(db: Connection, source_id: int, grant: Grant, due_at: float) -> None:
    """As if the owner had just typed the grant's address."""
    update(db, source_id, **_location(grant.url), **_granted(grant), succeeded_at=None)
    restart(db, source_id, due_at)


def relocate(db: Connection, source_id: int, url: str, private: bool | None) -> None:
    """The grant stays with the address that the owner gave."""
    update(db, source_id, **_location(url), private=private, etag="", last_modified="", body_hash=None)


def remove(db: Connection, source_id: int) -> None:
    db.execute(sources.delete().where(sources.c.id == source_id))


def others_answered(db: Connection, source: Source) -> bool:
    """Whether the network has worked since this source was last tried."""
    answered = [sources.c.id != source.id, sources.c.succeeded_at > (source.attempted_at or 0)]
    if not source.grant.private:
        answered.append(~sources.c.private)  # a bridge on this machine answers offline too
    return bool(db.scalar(select(exists().where(*answered))))


def deflate(response: Response) -> bytes:
    """Apart from `keep_response`, so that it need not hold up other writers."""
    return zlib.compress(response.body, 1)


def keep_response(db: Connection, source_id: int, deflated_body: bytes) -> None:
    forget_response(db, source_id)
    db.execute(responses.insert(), {"source_id": source_id, "deflated_body": deflated_body})


def forget_response(db: Connection, source_id: int) -> None:
    db.execute(_FORGET_RESPONSE, {"source": source_id})


def last_response(db: Connection, source_id: int) -> bytes | None:
    deflated = db.scalar(select(responses.c.deflated_body).where(responses.c.source_id == source_id))
    return None if deflated is None else zlib.decompress(deflated)


def _location(url: str) -> dict[str, str]:
    return {"url": url, "host": urls.host(url)}


def _granted(grant: Grant) -> dict[str, object]:
    login = {"user": grant.user, "password": grant.password, "headers": dict(grant.headers)}
    return {"given_url": grant.url, "private": grant.private, **login}

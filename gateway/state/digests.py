"""Items that wait for a digest."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gateway.state import items
from gateway.state.tables import digest_pictures, digest_shares, subscriptions

_shares, _pictures = digest_shares.c, digest_pictures.c


class Share(NamedTuple):
    feed_title: str
    subject: str
    text: str
    html: str
    pictures: Mapping[str, bytes] = {}

    @property
    def size(self) -> int:
        return len(self.text) + len(self.html) + sum(map(len, self.pictures.values()))


def add(db: Connection, subscription_id: int, item_id: int, share: Share, now: float) -> None:
    words = {name: getattr(share, name) for name in ("feed_title", "subject", "text", "html")}
    db.execute(
        digest_shares.insert(), {"item_id": item_id, "subscription_id": subscription_id, "added_at": now, **words}
    )
    if share.pictures:
        rows = [{"item_id": item_id, "url": url, "content": data} for url, data in share.pictures.items()]
        db.execute(digest_pictures.insert(), rows)
    items.set_file(db, [item_id], items.IN_A_DIGEST)


def waiting_since(db: Connection, account_id: int) -> dict[int, float]:
    """Returns, by subscription, when its oldest item began to wait for a digest."""
    oldest = select(_shares.subscription_id, func.min(_shares.added_at)).group_by(_shares.subscription_id)
    rows = db.execute(oldest.join(subscriptions).where(subscriptions.c.account_id == account_id))
    return {row[0]: row[1] for row in rows}


def accounts_waiting(db: Connection) -> set[int]:
    waiting = select(subscriptions.c.account_id).where(subscriptions.c.id.in_(select(_shares.subscription_id)))
    return set(db.scalars(waiting.distinct()))


def oldest(db: Connection, subscription_ids: Sequence[int], count: int, characters: int) -> dict[int, Share]:
    """Returns the oldest waiting shares by item id, up to either limit, and without their pictures."""
    wanted = select(_shares.item_id, _shares.feed_title, _shares.subject, _shares.text, _shares.html)
    found = {}
    ordered = wanted.where(_shares.subscription_id.in_(subscription_ids)).order_by(_shares.item_id)
    with db.execute(ordered.limit(count)) as rows:
        for item_id, *words in rows:
            found[item_id] = Share(*words)
            if (characters := characters - sum(map(len, words))) < 0:
                break
    return found


def picture(db: Connection, item_ids: Sequence[int], url: str) -> bytes | None:
    held = select(_pictures.content).where(_pictures.item_id.in_(item_ids), _pictures.url == url)
    content: bytes | None = db.scalar(held.limit(1))
    return content


def remove(db: Connection, item_ids: Sequence[int]) -> None:
    db.execute(digest_shares.delete().where(_shares.item_id.in_(item_ids)))
    db.execute(digest_pictures.delete().where(_pictures.item_id.in_(item_ids)))

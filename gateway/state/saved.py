"""The pages that have been saved, by keys made of their addresses. These outlive the mail, so none is saved twice."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from gateway.state.tables import saved


def title_of(db: Connection, account_id: int, keys: Collection[str]) -> str | None:
    titles = db.scalars(select(saved.c.title).where(saved.c.account_id == account_id, saved.c.key.in_(keys))).all()
    return next(map(str, titles), None)


def add(db: Connection, account_id: int, keys: Collection[str], title: str) -> None:
    db.execute(saved.insert(), [{"account_id": account_id, "key": key, "title": title} for key in keys])

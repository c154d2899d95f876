"""Preferences that were set by a command, for all feeds or for a category."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, select

from gateway.state.tables import choices

_OF_ACCOUNT = select(choices.c.scope, choices.c.options).where(choices.c.account_id == bindparam("account"))


def of_account(db: Connection, account_id: int) -> dict[str, dict[str, Any]]:
    return {row.scope: row.options for row in db.execute(_OF_ACCOUNT, {"account": account_id})}


def put(db: Connection, account_id: int, scope: str, options: Mapping[str, Any]) -> None:
    db.execute(choices.delete().where(choices.c.account_id == account_id, choices.c.scope == scope))
    if options:
        db.execute(choices.insert().values(account_id=account_id, scope=scope, options=dict(options)))

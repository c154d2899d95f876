"""The rule files that belong to an account."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, select

from gateway.state.database import chunks
from gateway.state.tables import rules

FOR_LINKS = rules.c.name.like("%.xml")


def of_accounts(db: Connection, account_ids: Iterable[int]) -> dict[int, dict[str, str]]:
    """Returns the texts by name, for each of these accounts that has any."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for chunk in chunks(account_ids):
        for row in db.execute(select(rules).where(rules.c.account_id.in_(chunk)).order_by(rules.c.name)):
            found[row.account_id][row.name] = row.text
    return found


def put(db: Connection, account_id: int, name: str, text: str) -> None:
    """Stores a file. An empty text removes it."""
    db.execute(rules.delete().where(rules.c.account_id == account_id, rules.c.name == name))
    if text:
        db.execute(rules.insert().values(account_id=account_id, name=name, text=text))

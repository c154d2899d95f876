"""What must always be true of the database."""

from sqlalchemy import Connection, exists, func, select

from gateway.state.tables import addresses, items, outbox, outbox_contents, sightings, subscriptions

_repeated = select(items.c.message_id).group_by(items.c.account_id, items.c.message_id).having(func.count() > 1)
_FAULTS = {
    "items were neither delivered nor are waiting": select(items.c.id).where(
        items.c.folder.is_not(None),
        items.c.file.is_(None),
        items.c.id.not_in(select(outbox.c.item_id).where(outbox.c.item_id.is_not(None))),
    ),
    "items have no keys, and would be delivered again": select(items.c.id).where(
        ~exists().where(sightings.c.item_id == items.c.id)
    ),
    "Message-IDs belong to more than one item": _repeated,
    "waiting messages have no content": select(outbox.c.id).where(
        ~exists().where(outbox_contents.c.outbox_id == outbox.c.id)
    ),
    "subscriptions have no address": select(subscriptions.c.id).where(
        ~subscriptions.c.ended, ~exists().where(addresses.c.subscription_id == subscriptions.c.id)
    ),
}


def problems(db: Connection) -> list[str]:
    found = [line for line in db.exec_driver_sql("PRAGMA integrity_check").scalars() if line != "ok"]
    if orphans := len(db.exec_driver_sql("PRAGMA foreign_key_check").all()):
        found.append(f"{orphans} rows refer to rows that are missing")
    for fault, rows in _FAULTS.items():
        if count := db.scalar(select(func.count()).select_from(rows.subquery())):
            found.append(f"{count} {fault}")
    return found

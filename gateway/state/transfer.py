"""Copies all rows from one database to another, of either kind."""

from sqlalchemy import Connection, Table, func, select

from gateway.state import tables

_ROWS_AT_ONCE = 2000
_BYTES_AT_ONCE = 8 * 2**20
_LEFT_BEHIND = (tables.schema_version, tables.turns, tables.logins)


def is_unused(db: Connection) -> bool:
    """Returns whether the database has no subscriptions, and at most the account that any command makes."""
    return _count(db, tables.accounts) <= 1 and not _count(db, tables.subscriptions)


def copy(source: Connection, target: Connection) -> int:
    """Copies the rows, replacing what the target holds, and returns their number."""
    copied = [table for table in tables.metadata.sorted_tables if table not in _LEFT_BEHIND]
    for table in reversed(copied):
        target.execute(table.delete())
    for table in copied:
        _copy_rows(source, target, table)
        if target.dialect.name == "postgresql" and "id" in table.c:
            counter = func.pg_get_serial_sequence(table.name, "id")
            target.execute(select(func.setval(counter, func.coalesce(func.max(table.c.id), 1))))
    target.execute(tables.sources.update().values(lease_holder=None, lease_until=None))
    return sum(_count(target, table) for table in copied)


def _copy_rows(source: Connection, target: Connection, table: Table) -> None:
    has_large_rows = any(name in table.c for name in ("content", "deflated_body", "html"))
    rows = select(table).execution_options(yield_per=1 if has_large_rows else _ROWS_AT_ONCE)
    batch: list[dict[str, object]] = []
    size = 0
    for row in source.execute(rows).mappings():
        batch.append(dict(row))
        size += sum(len(value) for value in row.values() if isinstance(value, bytes | str))
        if len(batch) >= _ROWS_AT_ONCE or size > _BYTES_AT_ONCE:
            target.execute(table.insert(), batch)
            batch, size = [], 0
    if batch:
        target.execute(table.insert(), batch)


def _count(db: Connection, table: Table) -> int:
    return db.execute(select(func.count()).select_from(table)).scalar_one()

"""Writes many rows of plain values. SQLAlchemy's own work on each row costs more than the database's."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Table

from gateway.state.database import chunks


def insert(
    db: Connection,
    table: Table,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    returning: Sequence[str] = (),
) -> list[Any]:
    """Inserts the rows, and returns the `returning` columns of each, in any order."""
    head = f"INSERT INTO {table.name} ({_names(columns)}) VALUES "
    tail = f" RETURNING {_names(returning)}" if returning else ""
    row, found = f"({', '.join([_marker(db)] * len(columns))})", list[Any]()
    for chunk in chunks(rows):
        result = db.exec_driver_sql(head + ", ".join([row] * len(chunk)) + tail, tuple(chain.from_iterable(chunk)))
        found += result.all() if returning else ()
    return found


def update(db: Connection, table: Table, columns: Sequence[str], rows: Sequence[tuple[object, ...]]) -> None:
    """Sets the columns. Each row has their values, and then the id."""
    if rows:
        assignments = ", ".join(f'"{each}" = {_marker(db)}' for each in columns)
        db.exec_driver_sql(f"UPDATE {table.name} SET {assignments} WHERE id = {_marker(db)}", rows)


def _names(columns: Sequence[str]) -> str:
    return ", ".join(f'"{each}"' for each in columns)


def _marker(db: Connection) -> str:
    return "?" if db.dialect.paramstyle == "qmark" else "%s"

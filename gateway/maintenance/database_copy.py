"""Copies a home's SQLite database into PostgreSQL."""

import time
from contextlib import closing

from pydantic import SecretStr

from gateway.common.errors import UserError
from gateway.common.model import OPERATOR
from gateway.config import settings
from gateway.config.home import Home
from gateway.state import accounts, outbox, transfer
from gateway.state.database import Database, is_postgresql
from mailstore import durable


def copy_to_postgresql(home: Home, url: str) -> tuple[int, str]:
    """Copies the database to `url`, or else to database.url. Returns how many rows it copied, and where."""
    chosen = settings.load(home.config).database
    in_settings = chosen.url.get_secret_value()
    if not is_postgresql(url or in_settings):
        raise UserError("Give an address like postgresql://user@host/name, or put it in database.url.")
    if is_postgresql(in_settings) or not in_settings:
        origin = chosen.model_copy(update={"url": SecretStr("")})
        if not home.database.exists():
            raise UserError(f"There is no {home.database} to copy.")
    else:
        origin = chosen
    goal = chosen.model_copy(update={"url": SecretStr(url or in_settings)})
    with closing(Database.open(home, origin)) as source, closing(Database.open(home, goal)) as target:
        for database in (source, target):
            _require_idle(database)
        with source.write() as old, target.write() as new:  # nothing changes meanwhile, and it is all or nothing
            if not transfer.is_unused(new):
                raise UserError(f"The database {target.backend.label} is in use already. Name an empty one.")
            rows = transfer.copy(old, new)
            # If the old database is used again before the switch, what it delivers is found in the folders.
            outbox.mark_restored(new)
            if operator := accounts.get(new, OPERATOR):
                durable.replace_file(home.key, operator.message_key)
        durable.replace_file(home.database_kind, b"postgresql\n")
        return rows, target.backend.label


def _require_idle(database: Database) -> None:
    for _ in range(10):  # a session may outlast its process by a moment
        if not database.backend.has_other_users():
            return
        time.sleep(0.1)
    raise UserError(f"feedpost is running on the database {database.backend.label}. Stop it first.")

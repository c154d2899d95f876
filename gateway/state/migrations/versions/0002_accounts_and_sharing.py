"""Adds accounts' overrides and job locks, and moves what was the owner's own from the source to the subscription."""

import time

import sqlalchemy as sa
from alembic import op

from gateway.common import urls

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Upgrades the first schema, which existed on SQLite alone."""
    for table, columns in {
        "accounts": ["terms JSON NOT NULL DEFAULT '{}'"],
        "sources": ["address TEXT NOT NULL DEFAULT ''", "confined BOOLEAN NOT NULL DEFAULT '0'"],
        "subscriptions": [
            *(
                f"{name} TEXT NOT NULL DEFAULT ''"
                for name in ("given_url", "listed_title", "listed_site", "rule_error")
            ),
            "behind INTEGER NOT NULL DEFAULT '0'",
        ],
        "linked_feeds": ["readers JSON NOT NULL DEFAULT '[]'"],
        "responses": ["content_type TEXT"],
        "outbox": ["added_at DOUBLE NOT NULL DEFAULT '0'"],
    }.items():
        for column in columns:
            op.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    op.create_table(
        "turns",
        sa.Column("account_id", sa.Integer, sa.ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text),
        sa.Column("rests_until", sa.Double, nullable=False, server_default="0"),
    )
    _move_data()
    op.drop_column("sources", "given_url")
    op.drop_column("sources", "rule_error")
    op.drop_index("ix_sources_lease_until_host")
    op.drop_index("ix_items_story")
    op.create_index(
        "ix_sources_leased", "sources", ["host", "lease_until"], sqlite_where=sa.text("lease_until IS NOT NULL")
    )
    for table, *names in (
        ("sources", "host", "due_at"),
        ("sources", "attempted_at"),
        ("sources", "address"),
        ("subscriptions", "account_id"),
        ("items", "story", "account_id"),
        ("outbox", "account_id", "id"),
        ("outbox", "item_id"),
        ("requests", "account_id"),
        ("journal", "account_id"),
        ("journal", "noted_at"),
    ):
        op.create_index(f"ix_{table}_{'_'.join(names)}", table, names)


def _move_data() -> None:
    db = op.get_bind()
    op.execute(
        "UPDATE subscriptions SET (given_url, listed_title, listed_site, rule_error) = "
        "(SELECT given_url, title, site, rule_error FROM sources WHERE sources.id = source_id)"
    )
    op.execute("UPDATE sources SET site = '', title = CASE WHEN downloaded_at IS NULL THEN '' ELSE title END")
    # One that has not worked since its address or login changed may still hold what it had before.
    op.execute(
        "UPDATE sources SET confined = coalesce(private, 0) OR user != '' OR password != '' OR headers != '{}' "
        "OR (body_hash IS NULL AND downloaded_at IS NOT NULL)"
    )
    op.execute("INSERT OR IGNORE INTO destinations (account_id) SELECT id FROM accounts")
    db.exec_driver_sql("UPDATE outbox SET added_at = ?", (time.time(),))
    for source_id, url in db.exec_driver_sql("SELECT id, url FROM sources").all():
        db.exec_driver_sql("UPDATE sources SET address = ? WHERE id = ?", (urls.canonical(url), source_id))

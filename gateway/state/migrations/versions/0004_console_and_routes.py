"""Adds each account's rules, the console's logins, what the remote routes remember, and an index of items by date."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_INTEGER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "rules",
        _account(primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("text", sa.Text, nullable=False, server_default=""),
    )
    op.create_table(
        "logins",
        sa.Column("key", sa.Text, primary_key=True),
        _account(primary_key=False),
        sa.Column("password_hash", sa.Text, nullable=False, server_default=""),
        sa.Column("is_link", sa.Boolean, nullable=False, server_default="0"),
        sa.Column("expires_at", sa.Double, nullable=False, server_default="0"),
    )
    op.create_table("unobeyed", _account(primary_key=True), sa.Column("key", sa.Text, primary_key=True))
    op.add_column("destinations", sa.Column("doubt_before", sa.Double))
    op.add_column("destinations", sa.Column("marks", sa.JSON))
    op.add_column("destinations", sa.Column("pace", sa.JSON))
    op.execute(sa.text("UPDATE destinations SET doubt_before = :now").bindparams(now=time.time()))
    op.drop_index("ix_items_subscription_id")
    op.create_index("ix_items_subscription_id_date", "items", ["subscription_id", "date"])


def _account(*, primary_key: bool) -> sa.Column[int]:
    owner = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    return sa.Column("account_id", _INTEGER, owner, primary_key=primary_key, nullable=False)

"""Adds each account's rules, the console's logins, and an index of a feed's items by date."""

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
    op.drop_index("ix_items_subscription_id")
    op.create_index("ix_items_subscription_id_date", "items", ["subscription_id", "date"])


def _account(*, primary_key: bool) -> sa.Column[int]:
    owner = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    return sa.Column("account_id", _INTEGER, owner, primary_key=primary_key, nullable=False)

"""Adds a feed's guids, moves and own folder, an item's revisions, a change's outcome, proposals, and saved pages."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_INTEGER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("sources", sa.Column("move", sa.JSON))
    op.add_column("subscriptions", sa.Column("guids", _INTEGER, nullable=False, server_default="0"))
    op.add_column("subscriptions", sa.Column("past_offered_at", sa.Double))
    op.add_column("subscriptions", sa.Column("alias_of", _INTEGER))
    op.add_column("subscriptions", sa.Column("own_folder", sa.Text, nullable=False, server_default=""))
    op.add_column("topics", sa.Column("is_list", sa.Boolean, nullable=False, server_default="0"))
    op.create_table(
        "proposals",
        sa.Column("account_id", _INTEGER, sa.ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("message_id", sa.Text, primary_key=True),
        sa.Column("commands", sa.JSON, nullable=False),
        sa.Column("noted_at", sa.Double, nullable=False, server_default="0"),
    )
    op.create_table(
        "saved",
        sa.Column("account_id", _INTEGER, sa.ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("title", sa.Text, nullable=False, server_default=""),
    )
    op.add_column("items", sa.Column("filed_at", sa.Double))
    op.add_column("items", sa.Column("revisions", sa.JSON))
    op.add_column("items", sa.Column("withheld", sa.Text, nullable=False, server_default=""))
    for name in ("details", "opening", "extras"):
        op.add_column("sightings", sa.Column(name, sa.BigInteger))
    op.add_column("journal", sa.Column("after", sa.JSON))
    op.drop_column("items", "edits")
    op.drop_column("sightings", "text_version")
    # An item known under several guids shows them to be unstable, unless it may have been recurring news.
    for level, evidence in enumerate(("count(DISTINCT date) <= 1", "count(DISTINCT site) > 1"), 1):
        several = "SELECT min(subscription_id) FROM sightings GROUP BY item_id HAVING count(DISTINCT guid) > 1"
        op.execute(f"UPDATE subscriptions SET guids = {level} WHERE id IN ({several} AND {evidence})")
    op.create_index("ix_subscriptions_alias_of", "subscriptions", ["alias_of"])

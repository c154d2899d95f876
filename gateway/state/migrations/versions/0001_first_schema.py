"""The first schema. A new database is made from `tables.py`, so there is nothing to do."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    pass

"""Several servers, secrets in Vault, and more kinds of resources that are managed outside Nova."""

import sqlalchemy as sa
from alembic import op

from airflow_nova.control.store.column_types import TEXT

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "servers",
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("joined_at", sa.DateTime(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "statement_parts",
        sa.Column("statement_id", TEXT, primary_key=True),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "vault_entries",
        sa.Column("sealed", sa.LargeBinary(), primary_key=True),
        sa.Column("was_used", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    for table in ("principals", "connections", "warehouses"):
        op.add_column(table, sa.Column("origin", TEXT))
    op.create_table(
        "outside_problems",
        sa.Column("origin", TEXT, primary_key=True),
        sa.Column("message", TEXT, nullable=False),
    )

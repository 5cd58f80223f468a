"""Policies, and the sources of the attributes that they name."""

import sqlalchemy as sa
from alembic import op

from airflow_nova.control.store.column_types import INTEGER, JSON, TEXT

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "policies",
        sa.Column("scope", TEXT, primary_key=True),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("owner_group", TEXT, nullable=False),
        sa.Column("definition", JSON, nullable=False),
        sa.Column("author_is_bound", sa.Boolean(), nullable=False),
        sa.Column("is_retired", sa.Boolean(), nullable=False),
        sa.Column("mapped", JSON, nullable=False),
        sa.Column("updated_by", TEXT, nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "earlier_edges",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("input_namespace", TEXT, nullable=False),
        sa.Column("input_name", TEXT, nullable=False),
        sa.Column("output_namespace", TEXT, nullable=False),
        sa.Column("output_name", TEXT, nullable=False),
        sa.Column("columns", JSON, nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
    )
    op.execute(
        "INSERT INTO earlier_edges SELECT id, input_namespace, input_name, output_namespace, output_name, "
        "columns, complete FROM lineage_edges"
    )
    op.create_table(
        "membership_attributes",
        sa.Column("sub", TEXT, primary_key=True),
        sa.Column("owner_group", TEXT, primary_key=True),
        sa.Column("attributes", JSON, nullable=False),
    )
    op.create_table(
        "attribute_providers",
        sa.Column("owner_group", TEXT, primary_key=True),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("cache_seconds", INTEGER, nullable=False),
        sa.Column("header_names", JSON, nullable=False),
        sa.Column("sealed_headers", sa.LargeBinary(), nullable=False),
    )

"""Policies, and the sources of the attributes that they name."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "policies",
        sa.Column("scope", sa.String(), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("owner_group", sa.String(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("author_is_bound", sa.Boolean(), nullable=False),
        sa.Column("is_retired", sa.Boolean(), nullable=False),
        sa.Column("mapped", sa.JSON(), nullable=False),
        sa.Column("updated_by", sa.String(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "earlier_edges",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("input_namespace", sa.String(), nullable=False),
        sa.Column("input_name", sa.String(), nullable=False),
        sa.Column("output_namespace", sa.String(), nullable=False),
        sa.Column("output_name", sa.String(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
    )
    op.execute(
        "INSERT INTO earlier_edges SELECT id, input_namespace, input_name, output_namespace, output_name, "
        "columns, complete FROM lineage_edges"
    )
    op.create_table(
        "membership_attributes",
        sa.Column("sub", sa.String(), primary_key=True),
        sa.Column("owner_group", sa.String(), primary_key=True),
        sa.Column("attributes", sa.JSON(), nullable=False),
    )
    op.create_table(
        "attribute_providers",
        sa.Column("owner_group", sa.String(), primary_key=True),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("cache_seconds", sa.Integer(), nullable=False),
        sa.Column("header_names", sa.JSON(), nullable=False),
        sa.Column("sealed_headers", sa.LargeBinary(), nullable=False),
    )

"""The query log, held statements, saved queries and warehouses."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "queries",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("engine_id", sa.String()),
        sa.Column("server", sa.String()),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("sub", sa.String(), nullable=False),
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("user_name", sa.String(), nullable=False),
        sa.Column("warehouse", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("query_type", sa.String()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("error_code", sa.String()),
        sa.Column("error", sa.String()),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("tables_read", sa.JSON(), nullable=False),
        sa.Column("tables_written", sa.JSON(), nullable=False),
        sa.Column("sql", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_queries")),
    )
    op.create_index(op.f("ix_queries_id"), "queries", ["id"], unique=True)
    op.create_index(op.f("ix_queries_sub"), "queries", ["sub", "number"])
    for column in ("engine_id", "server", "created_at"):
        op.create_index(op.f(f"ix_queries_{column}"), "queries", [column])
    op.create_table(
        "statements",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("sub", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("truncated", sa.Boolean(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("touched_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_statements")),
    )
    op.create_index(op.f("ix_statements_sub"), "statements", ["sub"])
    op.create_table(
        "saved_queries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sub", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("sql", sa.String(), nullable=False),
        sa.Column("warehouse", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_saved_queries")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_saved_queries_sub"), "saved_queries", ["sub"])
    op.create_table(
        "warehouses",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_warehouses")),
    )

"""The lineage graph, and the runs that made it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "lineage_runs",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("job", sa.String(), nullable=False),
        sa.Column("owner_group", sa.String()),
        sa.Column("origin_id", sa.String(), nullable=False),
        sa.Column("event_type", sa.String(), nullable=False),
        sa.Column("event_time", sa.DateTime(), nullable=False),
        sa.Column("failed_posts", sa.Integer()),
        sa.Column("steps", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_lineage_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_lineage_runs_id"), "lineage_runs", ["id"], unique=True)
    for column in ("event_time", "failed_posts"):
        op.create_index(op.f(f"ix_lineage_runs_{column}"), "lineage_runs", [column])
    op.create_table(
        "lineage_edges",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("input_namespace", sa.String(), nullable=False),
        sa.Column("input_name", sa.String(), nullable=False),
        sa.Column("output_namespace", sa.String(), nullable=False),
        sa.Column("output_name", sa.String(), nullable=False),
        sa.Column("job", sa.String(), nullable=False),
        sa.Column("owner_group", sa.String()),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("event_time", sa.DateTime(), nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lineage_edges")),
    )
    op.create_index(
        op.f("ix_lineage_edges_output_namespace"),
        "lineage_edges",
        ["output_namespace", "output_name", "input_namespace", "input_name", "job"],
        unique=True,
    )
    op.create_index(
        op.f("ix_lineage_edges_input_namespace"), "lineage_edges", ["input_namespace", "input_name"]
    )
    op.create_index(op.f("ix_lineage_edges_run_id"), "lineage_edges", ["run_id"])

"""Route runs, notifiers, and one outbox for all events."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _follow_runs()
    _add_route_runs()
    _add_notifiers()
    _add_outbox()


def _follow_runs() -> None:
    # The first sweep fills these in from Airflow.
    for column in (
        sa.Column("status", sa.String(), nullable=False, server_default="requested"),
        sa.Column("is_open", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("stamp", sa.String()),
        sa.Column("is_scheduled", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("due_at", sa.DateTime()),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("told_late", sa.JSON(), nullable=False, server_default="[]"),
    ):
        op.add_column("runs", column)
    op.create_index("ix_runs_is_open", "runs", ["is_open"])
    op.create_index("ix_runs_fires", "runs", ["pipeline_id", "is_scheduled", "due_at"])
    op.add_column("attempts", sa.Column("progress", sa.JSON()))
    op.add_column("attempts", sa.Column("lineage", sa.JSON()))
    op.create_table(
        "run_sweep",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("until", sa.DateTime(), nullable=False),
    )


def _add_route_runs() -> None:
    op.create_table(
        "route_runs",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("pipeline_id", sa.String(), sa.ForeignKey("pipelines.id"), nullable=False),
        sa.Column("run", sa.Integer(), sa.ForeignKey("runs.id"), index=True),
        sa.Column("task", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.String(), nullable=False, index=True),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("attempt_id", sa.String()),
        sa.Column("signal", sa.String()),
        sa.Column("signalled_at", sa.DateTime()),
        sa.Column("was_resumed", sa.Boolean(), nullable=False),
        sa.Column("records", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("cpu_seconds", sa.Double(), nullable=False),
        sa.Column("memory_peak_bytes", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("scheduled_at", sa.DateTime()),
        sa.Column("requested_at", sa.DateTime()),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("listed_at", sa.DateTime(), nullable=False),
    )
    op.create_index("ix_route_runs_pipeline_id", "route_runs", ["pipeline_id", "listed_at", "id"])
    op.create_index("ix_route_runs_listed_at", "route_runs", ["listed_at", "id"])
    op.create_index("ix_route_runs_status", "route_runs", ["status", "pipeline_id"])


def _add_notifiers() -> None:
    op.create_table(
        "notifiers",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("pipeline_id", sa.String(), sa.ForeignKey("pipelines.id"), nullable=False, index=True),
        sa.Column("is_declared", sa.Boolean(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("is_enabled", sa.Boolean(), nullable=False),
        sa.Column("events", sa.JSON(), nullable=False),
        sa.Column("tables", sa.JSON(), nullable=False),
        sa.Column("url", sa.String()),
        sa.Column("secret", sa.LargeBinary()),
        sa.Column("secret_reference", sa.String()),
        sa.Column("connection", sa.String()),
        sa.Column("late_after_seconds", sa.Integer()),
        sa.Column("watched_since", sa.DateTime(), nullable=False),
        sa.Column("late_at", sa.DateTime(), index=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.String(), nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("changed_by", sa.String(), nullable=False),
        sa.Column("deleted_at", sa.DateTime()),
    )


def _add_outbox() -> None:
    op.create_table(
        "deliveries",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("receiver", sa.String(), nullable=False),
        sa.Column("event", sa.JSON()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False, index=True),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_deliveries_receiver", "deliveries", ["receiver", "attempts", "number"])
    op.execute(
        "INSERT INTO deliveries (id, channel, receiver, attempts, due_at) "
        "SELECT id, 'lineage', 'openlineage_url', failed_posts, event_time FROM lineage_runs "
        "WHERE failed_posts IS NOT NULL ORDER BY number"
    )
    op.drop_index("ix_lineage_runs_failed_posts", "lineage_runs")
    op.drop_column("lineage_runs", "failed_posts")

"""Route runs, notifiers, and one outbox for all events."""

import sqlalchemy as sa
from alembic import op

from airflow_nova.control.store.column_types import INTEGER, JSON, TEXT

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
        sa.Column("status", TEXT, nullable=False, server_default="requested"),
        sa.Column("is_open", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("stamp", TEXT),
        sa.Column("is_scheduled", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("due_at", sa.DateTime()),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("told_late", JSON, nullable=False, server_default="[]"),
    ):
        op.add_column("runs", column)
    op.create_index("ix_runs_is_open", "runs", ["is_open"])
    op.create_index("ix_runs_fires", "runs", ["pipeline_id", "is_scheduled", "due_at"])
    op.add_column("attempts", sa.Column("progress", JSON))
    op.add_column("attempts", sa.Column("lineage", JSON))
    op.create_table(
        "run_sweep",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("until", sa.DateTime(), nullable=False),
    )


def _add_route_runs() -> None:
    op.create_table(
        "route_runs",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("pipeline_id", TEXT, sa.ForeignKey("pipelines.id"), nullable=False),
        sa.Column("run", INTEGER, sa.ForeignKey("runs.id"), index=True),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("version_id", TEXT, nullable=False, index=True),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("attempt_id", TEXT),
        sa.Column("signal", TEXT),
        sa.Column("signalled_at", sa.DateTime()),
        sa.Column("was_resumed", sa.Boolean(), nullable=False),
        sa.Column("records", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("error", TEXT),
        sa.Column("cpu_seconds", sa.Double(), nullable=False),
        sa.Column("memory_peak_bytes", sa.BigInteger(), nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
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
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("pipeline_id", TEXT, sa.ForeignKey("pipelines.id"), nullable=False, index=True),
        sa.Column("is_declared", sa.Boolean(), nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("is_enabled", sa.Boolean(), nullable=False),
        sa.Column("events", JSON, nullable=False),
        sa.Column("tables", JSON, nullable=False),
        sa.Column("url", TEXT),
        sa.Column("secret", sa.LargeBinary()),
        sa.Column("secret_reference", TEXT),
        sa.Column("connection", TEXT),
        sa.Column("late_after_seconds", INTEGER),
        sa.Column("watched_since", sa.DateTime(), nullable=False),
        sa.Column("late_at", sa.DateTime(), index=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("changed_by", TEXT, nullable=False),
        sa.Column("deleted_at", sa.DateTime()),
    )


def _add_outbox() -> None:
    op.create_table(
        "deliveries",
        sa.Column("number", INTEGER, primary_key=True),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("channel", TEXT, nullable=False),
        sa.Column("receiver", TEXT, nullable=False),
        sa.Column("event", JSON),
        sa.Column("attempts", INTEGER, nullable=False),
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

"""The first tables."""

import sqlalchemy as sa
from alembic import op

from airflow_nova.control.store.column_types import INTEGER, JSON, TEXT

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", TEXT, nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("detail", JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
    )
    op.create_index(op.f("ix_audit_action"), "audit", ["action"], unique=False)
    op.create_index(op.f("ix_audit_actor"), "audit", ["actor"], unique=False)
    op.create_index(op.f("ix_audit_subject"), "audit", ["subject"], unique=False)
    op.create_table(
        "connections",
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("config", JSON, nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("secret_keys", JSON, server_default="[]", nullable=False),
        sa.Column("usable_by", JSON, server_default="[]", nullable=False),
        sa.Column("version", INTEGER, server_default="1", nullable=False),
        sa.Column("last_rotated", sa.DateTime(), nullable=True),
        sa.Column("break_glass", JSON, nullable=True),
        sa.Column("guarded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "owner", "name", name=op.f("pk_connections")),
    )
    op.create_table(
        "deploys",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("owner_group", TEXT, nullable=False),
        sa.Column("bundle", TEXT, nullable=False),
        sa.Column("target", TEXT, nullable=False),
        sa.Column("developer", TEXT, nullable=False),
        sa.Column("request", JSON, nullable=False),
        sa.Column("rolled_back", sa.Boolean(), nullable=False),
        sa.Column("deployed_by", TEXT, nullable=False),
        sa.Column("deployed_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deploys")),
    )
    op.create_index(op.f("ix_deploys_bundle"), "deploys", ["bundle", "target"], unique=False)
    op.create_table(
        "lineage_edges",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("input_namespace", TEXT, nullable=False),
        sa.Column("input_name", TEXT, nullable=False),
        sa.Column("output_namespace", TEXT, nullable=False),
        sa.Column("output_name", TEXT, nullable=False),
        sa.Column("job", TEXT, nullable=False),
        sa.Column("owner_group", TEXT, nullable=True),
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("event_time", sa.DateTime(), nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("columns", JSON, nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lineage_edges")),
    )
    op.create_index(
        op.f("ix_lineage_edges_input_namespace"),
        "lineage_edges",
        ["input_namespace", "input_name"],
        unique=False,
    )
    op.create_index(
        op.f("ix_lineage_edges_output_namespace"),
        "lineage_edges",
        ["output_namespace", "output_name", "input_namespace", "input_name", "job"],
        unique=True,
    )
    op.create_index(op.f("ix_lineage_edges_run_id"), "lineage_edges", ["run_id"], unique=False)
    op.create_table(
        "lineage_runs",
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("job", TEXT, nullable=False),
        sa.Column("owner_group", TEXT, nullable=True),
        sa.Column("origin_id", TEXT, nullable=False),
        sa.Column("event_type", TEXT, nullable=False),
        sa.Column("event_time", sa.DateTime(), nullable=False),
        sa.Column("failed_posts", INTEGER, nullable=True),
        sa.Column("steps", JSON, nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_lineage_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_lineage_runs_event_time"), "lineage_runs", ["event_time"], unique=False)
    op.create_index(op.f("ix_lineage_runs_failed_posts"), "lineage_runs", ["failed_posts"], unique=False)
    op.create_index(op.f("ix_lineage_runs_id"), "lineage_runs", ["id"], unique=True)
    op.create_table(
        "pipelines",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("owner_group", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=False),
        sa.Column("schedule", JSON, nullable=True),
        sa.Column("schedule_since", sa.DateTime(), nullable=False),
        sa.Column("options", JSON, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("manifest", TEXT, nullable=False),
        sa.Column("loaded_manifest", TEXT, nullable=True),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("task_kinds", JSON, nullable=False),
        sa.Column("writes", JSON, nullable=False),
        sa.Column("watched_file", TEXT, nullable=True),
        sa.Column("deployment", JSON, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("deleted_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pipelines")),
    )
    op.create_index(
        "ix_pipelines_live_name",
        "pipelines",
        ["name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "principals",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("owner_group", TEXT, nullable=False),
        sa.Column("purpose", TEXT, nullable=False),
        sa.Column("ready", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_principals")),
    )
    op.create_table(
        "queries",
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("engine_id", TEXT, nullable=True),
        sa.Column("server", TEXT, nullable=True),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("sub", TEXT, nullable=False),
        sa.Column("user", TEXT, nullable=False),
        sa.Column("user_name", TEXT, nullable=False),
        sa.Column("warehouse", TEXT, nullable=False),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("query_type", TEXT, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("error_code", TEXT, nullable=True),
        sa.Column("error", TEXT, nullable=True),
        sa.Column("figures", JSON, nullable=False),
        sa.Column("tables_read", JSON, nullable=False),
        sa.Column("tables_written", JSON, nullable=False),
        sa.Column("sql", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_queries")),
    )
    op.create_index(op.f("ix_queries_created_at"), "queries", ["created_at"], unique=False)
    op.create_index(op.f("ix_queries_engine_id"), "queries", ["engine_id"], unique=False)
    op.create_index(op.f("ix_queries_id"), "queries", ["id"], unique=True)
    op.create_index(op.f("ix_queries_server"), "queries", ["server"], unique=False)
    op.create_index(op.f("ix_queries_sub"), "queries", ["sub", "number"], unique=False)
    op.create_table(
        "rate_slots",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("sub", TEXT, nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rate_slots")),
    )
    op.create_index(op.f("ix_rate_slots_sub"), "rate_slots", ["sub", "action"], unique=False)
    op.create_table(
        "saved_queries",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("sub", TEXT, nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("sql", TEXT, nullable=False),
        sa.Column("warehouse", TEXT, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_saved_queries")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_saved_queries_sub"), "saved_queries", ["sub"], unique=False)
    op.create_table(
        "statements",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("sub", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("columns", JSON, nullable=False),
        sa.Column("row_count", INTEGER, nullable=False),
        sa.Column("truncated", sa.Boolean(), nullable=False),
        sa.Column("error", TEXT, nullable=True),
        sa.Column("touched_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_statements")),
    )
    op.create_index(op.f("ix_statements_sub"), "statements", ["sub"], unique=False)
    op.create_table(
        "warehouses",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("definition", JSON, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_warehouses")),
    )
    op.create_table(
        "runs",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("pipeline_id", TEXT, nullable=False),
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["pipeline_id"], ["pipelines.id"], name=op.f("fk_runs_pipeline_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_pipeline_id"), "runs", ["pipeline_id", "run_id"], unique=True)
    op.create_table(
        "versions",
        sa.Column("pipeline_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("definition", JSON, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["pipeline_id"], ["pipelines.id"], name=op.f("fk_versions_pipeline_id")),
        sa.PrimaryKeyConstraint("pipeline_id", "number", name=op.f("pk_versions")),
    )
    op.create_table(
        "attempts",
        sa.Column("run", INTEGER, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("result", JSON, nullable=True),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name=op.f("fk_attempts_run")),
        sa.PrimaryKeyConstraint("run", "task", "number", name=op.f("pk_attempts")),
    )
    _protect_audit()


def _protect_audit() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the audit log is append-only'; "
            "END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
            "EXECUTE FUNCTION refuse_change()"
        )
        return
    for action in ("UPDATE", "DELETE"):
        op.execute(
            f"CREATE TRIGGER audit_no_{action.lower()} BEFORE {action} ON audit "
            "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
        )

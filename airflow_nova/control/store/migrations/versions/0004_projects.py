"""Projects."""

import sqlalchemy as sa
from alembic import op

from airflow_nova.control.store.column_types import INTEGER, JSON, TEXT

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("owner_group", TEXT, nullable=False),
        sa.Column("deployment", JSON),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("deleted_at", sa.DateTime()),
    )
    op.create_index(
        "ix_projects_live_name",
        "projects",
        ["name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "project_commits",
        sa.Column("number", INTEGER, primary_key=True),
        sa.Column("id", TEXT, nullable=False, unique=True, index=True),
        sa.Column("project_id", TEXT, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("parent", TEXT),
        sa.Column("merged", TEXT),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("message", TEXT, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("distance", INTEGER, nullable=False),
        sa.Column("entries", JSON, nullable=False),
    )
    op.create_table(
        "project_branches",
        sa.Column("project_id", TEXT, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("head", TEXT, nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
    )
    op.create_table(
        "project_runs",
        sa.Column("number", INTEGER, primary_key=True),
        sa.Column("id", TEXT, nullable=False, unique=True, index=True),
        sa.Column("project_id", TEXT, sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("branch", TEXT, nullable=False),
        sa.Column("commit", TEXT, nullable=False),
        sa.Column("sandbox", TEXT),
        sa.Column("pipeline_id", TEXT, sa.ForeignKey("pipelines.id"), nullable=False),
        sa.Column("run_id", TEXT),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("started_by", TEXT),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_index(
        "ix_project_runs_pipeline_id", "project_runs", ["pipeline_id", "run_id", "task"], unique=True
    )

"""Projects."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("owner_group", sa.String(), nullable=False),
        sa.Column("deployment", sa.JSON()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.String(), nullable=False),
        sa.Column("deleted_at", sa.DateTime()),
    )
    op.create_index(
        "ix_projects_live_name", "projects", ["name"], unique=True, sqlite_where=sa.text("deleted_at IS NULL")
    )
    op.create_table(
        "project_commits",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("id", sa.String(), nullable=False, unique=True, index=True),
        sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("parent", sa.String()),
        sa.Column("merged", sa.String()),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("distance", sa.Integer(), nullable=False),
        sa.Column("entries", sa.JSON(), nullable=False),
    )
    op.create_table(
        "project_branches",
        sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("head", sa.String(), nullable=False),
        sa.Column("created_by", sa.String(), nullable=False),
    )
    op.create_table(
        "project_runs",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("id", sa.String(), nullable=False, unique=True, index=True),
        sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("branch", sa.String(), nullable=False),
        sa.Column("commit", sa.String(), nullable=False),
        sa.Column("sandbox", sa.String()),
        sa.Column("pipeline_id", sa.String(), sa.ForeignKey("pipelines.id"), nullable=False),
        sa.Column("run_id", sa.String()),
        sa.Column("task", sa.String(), nullable=False),
        sa.Column("started_by", sa.String()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_index(
        "ix_project_runs_pipeline_id", "project_runs", ["pipeline_id", "run_id", "task"], unique=True
    )

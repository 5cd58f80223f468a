"""Governance projects: their commits, branches and runs."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import LIVE_ONLY, Json, Row, now


class ProjectRow(Row):
    """Deletion is soft, and frees the name."""

    __tablename__ = "projects"
    __table_args__ = (Index("ix_projects_live_name", "name", unique=True, **LIVE_ONLY),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    owner_group: Mapped[str]
    deployment: Mapped[Json | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    deleted_at: Mapped[datetime | None]


class CommitRow(Row):
    """Never changed once written."""

    __tablename__ = "project_commits"

    number: Mapped[int] = mapped_column(primary_key=True)
    """Higher than any ancestor's."""
    id: Mapped[str] = mapped_column(unique=True, index=True)
    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
    parent: Mapped[str | None]
    merged: Mapped[str | None]
    """The second parent of a merge."""
    author: Mapped[str]
    message: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    distance: Mapped[int]
    """How many parents back the whole recipe is stored."""
    entries: Mapped[Json] = mapped_column(deferred=True)
    """All of them at distance 0, and otherwise those that differ from the parent's."""


class BranchRow(Row):
    __tablename__ = "project_branches"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    head: Mapped[str]
    created_by: Mapped[str]


class PinRow(Row):
    """The commit that a run runs. Its state is Airflow's, and its counts are in its attempts."""

    __tablename__ = "project_runs"
    __table_args__ = (Index(None, "pipeline_id", "run_id", "task", unique=True),)

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True, index=True)
    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), index=True)
    branch: Mapped[str]
    commit: Mapped[str]
    sandbox: Mapped[str | None]
    """Set if the run writes beside the targets, and not into them."""
    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"))
    run_id: Mapped[str | None]
    """None until Airflow has made the run."""
    task: Mapped[str]
    started_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

"""Pipelines, their versions and their deploys."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.column_types import JSON
from airflow_nova.control.store.tables.base import LIVE_ONLY, Json, Row, now


class PipelineRow(Row):
    """What changes in place. Deletion is soft, and frees the name."""

    __tablename__ = "pipelines"
    __table_args__ = (Index("ix_pipelines_live_name", "name", unique=True, **LIVE_ONLY),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    title: Mapped[str | None]
    """A name in free text, if it was given one. It may change; `name`, and so the DAG, never does."""
    owner_group: Mapped[str]
    description: Mapped[str]
    schedule: Mapped[Json | None]
    schedule_since: Mapped[datetime]
    options: Mapped[Json]
    notify: Mapped[list[Json]] = mapped_column(JSON, server_default="[]")
    workers: Mapped[Json | None]
    version: Mapped[int]
    """0 until it has a first version. It has no tasks then, no manifest and no DAG."""
    revision: Mapped[int]
    """Counts every change, so that an editor can tell when someone else got there first."""
    manifest: Mapped[str]
    loaded_manifest: Mapped[str | None]
    """The one that Airflow was last seen to have read."""
    # These three follow from the rest. They spare listings and deploys from parsing every definition.
    digest: Mapped[str]
    task_kinds: Mapped[Json]
    writes: Mapped[list[str]]
    watched_file: Mapped[str | None]
    """Set if the pipeline is managed outside Nova."""
    deployment: Mapped[Json | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    changed_at: Mapped[datetime]
    changed_by: Mapped[str | None]
    deleted_at: Mapped[datetime | None]
    deleted_by: Mapped[str | None]

    @property
    def display_name(self) -> str:
        return self.title or self.name


class VersionRow(Row):
    """Never changed once written."""

    __tablename__ = "versions"

    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    definition: Mapped[Json]
    """The pipeline's tasks, params and files."""
    graph: Mapped[Json | None]
    """What its tasks were compiled from, if it came as a graph. The nodes hold the ids of connections."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]


class DeployRow(Row):
    """Each deploy that changed something, whole, so that it can be applied again."""

    __tablename__ = "deploys"
    __table_args__ = (Index(None, "bundle", "target"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    owner_group: Mapped[str]
    bundle: Mapped[str]
    target: Mapped[str]
    developer: Mapped[str]
    """Whose development deploy this is; empty in production."""
    request: Mapped[Json]
    rolled_back: Mapped[bool] = mapped_column(default=False)
    deployed_by: Mapped[str]
    deployed_at: Mapped[datetime] = mapped_column(default=now)


class OutsideProblemRow(Row):
    """Why a resource that is managed outside Nova was not taken in."""

    __tablename__ = "outside_problems"

    origin: Mapped[str] = mapped_column(primary_key=True)
    message: Mapped[str]

"""What `nova bundle deploy` sends, and what it gets back."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from airflow_nova.resources.base import GroupName, Model, spelled
from airflow_nova.resources.bundle.models import BundleName, ConnectionName, Mode, TargetName
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.policy import TablePolicy
from airflow_nova.resources.project import Project

Action = Literal["created", "updated", "unchanged", "deleted"]
MAX_FILE_BYTES = 2 * 2**30
Revision = Annotated[str, spelled(r"[0-9a-f]{7,64}(-dirty)?", "7 to 64 hex digits, and `-dirty` if so")]


class DeployScope(Model):
    """The pipelines of one bundle on one target; in development, only the caller's."""

    bundle: BundleName
    target: TargetName
    mode: Mode
    owner_group: GroupName
    block_drift: bool = False
    """Refuse to overwrite or delete a pipeline that was edited since its last deploy."""


class DeployRequest(DeployScope):
    pipelines: list[Pipeline] = Field(max_length=10_000)
    projects: list[Project] = Field(default=[], max_length=1000)
    policies: list[TablePolicy] = Field(default=[], max_length=1000)
    revision: Revision | None = None
    connections: list[ConnectionName] = Field(default=[])
    """Those that the bundle requires."""
    prune: bool = False
    """Delete what this scope has and the bundle no longer has."""


class Provenance(Model):
    bundle: BundleName
    target: TargetName
    revision: Revision | None = None


class Deployment(Provenance):
    """Where a pipeline came from."""

    deployed_by: str
    deployed_at: datetime
    developer: str = ""
    """Whose development deploy it is; empty in production."""
    digest: str
    """Of the pipeline as deployed. When it no longer matches, someone has edited it."""


class Change(Model):
    kind: Literal["pipeline", "project", "policy"] = "pipeline"
    name: str
    action: Action
    changes: list[str] = Field(default=[])
    modified: bool = False
    """It was edited on the server since its last deploy."""
    before: Pipeline | None = None
    """The pipeline as the server had it, for diffs."""


class DeployOutcome(Model):
    changes: list[Change]
    refusals: list[str]
    """If there is one, nothing was written."""


class LoadPreviewRequest(Model):
    owner_group: GroupName
    ingest: Ingest


class TablePreview(Model):
    """What a load would write, as its source stands now."""

    source: str
    table: str
    key: list[str] = Field(default=[])
    columns: dict[str, str] = Field(default={})
    notes: list[str] = Field(default=[])
    """What the load will do of its own accord: find a cursor by its name, or append for want of a key."""
    error: str | None = None


class LoadState(Model):
    name: str
    version: int
    loaded: bool
    """Airflow has read this version."""
    error: str | None
    """Why Airflow could not make a DAG of it."""
    deployment: Deployment
    modified: bool

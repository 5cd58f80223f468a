"""What the project services take and answer."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import Field

from airflow_nova.control.queries.views import Column
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.counts import RowCounts
from airflow_nova.resources.schedule import Schedule

MAIN = "main"


class Address(NamedTuple):
    project: str
    branch: str = MAIN


class ProjectView(Model):
    name: str
    owner_group: str
    pipeline: str
    """The pipeline whose runs are the project's."""
    schedule: Schedule | None
    created_by: str
    created_at: datetime


class CommitView(Model):
    id: str
    parents: list[str]
    author: str
    message: str
    at: datetime


class BranchView(Model):
    name: str
    created_by: str
    head: CommitView


class Saved(Model):
    branch: str
    commit: str
    """The branch's head now."""
    changed: int
    """How many entries changed. With none, no commit was made."""


class Change(Model):
    path: str
    """Section, name and, if the entry is on both sides, field."""
    before: Any = None
    """Null if the entry was absent, or the field at its default."""
    after: Any = None


class Diff(Model):
    since: str
    until: str
    total: int
    changes: list[Change]


class Conflict(Model):
    path: str
    problem: str
    base: Any = None
    source: Any = None
    into: Any = None


class Asked(Model):
    """The answer of a step that asks first."""

    state: Literal["needs-confirmation", "conflicts", "done"]
    message: str
    confirm: str | None = None
    """Good for this diff only."""
    total: int = 0
    changes: list[Change] = Field(default=[])
    conflicts: list[Conflict] = Field(default=[])
    commit: str | None = None


class ProjectRun(Model):
    id: str
    branch: str
    commit: str
    sandbox: str | None
    """If set, the run writes each table as NAME_sandbox_SANDBOX and leaves the targets alone."""
    state: str
    """Airflow's: queued, running, success or failed. `unknown` once Airflow has forgotten the run."""
    pipeline: str
    pipeline_run_id: str
    started_by: str | None
    """Null if a schedule or a trigger started it."""
    created_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None
    duration_seconds: float | None = None
    error: str | None = None
    counts: dict[str, RowCounts] = Field(default={})
    """By target."""
    tables: dict[str, int] = Field(default={})
    """The rows written to each."""
    invalid: dict[str, str] = Field(default={})
    """By source, the table that holds its rejected rows."""


class Rows(Model):
    columns: list[Column]
    rows: list[list[Any]]
    has_more: bool


class Checked(Model):
    message: str

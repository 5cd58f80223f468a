"""A pipeline's shape and its versions, as the API shows them."""

from datetime import datetime
from typing import Literal

from airflow_nova.resources.base import Model
from airflow_nova.resources.pipeline import Trigger
from airflow_nova.resources.schedule import Schedule

Origin = Literal["watched", "bundle", "project", "graph", "statement", "notebook", "tasks"]


class TaskNode(Model):
    name: str
    kind: str
    upstream: list[str]
    """The tasks that it waits for, declared or inferred."""


class Outline(Model):
    id: str
    """The pipeline's id in the ingestion API."""
    origin: Origin
    """Where its tasks are written."""
    source: str | None
    """The watched file, Kubernetes resource, bundle or project that they are written in."""
    schedule: Schedule | None
    """Also one that is turned off."""
    trigger: Trigger | None
    tasks: list[TaskNode]
    writes: list[str]
    """The tables of the lake that its tasks name as their destination."""
    declared_notifiers: list[str]
    """The ids of the notifiers that are written in its `notify`, and can be changed only there."""


class VersionView(Model):
    number: int
    created_at: datetime
    created_by: str


class VersionList(Model):
    versions: list[VersionView]


class VersionText(VersionView):
    parts: dict[str, str]
    """As YAML: `params`, `trigger` and `files` if it has them, and `task NAME` for each task."""


class PartChange(Model):
    part: str
    change: Literal["added", "removed", "changed"]
    lines: list[str]
    """A unified diff without its two header lines."""


class VersionDiff(Model):
    changes: list[PartChange]

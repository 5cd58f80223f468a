"""What the services need from Airflow. `plugins` implements it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from airflow_nova.control.caller import Caller
from airflow_nova.resources.run_views import RunView


@dataclass(frozen=True)
class DagState:
    loaded: bool
    release: str | None
    """The release that a new run would be pinned to."""
    parsed_at: datetime | None
    paused: bool = False
    error: str | None = None
    next_run: datetime | None = None
    last_run: RunView | None = None


@dataclass(frozen=True)
class RunningTask:
    token_digest: str
    release: str
    attempt: int


class Scheduler(Protocol):
    """Pipelines are named by their own names, not by their DAG ids."""

    def reload(self, pipelines: Collection[str]) -> None:
        """Have these read next, ahead of any backlog."""

    def dags(self, pipelines: Collection[str]) -> dict[str, DagState]:
        """Leaves out those that Airflow has never tried to load."""

    def recent_runs(self, pipeline: str, most: int) -> list[RunView]:
        """Newest first."""

    def set_paused(self, caller: Caller, pipeline: str, paused: bool) -> None: ...

    def forget(self, pipeline: str) -> None:
        """Drop the runs of a deleted pipeline."""

    def running_task(self, pipeline: str, run_id: str, task: str) -> RunningTask | None: ...

"""What the services need from Airflow. `plugins` implements it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from airflow_nova.control.caller import Caller
from airflow_nova.resources.run_request import RunScope
from airflow_nova.resources.run_views import ACTIVE_STATES, RunOutcome, RunPage, RunView, TaskView

ENDED_TASK_STATES = ("success", "failed", "upstream_failed", "skipped", "removed")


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
    has_failed: bool
    """It was stopped a moment ago, and may still be clearing up."""


class RunMark(NamedTuple):
    pipeline: str
    run_id: str
    stamp: str
    """Differs whenever the run's state, or anything about one of its loads, has changed."""
    changed_at: datetime


class TaskFacts(NamedTuple):
    attempt_id: str
    state: str | None
    number: int
    started_at: datetime | None
    ended_at: datetime | None

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED_TASK_STATES


@dataclass(frozen=True)
class RunFacts:
    stamp: str
    state: str
    release: str | None
    scope: RunScope
    fire: datetime | None
    """Set if the schedule made the run."""
    requested_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    tasks: Mapping[str, TaskFacts]
    """Its loads, and once it has ended all its tasks."""
    conf: Mapping[str, Any] | None = None

    @property
    def has_ended(self) -> bool:
        return self.state not in ACTIVE_STATES


class Scheduler(Protocol):
    """Pipelines are named by their own names, not by their DAG ids."""

    def reload(self, pipelines: Collection[str]) -> None:
        """Have these read next, ahead of any backlog."""

    def dags(self, pipelines: Collection[str]) -> dict[str, DagState]:
        """Leaves out those that Airflow has never tried to load."""

    def recent_runs(self, pipeline: str, most: int) -> list[RunView]:
        """Newest first."""

    def run_states(self, pipelines: Collection[str], most: int) -> dict[str, list[RunOutcome]]:
        """The latest runs of each, newest first."""

    def runs_page(
        self, pipelines: Collection[str], state: str | None, most: int, cursor: str | None
    ) -> RunPage:
        """Newest first."""

    def run(self, pipeline: str, run_id: str) -> RunView:
        """Raises NotFoundError."""

    def tasks(self, pipeline: str, run_id: str) -> list[TaskView]: ...

    def unsuccessful_tasks(self, pipeline: str, run_id: str) -> list[TaskView]: ...

    def log_events(
        self, caller: Caller, pipeline: str, run_id: str, task: str, attempt: int, skip: int
    ) -> Iterator[Mapping[str, Any]]:
        """An attempt's structured log, less the first `skip` events."""

    def start(
        self,
        caller: Caller,
        pipeline: str,
        conf: Mapping[str, Any],
        note: str,
        logical_date: datetime | None = None,
        run_id: str | None = None,
    ) -> RunView:
        """Raises ConflictError if another run has that logical date or id."""

    def stop(self, caller: Caller, pipeline: str, run_id: str) -> RunView: ...

    def run_again(
        self, caller: Caller, pipeline: str, run_id: str, tasks: Sequence[str], on_latest: bool
    ) -> None: ...

    def set_paused(self, caller: Caller, pipeline: str, paused: bool) -> None: ...

    def forget(self, pipeline: str) -> None:
        """Drop the runs and logs of a deleted pipeline."""

    def running_task(self, pipeline: str, run_id: str, task: str) -> RunningTask | None: ...

    def attempt_of(self, pipeline: str, run_id: str, task: str) -> tuple[str, str | None] | None:
        """The id and the state of a task's latest attempt."""

    def running_attempts(self, pipeline: str, load: str) -> list[str]:
        """The ids of those of a load and of its helpers, in any run."""

    def derived_key(self, purpose: str) -> bytes:
        """32 secret bytes, the same on every API server."""

    def active_runs(self, pipeline: str | None) -> list[RunMark]:
        """The queued and running runs of one pipeline, or of all."""

    def runs_changed(self, since: datetime) -> list[RunMark]:
        """Earliest change first. This looks at every run."""

    def run_facts(self, pipeline: str, run_id: str) -> RunFacts | None: ...

    def end_attempt(self, attempt_id: str) -> None:
        """Fail one task for good, unless it has ended. Its worker is stopped a moment later."""

    def skip_tasks(self, pipeline: str, run_id: str) -> None:
        """Skip those that have not ended."""

    def requeue(self, pipeline: str, run_id: str) -> None:
        """Have a run that has ended looked at again."""

    def discard(self, pipeline: str, run_id: str) -> None:
        """Remove a run that has ended."""

    def expire(self, pipeline: str, run_id: str, ended_before: datetime) -> bool:
        """Remove a run with its logs, unless it is active or ended later. True if it is no longer there."""

    def page_url(self, pipeline: str, run_id: str | None = None, task: str | None = None) -> str:
        """Airflow's page. A task's shows its log."""

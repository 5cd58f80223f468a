"""Runs and their tasks as the API shows them. States and types are Airflow's own words."""

from datetime import datetime
from typing import Literal

from airflow_nova.resources.base import Model

RunState = Literal["queued", "running", "success", "failed"]
ACTIVE_STATES = ("queued", "running")


class RunView(Model):
    run_id: str
    state: str
    type: str
    logical_date: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    duration_seconds: float | None
    triggered_by: str | None
    note: str | None

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES


class RunOutcome(Model):
    run_id: str
    state: str


class TaskView(Model):
    task_id: str
    state: str
    try_number: int
    started_at: datetime | None
    ended_at: datetime | None
    duration_seconds: float | None
    operator: str | None

    @property
    def last_attempt(self) -> int:
        """The last that has started. Airflow gives the next its number as soon as one is called for."""
        has_started = self.state in ("running", "restarting", "success", "failed") or (
            self.state == "skipped" and self.duration_seconds
        )
        return self.try_number if has_started else max(self.try_number - 1, 0)


class RunDetail(Model):
    run: RunView
    tasks: list[TaskView]


class ListedRun(RunView):
    pipeline: str


class RunPage(Model):
    runs: list[ListedRun]
    next_cursor: str | None


class Backfill(Model):
    runs: list[RunView]
    """In the order in which they will start."""


class LogLine(Model):
    timestamp: str | None
    level: str | None
    text: str


class LogPage(Model):
    lines: list[LogLine]
    next_token: str | None
    """Set while there is more to read, or the attempt may still write more."""
    truncated: bool
    """Whether this page ended at its size limit."""

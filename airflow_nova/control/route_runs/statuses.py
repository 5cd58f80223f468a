"""From Airflow's states, and the signals that were sent, to a route's and a run's status."""

from __future__ import annotations

from collections.abc import Collection
from datetime import timedelta
from typing import cast

from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.scheduler import RunFacts, TaskFacts
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.resources.progress import UNDER_WAY, RunStatus

# A worker that has not said by then that it has stopped was dead already, or Airflow has killed it.
STOPPING_TIME = timedelta(seconds=20)
AFTER_SIGNAL: dict[str, RunStatus] = {"pause": "paused", "cancel": "canceled"}
_OF_RUN_STATE: dict[str, RunStatus] = {"queued": "requested", "running": "running", "success": "completed"}
_WORST_FIRST: tuple[RunStatus, ...] = ("failed", "partial", "paused", "canceled")


def route_status(route: RouteRunRow, run: RunFacts, task: TaskFacts | None, work: Work) -> RunStatus:
    if task is None or task.state == "removed":
        return "canceled" if route.status in UNDER_WAY else cast(RunStatus, route.status)
    if task.state == "success":
        return "completed"
    if not task.has_ended:
        if run.has_ended and task.state is None and not route.was_resumed:
            return "failed"
        # The wait between two attempts is part of running.
        is_running = task.state in ("running", "up_for_retry") or route.status == "running"
        return "running" if is_running else "requested"
    if route.signal:
        return "running" if _is_stopping(route, task, work) else AFTER_SIGNAL[route.signal]
    # Airflow skips what is left of a run that is stopped or times out.
    if task.state == "skipped" and run.state != "failed":
        return "canceled"
    return failure_status(task, work)


def failure_status(task: TaskFacts, work: Work) -> RunStatus:
    is_partial = work.number == task.number and work.result and work.result.state == "partial"
    return "partial" if is_partial else "failed"


def route_error(status: RunStatus, task: TaskFacts | None, work: Work) -> str | None:
    if status not in ("failed", "partial") or task is None:
        return None
    if task.state == "upstream_failed":
        return "a task that this load waits for did not succeed"
    return (work.result and work.result.error) or (
        "the task ended without a result: it was stopped, killed or timed out, or it crashed; see its log"
    )


def run_status(run: RunFacts, routes: Collection[str], failures: Collection[str]) -> RunStatus:
    """`routes` and `failures` are the statuses of its routes and of its tasks that Airflow calls failed."""
    if run.has_ended and any(status in UNDER_WAY for status in routes):
        return "running"
    return _OF_RUN_STATE.get(run.state) or next((each for each in _WORST_FIRST if each in failures), "failed")


def _is_stopping(route: RouteRunRow, task: TaskFacts, work: Work) -> bool:
    is_at_work = route.status == "running" and work.number == task.number and not work.has_ended
    return is_at_work and route.signalled_at is not None and now() < route.signalled_at + STOPPING_TIME

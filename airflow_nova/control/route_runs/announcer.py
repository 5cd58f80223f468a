"""Turns a change of status into notices for the notifiers that asked for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, cast

from sqlalchemy.orm import Session

from airflow_nova.control.notifiers.notices import Notice, listeners, tell
from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.resources.ingest import EVERY_TABLE
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.notify import Event
from airflow_nova.resources.progress import UNDER_WAY
from airflow_nova.resources.task import Task

_FAILURES = ("failed", "partial")


class Change(NamedTuple):
    before: str
    after: str
    started_at: datetime | None
    ended_at: datetime | None

    def events(self) -> Iterator[tuple[Event, datetime]]:
        """A short run is first seen when it has ended, and has started all the same."""
        was_under_way = self.before in UNDER_WAY
        if self.after == self.before:
            return
        if self.after == "running" or (self.before == "requested" and self.started_at):
            yield "started", self.started_at or now()
        if self.after not in UNDER_WAY:
            yield cast(Event, self.after), (self.ended_at if was_under_way else None) or now()


@dataclass
class Announcer:
    session: Session
    scheduler: Scheduler
    pipeline: PipelineRow
    manifest: Manifest
    run: RunRow

    def of_route(self, route_id: str, task: Task, change: Change) -> None:
        self._announce(route_id, change, [task], [task], of_route=True)

    def of_run(self, change: Change, culprits: Sequence[Task]) -> None:
        self._announce(self.run.run_id, change, self.manifest.pipeline.tasks, culprits, of_route=False)

    def _announce(
        self, run_id: str, change: Change, tasks: Sequence[Task], culprits: Sequence[Task], of_route: bool
    ) -> None:
        only_loads = all(task.ingest for task in self.manifest.pipeline.tasks)
        for event, at in change.events():
            wanted = listeners(
                self.session, self.pipeline, event, at, of_route=of_route, only_loads=only_loads
            )
            if not wanted:
                continue
            involved = culprits if event in _FAILURES else tasks
            works = [(task, Work.latest(self.session, self.run.id, task.name)) for task in involved]
            notice = Notice(
                event=event, run_id=run_id, version=self.run.version, at=at, **self._details(event, works)
            )
            for notifier in wanted:
                tell(self.session, notifier, notice, _concerned(event, works))

    def _details(self, event: Event, works: Sequence[tuple[Task, Work]]) -> dict[str, Any]:
        landed = [table for _, work in works for table in work.landed]
        if event == "completed":
            return {"records": sum(each.rows for each in landed), "bytes": sum(each.bytes for each in landed)}
        if event == "paused":
            return {"committed": bool(landed)}
        if event not in _FAILURES:
            return {}
        task = works[0][0].name if works else None
        return {
            "task": task,
            "tables": _failed_tables(*works[0]) if works else [],
            "log_url": self.scheduler.page_url(self.pipeline.name, self.run.run_id, task),
        }


def _failed_tables(task: Task, work: Work) -> list[str]:
    if task.into:
        return [task.into.table]
    checked = {check.table for check in task.quality or ()}
    if len(checked) == 1:
        return list(filter(None, checked))
    return work.failing or [each.table for each in (work.result.upkeep if work.result else ()) if each.error]


def _concerned(event: Event, works: Sequence[tuple[Task, Work]]) -> set[str] | None:
    """A failure concerns the tables that did not land. None if there is no telling which those are."""
    names: set[str] = set()
    for task, work in works:
        if task.ingest is None:
            if event in _FAILURES:
                return None
            continue
        knows_all = work.result is not None and work.result.state != "failed"
        if EVERY_TABLE in task.ingest.tables and not knows_all:
            return None
        states = work.table_states(task.ingest, "failed")
        names |= {state.name for state in states if event not in _FAILURES or state.status != "completed"}
    return names if works else None

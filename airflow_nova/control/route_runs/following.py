"""Brings one run's rows up to what Airflow says of it, in the caller's transaction."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from airflow_nova.control.lineage import record_task
from airflow_nova.control.route_runs.announcer import Announcer, Change
from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.route_runs.statuses import failure_status, route_error, route_status, run_status
from airflow_nova.control.routes import version_id
from airflow_nova.control.run_plans import abandon_route, plan_next_fire, route_run_id
from airflow_nova.control.scheduler import RunFacts, Scheduler
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import AttemptRow, PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.resources.lineage import STEPS
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.progress import DROPPED, UNDER_WAY, UNFINISHED, RunStatus
from airflow_nova.resources.results import TaskResult
from airflow_nova.resources.task import Task
from airflow_nova.settings import Settings

# A run whose date lies further before its request was asked to redo the past.
_NOW = timedelta(minutes=1)


@dataclass
class Follower:
    settings: Settings
    session: Session
    scheduler: Scheduler
    manifest: Manifest
    run: RunRow
    facts: RunFacts

    def __post_init__(self) -> None:
        self._pipeline = self.session.get_one(PipelineRow, self.manifest.pipeline_id)
        self._announcer = Announcer(self.session, self.scheduler, self._pipeline, self.manifest, self.run)

    def follow(self, is_new: bool) -> None:
        run, facts = self.run, self.facts
        run.version, run.stamp = self.manifest.version, facts.stamp
        run.is_scheduled, run.due_at = facts.fire is not None, self._due()
        if is_new and facts.fire and self._is_skipped(facts.fire):
            run.status = DROPPED
        if run.status == DROPPED:
            self._drop()
        else:
            self._follow_run(self._follow_routes())
        if is_new and facts.fire:
            plan_next_fire(self.session, self._pipeline)

    def _due(self) -> datetime | None:
        facts = self.facts
        is_for_the_past = facts.scope.due is not None and facts.scope.due < facts.requested_at - _NOW
        return facts.fire or (None if is_for_the_past else facts.requested_at)

    def _is_skipped(self, fire: datetime) -> bool:
        """Whether an earlier scheduled run was still going at the fire, however late this one was made."""
        schedule = self.manifest.pipeline.schedule
        if schedule is None or schedule.overlap != "skip":
            return False
        earlier = (
            select(RunRow)
            .filter_by(pipeline_id=self._pipeline.id, is_scheduled=True)
            .where(RunRow.due_at < fire, RunRow.status != DROPPED)
        )
        last = self.session.scalar(earlier.order_by(RunRow.due_at.desc()).limit(1))
        going = select(RouteRunRow.id).filter_by(pipeline_id=self._pipeline.id)
        going = going.where(RouteRunRow.status.in_(UNFINISHED), RouteRunRow.scheduled_at < fire)
        was_going = last is not None and (
            last.is_open or (last.ended_at is not None and last.ended_at > fire)
        )
        return was_going or self.session.scalar(going.limit(1)) is not None

    def _drop(self) -> None:
        """Airflow has made a run of the fire. Its tasks are skipped, and then it is removed."""
        name, run_id = self._pipeline.name, self.run.run_id
        self.run.is_open = not self.facts.has_ended and not self._pipeline.deleted_at
        if self.facts.has_ended:
            self.scheduler.discard(name, run_id)
        else:
            self.scheduler.skip_tasks(name, run_id)

    def _follow_routes(self) -> dict[str, RunStatus]:
        chosen = self.facts.scope.tasks
        loads = {
            task.name: task
            for task in self.manifest.pipeline.tasks
            if task.ingest and (chosen is None or task.name in chosen)
        }
        rows = {row.task: row for row in self.session.scalars(select(RouteRunRow).filter_by(run=self.run.id))}
        # A retry on a later version may lack a route.
        for name in rows.keys() - loads.keys():
            abandon_route(rows[name])
        return {
            name: self._follow_route(rows.get(name) or self._new_route(name), loads[name]) for name in loads
        }

    def _new_route(self, task: str) -> RouteRunRow:
        facts = self.facts
        route_id = route_run_id(self._pipeline.id, facts.fire or self.run.run_id, task)
        planned = delete(RouteRunRow).filter_by(id=route_id).returning(RouteRunRow.created_at)
        route = RouteRunRow(
            id=route_id,
            pipeline_id=self._pipeline.id,
            run=self.run.id,
            task=task,
            version=self.manifest.version,
            version_id=version_id(self._pipeline.id, self.manifest.version),
            status="requested",
            created_at=self.session.scalar(planned) or facts.requested_at,
            scheduled_at=facts.fire,
            requested_at=facts.requested_at,
            listed_at=facts.requested_at,
        )
        self.session.add(route)
        self.session.flush()
        return route

    def _follow_route(self, route: RouteRunRow, definition: Task) -> RunStatus:
        assert definition.ingest is not None
        task, work = self.facts.tasks.get(route.task), Work.latest(self.session, self.run.id, route.task)
        if task and task.attempt_id != route.attempt_id:
            route.attempt_id, route.signal = task.attempt_id, None
        if task and route.signal and not task.has_ended:
            self.scheduler.end_attempt(task.attempt_id)
            self.run.stamp = None
        elif task and task.state is None and self.facts.has_ended and route.was_resumed:
            # The scheduler ended the run just as the task was cleared.
            self.scheduler.requeue(self._pipeline.name, self.run.run_id)
        before, status = route.status, route_status(route, self.facts, task, work)
        if self._pipeline.deleted_at and status in UNDER_WAY and not (task and task.state == "running"):
            status = "canceled"
        if status in UNDER_WAY:
            route.version, route.version_id = (
                self.run.version,
                version_id(self._pipeline.id, self.run.version),
            )
            route.ended_at = None
            if route.signal:
                self.run.stamp = None  # Nothing in Airflow changes when the worker has stopped.
        elif status != before:
            route.ended_at = (task.ended_at if task and not route.signal else None) or now()
        has_begun = task is not None and (status == "running" or work.number == task.number > 0)
        started_at = ((task and task.started_at) or route.started_at or now()) if has_begun else None
        if started_at and not route.started_at:
            # Clients see milliseconds, and filter by what they saw.
            route.started_at = route.listed_at = started_at.replace(
                microsecond=started_at.microsecond // 1000 * 1000
            )
        if work.result is None and (status not in UNDER_WAY or (task and task.number > work.number)):
            self._keep_lineage(definition, work.number)
        tables = work.table_states(definition.ingest, status)
        route.records, route.bytes = sum(each.records for each in tables), sum(each.bytes for each in tables)
        route.cpu_seconds, route.memory_peak_bytes = (
            work.progress.cpu_seconds,
            work.progress.memory_peak_bytes,
        )
        route.status, route.error = status, route_error(status, task, work)
        if self.session.is_modified(route):
            route.revision, route.updated_at = route.revision + 1, now()
        self._announcer.of_route(route.id, definition, Change(before, status, started_at, route.ended_at))
        return status

    def _keep_lineage(self, task: Task, number: int) -> None:
        """Of an attempt that ended without a result. The next passes over the tables that it landed."""
        attempt = self.session.get(AttemptRow, (self.run.id, task.name, number))
        if attempt and attempt.lineage:
            result = TaskResult(error="it was stopped", lineage=STEPS.validate_python(attempt.lineage))
            record_task(self.session, self.settings, self.manifest, self.run.run_id, task, number, result)
            attempt.lineage = None

    def _follow_run(self, routes: dict[str, RunStatus]) -> None:
        run, facts = self.run, self.facts
        failures = {
            name: routes.get(name) or failure_status(task, Work.latest(self.session, run.id, name))
            for name, task in facts.tasks.items()
            if task.state == "failed"
        }
        before, status = run.status, run_status(facts, routes.values(), failures.values())
        # Airflow schedules nothing more of a deleted pipeline.
        if self._pipeline.deleted_at and status in UNDER_WAY and "running" not in routes.values():
            status = "canceled"
        run.status, run.is_open = status, status in UNDER_WAY
        run.ended_at = None if run.is_open else facts.ended_at or now()
        if status != before:
            culprits = [name for name in failures if failures[name] == status] or self._cut_short(status)
            tasks = [task for task in self.manifest.pipeline.tasks if task.name in culprits]
            self._announcer.of_run(Change(before, status, facts.started_at, run.ended_at), tasks)

    def _cut_short(self, status: RunStatus) -> list[str]:
        """The tasks that were at work when the run was stopped or timed out."""
        skipped = [name for name, task in self.facts.tasks.items() if task.state == "skipped"]
        return [
            name
            for name in skipped
            if status == "failed" and Work.latest(self.session, self.run.id, name).number
        ]

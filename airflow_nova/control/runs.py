"""Runs. Airflow holds their state and logs; the store holds what their tasks did."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy import select

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.manifests import Manifests
from airflow_nova.control.notifiers.lateness import Lateness
from airflow_nova.control.pipeline_history import PipelineHistory
from airflow_nova.control.pipelines import live_pipelines, visible_pipeline
from airflow_nova.control.policies.run_outputs import shown_notebook, shown_result
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.route_runs.listing import RouteRuns
from airflow_nova.control.route_runs.signals import Signals
from airflow_nova.control.route_runs.tracker import RunTracker
from airflow_nova.control.run_reports import RunReports
from airflow_nova.control.run_starts import RunStarts
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AttemptRow, PipelineRow, RunRow
from airflow_nova.control.task_logs import Position, log_page
from airflow_nova.errors import ConfigError, ConflictError, NotFoundError
from airflow_nova.providers.objects import Objects
from airflow_nova.resources.object_keys import run_key
from airflow_nova.resources.results import RunResults, TaskResult
from airflow_nova.resources.run_views import LogPage, RunDetail, RunPage, RunView
from airflow_nova.settings import Settings


@dataclass
class Runs:
    settings: Settings
    store: Store
    audit: Audit
    objects: Objects
    manifests: Manifests
    publisher: Publisher
    scheduler: Scheduler

    def __post_init__(self) -> None:
        self.tracker = RunTracker(self.settings, self.store, self.manifests, self.scheduler)
        self.reports = RunReports(self.settings, self.store, self.manifests, self.scheduler, self.tracker)
        self.history = PipelineHistory(self.store, self.manifests)
        self.starts = RunStarts(
            self.settings, self.store, self.audit, self.publisher, self.scheduler, self.tracker
        )
        self.routes = RouteRuns(self.store, self.tracker)
        self.signals = Signals(self.store, self.audit, self.scheduler, self.routes, self.starts)
        self._lateness = Lateness(self.store, self.scheduler)

    def watch(self) -> None:
        """In this order, so that a run which has just ended is not called late."""
        self.tracker.follow_active()
        self._lateness.check()

    def page(
        self,
        caller: Caller,
        name: str | None,
        group: str | None,
        state: str | None,
        most: int,
        cursor: str | None,
    ) -> RunPage:
        query = live_pipelines().with_only_columns(PipelineRow.name, PipelineRow.owner_group)
        if name is not None:
            query = query.where(PipelineRow.id == self._visible(caller, name).id)
        with self.store.read() as session:
            names = [
                each
                for each, owner in session.execute(query)
                if caller.sees(owner) and group in (None, owner)
            ]
        return self.scheduler.runs_page(names, state, most, cursor)

    def get(self, caller: Caller, name: str, run_id: str) -> RunDetail:
        self._visible(caller, name)
        return RunDetail(run=self.scheduler.run(name, run_id), tasks=self.scheduler.tasks(name, run_id))

    def stop(self, caller: Caller, name: str, run_id: str) -> RunView:
        with self.audit.attempt(caller, "run.stop", name, run=run_id):
            self._visible(caller, name)
            if not (run := self.scheduler.run(name, run_id)).is_active:
                raise ConflictError(f"the run is not active; its state is {run.state}")
            return self.scheduler.stop(caller, name, run_id)

    def logs(
        self, caller: Caller, name: str, run_id: str, task_id: str, attempt: int | None, token: str | None
    ) -> LogPage:
        with self.audit.attempt(caller, "run.logs", name, run=run_id, task=task_id):
            tasks = self.get(caller, name, run_id).tasks
            if attempt is not None and attempt < 1:
                raise ConfigError("try must be a positive number")
            task = next((each for each in tasks if each.task_id == task_id), None)
            if task is None:
                raise NotFoundError("no such task")
            last = task.last_attempt
            start = Position.parse(token) if token else Position(attempt or last)
            if attempt not in (None, start.attempt):
                raise ConfigError(f"the token belongs to try {start.attempt}; leave out one of the two")
            if start.attempt > max(last, 1):
                raise NotFoundError(f"no such attempt; the task has had {last}")
            if not 0 < start.attempt <= last:
                return LogPage(lines=[], next_token=None, truncated=False)
            events = self.scheduler.log_events(caller, name, run_id, task_id, start.attempt, start.event)
            return log_page(events, start, may_grow=task.state == "running" and start.attempt == last)

    def notebook(self, caller: Caller, name: str, run_id: str, task: str) -> bytes:
        pipeline = self._visible(caller, name)
        # A deleted pipeline of the same name may have left copies behind.
        attempts = (
            select(AttemptRow)
            .filter_by(task=task)
            .join(RunRow)
            .filter_by(pipeline_id=pipeline.id, run_id=run_id)
        )
        with self.store.read() as session:
            has_started = session.scalars(attempts).first() is not None
        key = run_key(pipeline.owner_group, name, run_id, f"{task}.ipynb")
        if not (has_started and self.objects.exists(key)):
            raise NotFoundError("no such run or task, or it has no executed notebook")
        return shown_notebook(self.settings, caller, self.objects.read(key))

    def results(self, caller: Caller, name: str, run_id: str) -> RunResults:
        with self.store.read() as session:
            pipeline = visible_pipeline(session, caller, name)
            run = session.scalar(select(RunRow).filter_by(pipeline_id=pipeline.id, run_id=run_id))
            attempts = select(AttemptRow).filter_by(run=run.id if run else None).order_by(AttemptRow.number)
            latest = {attempt.task: attempt.result for attempt in session.scalars(attempts)}
        if run is None or not latest:
            raise NotFoundError("no such run, or none of its tasks has started")
        tasks = {
            task: shown_result(self.settings, caller, TaskResult.model_validate(result))
            for task, result in latest.items()
            if result is not None
        }
        return RunResults(version=run.version, tasks=tasks)

    def _visible(self, caller: Caller, name: str) -> PipelineRow:
        with self.store.read() as session:
            return visible_pipeline(session, caller, name)

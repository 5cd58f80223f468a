"""Joins what Airflow and the store know of one run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from sqlalchemy import select

from airflow_nova.control.caller import Caller
from airflow_nova.control.manifests import Manifests
from airflow_nova.control.pipelines import visible_pipeline
from airflow_nova.control.policies.run_outputs import shown_result
from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.route_runs.tracker import RunTracker
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AttemptRow, RunRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.progress import RunStatus
from airflow_nova.resources.run_report import LoadReport, RunReport, TableProgress, TaskReport
from airflow_nova.resources.run_request import params_of
from airflow_nova.resources.run_views import TaskView
from airflow_nova.settings import Settings


@dataclass
class RunReports:
    settings: Settings
    store: Store
    manifests: Manifests
    scheduler: Scheduler
    tracker: RunTracker

    def get(self, caller: Caller, name: str, run_id: str) -> RunReport:
        with self.store.read() as session:
            pipeline = visible_pipeline(session, caller, name)
        # In this order, so that a run which is shown as ended has all its tasks and results.
        run, tasks = self.scheduler.run(name, run_id), self.scheduler.tasks(name, run_id)
        self.tracker.follow_active(name)
        facts = self.scheduler.run_facts(name, run_id)
        manifest = self.manifests.find(facts.release, name) if facts and facts.release else None
        defined = {task.name: task for task in manifest.pipeline.tasks} if manifest else {}
        of_run = select(RunRow.id).filter_by(pipeline_id=pipeline.id, run_id=run_id).scalar_subquery()
        with self.store.read() as session:
            attempts = select(AttemptRow).where(AttemptRow.run == of_run).order_by(AttemptRow.number)
            latest = {attempt.task: attempt for attempt in session.scalars(attempts)}
            routes = {
                row.task: row for row in session.scalars(select(RouteRunRow).where(RouteRunRow.run == of_run))
            }

        def report(view: TaskView) -> TaskReport:
            task, route = defined.get(view.task_id), routes.get(view.task_id)
            work = Work.of(latest.get(view.task_id))
            result = work.result if work.number >= view.last_attempt else None
            return TaskReport(
                **dict(view),
                kind=task.kind if task else None,
                upstream=manifest.upstream.get(view.task_id, []) if manifest else [],
                attempts=view.last_attempt,
                result=result and shown_result(self.settings, caller, result),
                load=_load(route, task.ingest, work) if route and task and task.ingest else None,
            )

        return RunReport(
            run=run,
            version=manifest.version if manifest else None,
            latest_version=pipeline.version,
            params=params_of(manifest.pipeline.params, facts.conf) if manifest and facts else {},
            tasks=[report(view) for view in tasks if view.state != "removed"],
        )


def _load(route: RouteRunRow, ingest: Ingest, work: Work) -> LoadReport:
    status = cast(RunStatus, route.status)
    tables = [
        TableProgress(
            name=each.name, status=each.status, rows=each.records, bytes=each.bytes, error=each.error
        )
        for each in work.table_states(ingest, status)
    ]
    return LoadReport(id=route.id, status=status, tables=tables)

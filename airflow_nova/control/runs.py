"""What a run's tasks did. Airflow holds the run's state; the store holds this."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy import select

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import visible_pipeline
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AttemptRow, RunRow
from airflow_nova.errors import NotFoundError
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.resources.results import RunResults, TaskResult
from airflow_nova.settings import Settings


@dataclass
class Runs:
    settings: Settings
    store: Store
    audit: Audit
    objects: FolderObjects
    publisher: Publisher
    scheduler: Scheduler

    def results(self, caller: Caller, name: str, run_id: str) -> RunResults:
        with self.store.read() as session:
            pipeline = visible_pipeline(session, caller, name)
            run = session.scalar(select(RunRow).filter_by(pipeline_id=pipeline.id, run_id=run_id))
            if run is None:
                raise NotFoundError("no such run, or none of its tasks has started")
            attempts = session.scalars(select(AttemptRow).filter_by(run=run.id).order_by(AttemptRow.number))
            latest = {attempt.task: attempt.result for attempt in attempts}
        tasks = {
            task: TaskResult.model_validate(result) for task, result in latest.items() if result is not None
        }
        return RunResults(version=run.version, tasks=tasks)

"""One pipeline at a time: reading, creating, changing, pausing and deleting it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import (
    Pipelines,
    current_pipeline,
    find_pipeline,
    live_pipelines,
    require_managed_here,
    seen_by,
    visible_pipeline,
)
from airflow_nova.control.principals import require_principal
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.scheduler import DagState, Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.errors import ConflictError
from airflow_nova.resources.deploy import Deployment, Provenance
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.run_views import RunOutcome, RunView

_RECENT_RUNS = 20
_NAME_TAKEN = "a pipeline with this name already exists"
_CHANGED = "the pipeline changed while you edited it: reload"


class Stored(NamedTuple):
    row: PipelineRow
    pipeline: Pipeline


@dataclass
class PipelineEdits:
    store: Store
    audit: Audit
    pipelines: Pipelines
    publisher: Publisher
    scheduler: Scheduler

    def visible(self, caller: Caller) -> list[PipelineRow]:
        with self.store.read() as session:
            return list(session.scalars(live_pipelines().where(seen_by(caller))))

    def get(self, caller: Caller, name: str) -> Stored:
        with self.store.read() as session:
            row = visible_pipeline(session, caller, name)
            return Stored(row, current_pipeline(session, row))

    def dags(self, rows: Collection[PipelineRow]) -> dict[str, DagState]:
        return self.scheduler.dags([row.name for row in rows])

    def recent_runs(self, row: PipelineRow) -> list[RunView]:
        return self.scheduler.recent_runs(row.name, _RECENT_RUNS)

    def run_states(self, rows: Collection[PipelineRow], most: int) -> dict[str, list[RunOutcome]]:
        return self.scheduler.run_states([row.name for row in rows], most)

    def require_schedulable(self, caller: Caller, group: str) -> None:
        caller.require_member(group)
        with self.store.read() as session:
            require_principal(session, group)

    def replaceable(self, caller: Caller, name: str, group: str) -> Stored | None:
        """The pipeline that a document of this name and group would update, or None if the name is free."""
        with self.store.read() as session:
            row = find_pipeline(session, name)
            if row is None:
                return None
            if row.owner_group != group or not caller.sees(group):
                raise ConflictError(_NAME_TAKEN)
            require_managed_here(row)
            return Stored(row, current_pipeline(session, row))

    def check(self, caller: Caller, pipeline: Pipeline) -> None:
        with self.store.read() as session:
            self.pipelines.check(session, caller, pipeline)

    def create(self, caller: Caller, pipeline: Pipeline, provenance: Provenance | None) -> PipelineRow:
        with (
            self.audit.attempt(caller, "pipeline.create", pipeline.name, **_audited(pipeline)),
            self.store.write() as session,
        ):
            caller.require_member(pipeline.owner_group)
            plan = self.pipelines.check(session, caller, pipeline)
            if find_pipeline(session, pipeline.name):
                raise ConflictError(_NAME_TAKEN)
            self.pipelines.creation_limit.take(session, caller)
            row = self.pipelines.save(session, caller, None, pipeline, plan)
            _stamp(row, caller, provenance)
        self.publisher.publish([row.name])
        return row

    def update(
        self, caller: Caller, pipeline: Pipeline, revision: str, provenance: Provenance | None
    ) -> PipelineRow:
        """`revision` is the one that the edit started from."""
        with (
            self.audit.attempt(caller, "pipeline.update", pipeline.name, **_audited(pipeline)),
            self.store.write() as session,
        ):
            row = self._managed_here(session, caller, pipeline.name)
            if resource_version(row) != revision:
                raise ConflictError(_CHANGED)
            self.pipelines.save(
                session, caller, row, pipeline, self.pipelines.check(session, caller, pipeline)
            )
            _stamp(row, caller, provenance)
        self.publisher.publish([row.name])
        return row

    def delete(self, caller: Caller, name: str) -> None:
        with self.audit.attempt(caller, "pipeline.delete", name), self.store.write() as session:
            self.pipelines.delete(self._managed_here(session, caller, name), caller.user)
        self.publisher.publish([name])

    def set_paused(self, caller: Caller, name: str, paused: bool) -> PipelineRow:
        with self.audit.attempt(caller, "pipeline.pause" if paused else "pipeline.resume", name):
            row = self.get(caller, name).row
            dag = self.dags([row]).get(name)
            if dag is None or not dag.loaded:
                raise ConflictError("the scheduler has not loaded this pipeline yet")
            self.scheduler.set_paused(caller, name, paused)
        return row

    def _managed_here(self, session: Session, caller: Caller, name: str) -> PipelineRow:
        row = visible_pipeline(session, caller, name)
        require_managed_here(row)
        return row


def resource_version(row: PipelineRow) -> str:
    """With the id, so that it does not fit another pipeline created under the same name."""
    return f"{row.id[:8]}-{row.revision}"


def _stamp(row: PipelineRow, caller: Caller, provenance: Provenance | None) -> None:
    if provenance is not None:
        origin = {"deployedBy": caller.display_name, "deployedAt": now(), "digest": row.digest}
        row.deployment = Deployment.model_validate(provenance.model_dump() | origin).model_dump(mode="json")


def _audited(pipeline: Pipeline) -> dict[str, Any]:
    published = (task.notebook for task in pipeline.tasks if task.notebook and task.notebook.name)
    return {
        "group": pipeline.owner_group,
        "statementLength": sum(len(task.sql or "") for task in pipeline.tasks),
        "cron": pipeline.schedule and pipeline.schedule.cron,
        "notebooks": [notebook.model_dump(include={"name", "object_version"}) for notebook in published],
    }

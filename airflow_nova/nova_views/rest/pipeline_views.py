"""A pipeline as listings and detail pages show it."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any, Literal

from airflow_nova.control.pipeline_edits import Stored
from airflow_nova.control.pipelines import is_modified
from airflow_nova.control.scheduler import DagState
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.nova_views.rest.pipeline_documents import OptionsDocument
from airflow_nova.nova_views.rest.shapes import Shape, omitted_if_empty
from airflow_nova.resources.managed_by import ManagedBy, manager_of
from airflow_nova.resources.pipeline import NAMESPACE
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS, pipeline_principal
from airflow_nova.resources.run_views import RunOutcome, RunView
from airflow_nova.resources.task import Task

_LOADING_TIME = timedelta(seconds=180)
_STATE_OF_RUN = {
    "queued": "running",
    "running": "running",
    "failed": "failed",
    "upstream_failed": "failed",
    "success": "succeeded",
}


class TaskSpec(Shape):
    name: str
    kind: str
    sql: str | None = omitted_if_empty()
    notebook: str | None = omitted_if_empty()
    object_version: str | None = omitted_if_empty()
    notebook_params: dict[str, str] | None = omitted_if_empty()
    depends_on: list[str] | None = omitted_if_empty()


class DeploymentView(Shape):
    bundle: str
    target: str
    revision: str | None = omitted_if_empty()
    deployed_by: str | None = omitted_if_empty()
    deployed_at: str | None = omitted_if_empty()
    modified: bool = omitted_if_empty(False)


class PipelineView(Shape):
    name: str
    title: str | None = omitted_if_empty(description="Its name in the ingestion API, if it has one there.")
    description: str | None = omitted_if_empty()
    namespace: str
    owner_group: str | None
    run_as: str | None
    schedule: str | None
    paused: bool
    loaded: bool
    state: Literal["loading", "not-loaded", "paused", "running", "failed", "succeeded", "idle"]
    next_run: datetime | None
    last_run: RunView | None
    recent_runs: list[RunOutcome] | None = omitted_if_empty(
        description="Newest first, if they were asked for."
    )
    tasks: list[TaskSpec]
    concurrency: Literal["Allow", "Forbid", "Replace"]
    created_at: datetime | None
    deployment: DeploymentView | None = omitted_if_empty()
    version: int
    managed_by: ManagedBy
    load_error: str | None = omitted_if_empty(description="Why Airflow could not make a DAG of it.")


class Retries(Shape):
    attempts: int
    backoff: str | None


class PipelineDetail(PipelineView):
    runs: list[RunView]
    params: dict[str, str]
    retries: Retries | None
    options: OptionsDocument


def pipeline_view(
    row: PipelineRow, dag: DagState | None, recent: list[RunOutcome] | None = None
) -> PipelineView:
    return PipelineView.model_validate(_view(row, dag) | {"recentRuns": recent})


def pipeline_detail(stored: Stored, dag: DagState | None, runs: list[RunView]) -> PipelineDetail:
    pipeline, options = stored.pipeline, stored.pipeline.options
    details = {
        "tasks": [_task_spec(task) for task in pipeline.tasks],
        "runs": runs,
        "params": pipeline.params,
        "retries": {"attempts": options.retries, "backoff": f"{options.backoff_minutes}m"},
        "options": OptionsDocument.of(pipeline),
    }
    return PipelineDetail.model_validate(_view(stored.row, dag) | details)


def _view(row: PipelineRow, dag: DagState | None) -> dict[str, Any]:
    """From the row alone, so that listing a thousand pipelines parses none of their definitions."""
    loaded = dag if dag and dag.loaded else None
    group = None if row.owner_group == ADMINISTRATORS else row.owner_group
    schedule = row.schedule if row.schedule and row.schedule.get("enabled", True) else None
    return {
        "name": row.name,
        "title": row.title,
        "description": row.description,
        "namespace": NAMESPACE,
        "ownerGroup": group,
        "runAs": group and pipeline_principal(group),
        "schedule": schedule and f"{schedule['cron']} ({schedule.get('timezone', 'UTC')})",
        "paused": bool(loaded and loaded.paused),
        "loaded": loaded is not None,
        "state": _state(row, dag),
        "nextRun": loaded and loaded.next_run,
        "lastRun": loaded and loaded.last_run,
        "tasks": [{"name": name, "kind": kind} for name, kind in row.task_kinds.items()],
        "concurrency": row.options.get("concurrency", "Forbid"),
        "createdAt": row.created_at,
        "deployment": row.deployment and row.deployment | {"modified": is_modified(row)},
        "version": row.version,
        "managedBy": manager_of(row.watched_file),
        "loadError": dag and dag.error,
    }


def _state(row: PipelineRow, dag: DagState | None) -> str:
    if dag is None or not dag.loaded:
        is_awaited = row.version and not (dag and dag.error) and now() - row.created_at <= _LOADING_TIME
        return "loading" if is_awaited else "not-loaded"
    if dag.paused:
        return "paused"
    return _STATE_OF_RUN.get(dag.last_run.state, "idle") if dag.last_run else "idle"


def _task_spec(task: Task) -> TaskSpec:
    notebook = task.notebook
    return TaskSpec(
        name=task.name,
        kind=task.kind,
        sql=task.sql,
        notebook=notebook and (notebook.name or notebook.file),
        object_version=notebook and notebook.object_version,
        notebook_params=notebook and notebook.params,
        depends_on=task.depends_on,
    )

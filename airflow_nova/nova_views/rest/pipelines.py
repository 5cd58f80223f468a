"""Pipelines, one at a time."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query

from airflow_nova.control.pipeline_edits import resource_version
from airflow_nova.control.pipelines import require_managed_here
from airflow_nova.control.services import Services
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.errors import ConfigError, ConflictError, UnavailableError
from airflow_nova.nova_views.rest.dependencies import CallerDep, PipelineNameDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.nova_views.rest.pipeline_documents import (
    PipelineDocument,
    PipelineState,
    PipelineUpdate,
    ScheduleDocument,
    check_name,
)
from airflow_nova.nova_views.rest.pipeline_views import (
    PipelineDetail,
    PipelineView,
    pipeline_detail,
    pipeline_view,
)
from airflow_nova.nova_views.rest.shapes import Shape
from airflow_nova.resources.history_views import Outline, VersionDiff, VersionList, VersionText
from airflow_nova.resources.managed_by import ManagedBy, manager_of
from airflow_nova.resources.pipeline import Pipeline

router = APIRouter(prefix="/pipelines")
_ONE = "/{namespace}/{name}"


class PipelineList(Shape):
    pipelines: list[PipelineView]


class PipelineSpec(Shape):
    document: PipelineDocument
    resource_version: str | None
    managed_by: ManagedBy
    editable: bool


class ScheduleChange(ScheduleDocument):
    enabled: bool = True


@router.get("")
def pipelines_list(
    caller: CallerDep,
    services: ServicesDep,
    recent: Annotated[int, Query(ge=0, le=20, description="How many `recentRuns` to give of each.")] = 0,
) -> PipelineList:
    """The pipelines of the caller's groups, or all for an administrator, by name."""
    rows = services.edits.visible(caller)
    dags = services.edits.dags(rows)
    runs = services.edits.run_states(rows, recent) if recent else {}
    return PipelineList(
        pipelines=[pipeline_view(row, dags.get(row.name), runs.get(row.name)) for row in rows]
    )


@router.post("", status_code=201)
def pipelines_create(body: PipelineDocument, caller: CallerDep, services: ServicesDep) -> PipelineView:
    """Create a pipeline of one statement, one published notebook, or `tasks`."""
    check_name(body.name)
    services.edits.require_schedulable(caller, body.owner_group)
    pipeline = body.to_pipeline(body.name, body.owner_group, None, services.notebooks.require_version)
    return pipeline_view(services.edits.create(caller, pipeline, body.checked_provenance()), None)


@router.get("/watched-problems")
def pipelines_watched_problems(caller: CallerDep, services: ServicesDep) -> dict[str, str]:
    """For administrators: why a file of the watched folder was not taken in, by file name."""
    return services.watched.problems(caller)


@router.get(_ONE)
def pipelines_get(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> PipelineDetail:
    """One pipeline with its tasks, options and latest 20 runs."""
    stored = services.edits.get(caller, name)
    dag = services.edits.dags([stored.row]).get(name)
    return pipeline_detail(stored, dag, services.edits.recent_runs(stored.row) if dag else [])


@router.put(_ONE)
def pipelines_update(
    name: PipelineNameDep, body: PipelineUpdate, caller: CallerDep, services: ServicesDep
) -> PipelineView:
    """Replace a pipeline's editable state. With `resourceVersion`, only if no one has changed it since."""
    row, before = services.edits.get(caller, name)
    require_managed_here(row)
    require_same_kind(body, before)
    pipeline = body.to_pipeline(name, row.owner_group, before, services.notebooks.require_version)
    revision = resource_version(row) if body.resource_version is None else body.resource_version
    row = services.edits.update(caller, pipeline, revision, body.checked_provenance())
    with suppress(UnavailableError):  # The write has succeeded whether or not the scheduler answers.
        return _fresh_view(services, row)
    return pipeline_view(row, None)


@router.delete(_ONE, status_code=204)
def pipelines_delete(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> None:
    """Delete a pipeline. Its tables stay."""
    services.edits.delete(caller, name)


@router.post(_ONE + "/pause")
@in_own_threads
def pipelines_pause(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> PipelineView:
    """Stop starting runs."""
    return _fresh_view(services, services.edits.set_paused(caller, name, True))


@router.post(_ONE + "/resume")
@in_own_threads
def pipelines_resume(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> PipelineView:
    """Start runs again."""
    return _fresh_view(services, services.edits.set_paused(caller, name, False))


@router.get(_ONE + "/spec")
def pipelines_spec(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> PipelineSpec:
    """The pipeline as a document for a create or an update. `editable` is false if it needs `tasks`."""
    row, pipeline = services.edits.get(caller, name)
    return PipelineSpec(
        document=PipelineDocument.of(pipeline),
        resource_version=resource_version(row),
        managed_by=manager_of(row.watched_file),
        editable=row.watched_file is None and pipeline.single_task_kind is not None,
    )


@router.put(_ONE + "/schedule", status_code=204)
def pipelines_schedule_put(
    name: PipelineNameDep, body: ScheduleChange, caller: CallerDep, services: ServicesDep
) -> None:
    """Set the schedule of a pipeline of any kind, or turn it off, and change nothing else."""
    row, pipeline = services.edits.get(caller, name)
    before = pipeline.schedule
    # A bundle's cron may fire more often than this face allows, and must still be able to stop and resume.
    if before and (before.cron, before.timezone) == (body.cron, body.timezone):
        schedule = before
    else:
        schedule = body.checked()
    kept = {"overlap": before.overlap} if before else {}
    schedule = schedule.model_copy(update={"enabled": body.enabled, **kept})
    services.graphs.set_schedule(caller, row.id, schedule, is_new=not before, may_overlap=False)


@router.get(_ONE + "/outline")
def pipelines_outline(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> Outline:
    """The order of a pipeline's tasks, what starts it, what it writes, and where it is edited."""
    return services.runs.history.outline(caller, name)


@router.get(_ONE + "/versions")
def pipelines_versions(name: PipelineNameDep, caller: CallerDep, services: ServicesDep) -> VersionList:
    """Newest first. New tasks, params, files or a new trigger make one; a new schedule does not."""
    return VersionList(versions=services.runs.history.versions(caller, name))


@router.get(_ONE + "/versions/{number}")
def pipelines_version_get(
    name: PipelineNameDep, number: int, caller: CallerDep, services: ServicesDep
) -> VersionText:
    """What one version defines."""
    return services.runs.history.version(caller, name, number)


@router.get(_ONE + "/versions/{number}/diff")
def pipelines_version_diff(
    name: PipelineNameDep,
    number: int,
    caller: CallerDep,
    services: ServicesDep,
    since: Annotated[int | None, Query(description="The version before when omitted; 0 is nothing.")] = None,
) -> VersionDiff:
    """The parts in which a version differs from another, line by line."""
    before = number - 1 if since is None else since
    return VersionDiff(changes=services.runs.history.diff(caller, name, before, number))


def require_same_kind(document: PipelineState, before: Pipeline) -> None:
    """So that a form for one statement cannot overwrite what it never showed."""
    kind = before.single_task_kind
    if document.tasks and document.kind == "tasks":
        return
    if kind is None:
        raise ConflictError("this pipeline is more than one statement or notebook; send its `tasks`")
    if document.kind != kind:
        raise ConfigError(f"this pipeline runs a {kind}")


def _fresh_view(services: Services, row: PipelineRow) -> PipelineView:
    return pipeline_view(row, services.edits.dags([row]).get(row.name))

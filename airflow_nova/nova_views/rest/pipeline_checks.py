"""Answers about a pipeline that has not been saved. Nothing here writes."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import is_modified
from airflow_nova.control.services import Services
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError, NotFoundError
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.pipeline_documents import PipelineDocument, ScheduleDocument, check_name
from airflow_nova.nova_views.rest.pipelines import require_same_kind
from airflow_nova.nova_views.rest.shapes import Shape, omitted_if_empty
from airflow_nova.resources.schedule import PREVIEW_COUNT

router = APIRouter(prefix="/pipelines")
_MOST_PREVIEWED = 10


class Refusal(Shape):
    message: str


class Verdict(Shape):
    ok: bool
    action: Literal["create", "update"] | None = omitted_if_empty()
    errors: list[Refusal] = Field(default=[])
    changes: list[str] = Field(default=[])
    next_runs: list[datetime] = Field(default=[])
    modified: bool = omitted_if_empty(False)


class PreviewRequest(ScheduleDocument):
    count: int | None = None


class Preview(Shape):
    runs: list[datetime]


@router.post("/validate")
def pipelines_validate(body: PipelineDocument, caller: CallerDep, services: ServicesDep) -> Verdict:
    """Whether this document would create or update a pipeline, or the first rule that refuses it."""
    try:
        return _verdict(body, caller, services)
    except (ConfigError, ConflictError, ForbiddenError, NotFoundError) as error:
        return Verdict(ok=False, errors=[Refusal(message=str(error))])


@router.post("/preview-schedule")
def pipelines_preview_schedule(body: PreviewRequest) -> Preview:
    """A cron's next fire times, within a year. A skipped time is no run, and a repeated one runs once."""
    schedule, count = body.checked(), PREVIEW_COUNT if body.count is None else body.count
    if not 1 <= count <= _MOST_PREVIEWED:
        raise ConfigError(f"count is {count}; use 1 to {_MOST_PREVIEWED}")
    return Preview(runs=schedule.preview(count))


def _verdict(document: PipelineDocument, caller: Caller, services: Services) -> Verdict:
    name, group, require_version = document.name, document.owner_group, services.notebooks.require_version
    check_name(name)
    services.edits.require_schedulable(caller, group)
    document.to_pipeline(name, group, None, require_version)
    provenance = document.checked_provenance()
    stored = services.edits.replaceable(caller, name, group)
    pipeline = document.to_pipeline(name, group, stored and stored.pipeline, require_version)
    services.edits.check(caller, pipeline)
    next_runs = pipeline.schedule.preview() if pipeline.schedule else []
    if stored is None:
        return Verdict(ok=True, action="create", next_runs=next_runs)
    require_same_kind(document, stored.pipeline)
    changes = pipeline.differences(stored.pipeline)
    if provenance and not provenance.model_dump().items() <= (stored.row.deployment or {}).items():
        changes.append("deployment")
    return Verdict(
        ok=True, action="update", changes=changes, next_runs=next_runs, modified=is_modified(stored.row)
    )

"""Pipelines and their schedules: the parts that change in place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

from airflow_nova.control.routes import schedule_id
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.ingestion_rpc.enums import ExecutionMode, require_bounded
from airflow_nova.nova_views.ingestion_rpc.graphs import Version
from airflow_nova.nova_views.ingestion_rpc.listing import ROW_KEYS, ListRequest
from airflow_nova.nova_views.ingestion_rpc.messages import TENANT, Audited, ById, Message, Millis, Prefixed
from airflow_nova.nova_views.ingestion_rpc.registry import Answer, Call, rpc
from airflow_nova.nova_views.ingestion_rpc.runs import last_fires, last_runs
from airflow_nova.nova_views.ingestion_rpc.workers import WorkerConfiguration
from airflow_nova.resources.problems import validated
from airflow_nova.resources.schedule import Schedule


class ScheduleConfig(Message):
    cron: str = ""
    timezone: str = ""
    is_enabled: bool = False
    overlap_policy: Annotated[
        Literal["skip", "allow"] | None, Prefixed("PIPELINE_SCHEDULE_OVERLAP_POLICY_")
    ] = None

    def checked(self, default_overlap: str = "skip") -> Schedule:
        if re.search("[A-Za-z@]", self.cron):
            raise ConfigError("schedule.cron: write five numeric fields, with no names or macros")
        fields = {"cron": self.cron, "timezone": self.timezone or "UTC", "enabled": self.is_enabled}
        return validated(Schedule, fields | {"overlap": self.overlap_policy or default_overlap}, "schedule")


class PipelineSchedule(Message):
    id: str
    pipeline_id: str
    config: ScheduleConfig
    next_fire_at: Millis | None
    last_fired_at: Millis | None


class Pipeline(Audited):
    id: str
    tenant_id: str = TENANT
    name: str
    description: str
    worker_configuration: WorkerConfiguration | None
    execution_mode: ExecutionMode = "bounded"
    current_version: Version | None = None
    versions: list[Version] | None = None
    last_run: Any = None
    schedule: PipelineSchedule | None = None


class Includes(Message):
    include_versions: bool = False
    include_last_run: bool = False
    include_schedule: bool = False


class CreatePipelineRequest(Message):
    name: str = ""
    description: str = ""
    schedule: ScheduleConfig | None = None
    worker_configuration: WorkerConfiguration = WorkerConfiguration()
    execution_mode: ExecutionMode = None


class UpdatePipelineRequest(Message):
    """What it omits stays as it is."""

    pipeline_id: str = ""
    name: str = ""
    description: str | None = None
    worker_configuration: WorkerConfiguration | None = None
    execution_mode: ExecutionMode = None


class GetPipelineRequest(ById, Includes):
    pass


class ListPipelinesRequest(ListRequest, Includes):
    include_deleted: bool = False


class ScheduleRequest(Message):
    pipeline_id: str = ""
    schedule: ScheduleConfig = ScheduleConfig()


@rpc
def create_pipeline(call: Call, request: CreatePipelineRequest) -> Answer:
    require_bounded(request.execution_mode)
    row = call.services.graphs.create(
        call.caller,
        call.group,
        request.name,
        description=request.description,
        schedule=request.schedule and request.schedule.checked(),
        workers=request.worker_configuration.checked(),
    )
    [pipeline] = _pipelines(call, [row], Includes(include_schedule=True))
    return {"pipeline": pipeline, "schedule": pipeline.schedule}


@rpc
def update_pipeline(call: Call, request: UpdatePipelineRequest) -> Answer:
    require_bounded(request.execution_mode)
    parts: dict[str, Any] = request.model_dump(include={"description"}, exclude_none=True)
    if request.worker_configuration is not None:
        parts["workers"] = request.worker_configuration.checked()
    row = call.services.graphs.update(call.caller, request.pipeline_id, request.name, **parts)
    return {"pipeline": _pipelines(call, [row], Includes())[0]}


@rpc
def get_pipeline(call: Call, request: GetPipelineRequest) -> Answer:
    return {"pipeline": _pipelines(call, [call.services.graphs.get(call.caller, request.id)], request)[0]}


@rpc
def list_pipelines(call: Call, request: ListPipelinesRequest) -> Answer:
    rows, pagination = request.page(
        call.services.graphs.visible(call.caller, request.include_deleted), ROW_KEYS
    )
    return {"pipelines": _pipelines(call, rows, request), "pagination": pagination}


@rpc
def delete_pipeline(call: Call, request: ById) -> Answer:
    call.services.graphs.delete(call.caller, request.id)
    return {}


@rpc
def create_pipeline_schedule(call: Call, request: ScheduleRequest) -> Answer:
    return _set_schedule(call, request, is_new=True)


@rpc
def update_pipeline_schedule(call: Call, request: ScheduleRequest) -> Answer:
    return _set_schedule(call, request, is_new=False)


def _set_schedule(call: Call, request: ScheduleRequest, is_new: bool) -> Answer:
    graphs, config = call.services.graphs, request.schedule
    is_queueing = _queues_fires(graphs.get(call.caller, request.pipeline_id))
    schedule = config.checked("allow" if is_queueing else "skip")
    may_overlap = config.overlap_policy == "allow"
    row = graphs.set_schedule(
        call.caller, request.pipeline_id, schedule, is_new=is_new, may_overlap=may_overlap
    )
    return {"schedule": _schedule(row, last_fires(call, [row.id]).get(row.id))}


def _pipelines(call: Call, rows: Sequence[PipelineRow], includes: Includes) -> list[Pipeline]:
    ids = [row.id for row in rows]
    runs = last_runs(call, ids) if includes.include_last_run else {}
    fires = last_fires(call, ids) if includes.include_schedule else {}
    most = None if includes.include_versions else 1
    wanted = [(row, number) for row in rows for number in islice(range(row.version, 0, -1), most)]
    versions: dict[str, list[Version]] = {row.id: [] for row in rows}
    for version in call.services.graphs.versions(wanted):
        versions[version.row.pipeline_id].append(Version.of(version))
    return [
        Pipeline(
            id=row.id,
            name=row.display_name,
            description=row.description,
            worker_configuration=row.workers and WorkerConfiguration.model_validate(row.workers),
            current_version=next(iter(versions[row.id]), None),
            versions=versions[row.id] if includes.include_versions else None,
            last_run=runs.get(row.id),
            schedule=_schedule(row, fires.get(row.id)) if includes.include_schedule else None,
            **Audited.fields_of(row),
        )
        for row in rows
    ]


def _queues_fires(row: PipelineRow) -> bool:
    """A bundle's default, for which there is no policy: a fire waits for the run before it."""
    keeps_fires = row.schedule is not None and Schedule.model_validate(row.schedule).overlap == "allow"
    return keeps_fires and row.options.get("concurrency") != "Allow"


def _schedule(row: PipelineRow, last_fire: datetime | None) -> PipelineSchedule | None:
    if row.schedule is None or row.deleted_at:
        return None
    schedule = Schedule.model_validate(row.schedule)
    config = ScheduleConfig(
        cron=schedule.cron,
        timezone=schedule.timezone,
        is_enabled=schedule.enabled,
        overlap_policy=None if _queues_fires(row) else schedule.overlap,
    )
    return PipelineSchedule(
        id=schedule_id(row.id),
        pipeline_id=row.id,
        config=config,
        next_fire_at=next(schedule.fires_after(now()), None) if schedule.enabled else None,
        last_fired_at=last_fire,
    )

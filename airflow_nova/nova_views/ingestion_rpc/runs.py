"""Runs. Here a run is one route's part in a run of its pipeline."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import Field

from airflow_nova.control.route_runs.listing import Order, RouteRun, RunFilter
from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.ingestion_rpc.enums import ExecutionMode, require_bounded
from airflow_nova.nova_views.ingestion_rpc.listing import ListRequest, SortBy
from airflow_nova.nova_views.ingestion_rpc.messages import TENANT, Int64, Message, Millis, Prefixed
from airflow_nova.nova_views.ingestion_rpc.registry import Answer, Call, rpc
from airflow_nova.nova_views.ingestion_rpc.workers import WorkerConfiguration
from airflow_nova.resources.progress import RunStatus

Status = Annotated[RunStatus | None, Prefixed("RUN_STATUS_")]
_ORDERS: dict[SortBy, Order] = {"created_at": "created_at", "updated_at": "updated_at"}
_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_MILLISECOND = 2**47


class Run(Message):
    id: str
    tenant_id: str = TENANT
    pipeline_id: str
    pipeline_version_id: str
    source_connection_id: str
    sink_connection_id: str
    status: Status
    records: Int64
    bytes: Int64
    error: str | None = None
    created_at: Millis
    scheduled_at: Millis | None = None
    requested_at: Millis | None = None
    started_at: Millis | None = None
    ended_at: Millis | None = None
    updated_at: Millis
    cpu_seconds: float
    memory_peak_bytes: Int64
    execution_mode: ExecutionMode = "bounded"


class EdgeRun(Message):
    pipeline_edge_key: str
    run: Run


class ResourceState(Message):
    resource_name: str
    status: Status
    records: Int64
    bytes: Int64
    error: str | None = None


class Snapshot(Message):
    run: Run
    resources: list[ResourceState]
    at_seq: Int64


class RunOptions(Message):
    """The engine sizes its own batches and workers, so the other options are accepted and ignored."""

    execution_mode: ExecutionMode = None


class RunPipelineRequest(Message):
    pipeline_id: str = ""
    client_token: str = ""
    options: RunOptions = RunOptions()
    worker_configuration: WorkerConfiguration | None = None


class GetRunRequest(Message):
    run_id: str = ""


class SignalRunRequest(GetRunRequest):
    signal: Annotated[Literal["pause", "resume", "cancel", "stop"] | None, Prefixed("RUN_SIGNAL_")] = None


class ListRunsRequest(ListRequest):
    pipeline_id: str = ""
    pipeline_version_id: str = ""
    status: list[Status] = Field(default=[])
    since_ms: Int64 = 0
    until_ms: Int64 = 0


@rpc
def run_pipeline(call: Call, request: RunPipelineRequest) -> Answer:
    require_bounded(request.options.execution_mode)
    runs, workers = call.services.runs, request.worker_configuration
    run = runs.starts.start_once(
        call.caller, request.pipeline_id, request.client_token, workers.checked() if workers else None
    )
    routes = runs.routes.of_run(run)
    return {"edgeRuns": [EdgeRun(pipeline_edge_key=each.route.key, run=_run(each)) for each in routes]}


@rpc
def get_run(call: Call, request: GetRunRequest) -> Answer:
    found, tables = call.services.runs.routes.get(call.caller, request.run_id)
    resources = [
        ResourceState(resource_name=name, status=status, records=records, bytes=size, error=error)
        for name, status, records, size, error in tables
    ]
    return {"snapshot": Snapshot(run=_run(found), resources=resources, at_seq=found.row.revision)}


@rpc
def list_runs(call: Call, request: ListRunsRequest) -> Answer:
    wanted = RunFilter(
        request.pipeline_id,
        request.pipeline_version_id,
        [status for status in request.status if status],
        _moment(request.since_ms),
        _moment(request.until_ms),
        request.search,
    )
    order = request.sort_key(_ORDERS) or "listed_at"
    found, total = call.services.runs.routes.page(
        call.caller, wanted, order, request.descending, lambda total: request.window(total)[:2]
    )
    return {"runs": list(map(_run, found)), "pagination": request.window(total).pagination}


@rpc
def signal_run(call: Call, request: SignalRunRequest) -> Answer:
    if request.signal is None:
        raise ConfigError("signal: give RUN_SIGNAL_PAUSE, RUN_SIGNAL_RESUME or RUN_SIGNAL_CANCEL")
    if request.signal == "stop":
        raise ConfigError("signal: RUN_SIGNAL_STOP is for continuous runs; use RUN_SIGNAL_CANCEL")
    call.services.runs.signals.send(call.caller, request.run_id, request.signal)
    return {}


def last_runs(call: Call, pipeline_ids: Collection[str]) -> dict[str, Run]:
    found = call.services.runs.routes.last_runs(pipeline_ids)
    return {pipeline_id: _run(run) for pipeline_id, run in found.items()}


def last_fires(call: Call, pipeline_ids: Collection[str]) -> dict[str, datetime]:
    return call.services.runs.routes.last_fires(pipeline_ids)


def _moment(milliseconds: int) -> datetime | None:
    bounded = min(max(milliseconds, 0), _LAST_MILLISECOND)
    return _EPOCH + timedelta(milliseconds=bounded) if milliseconds else None


def _run(found: RouteRun) -> Run:
    row, route = found
    return Run(
        id=row.id,
        pipeline_id=row.pipeline_id,
        pipeline_version_id=row.version_id,
        source_connection_id=route.source_connection_id,
        sink_connection_id=route.sink_connection_id,
        status=row.status,
        records=row.records,
        bytes=row.bytes,
        error=row.error,
        created_at=row.created_at,
        scheduled_at=row.scheduled_at,
        requested_at=row.requested_at,
        started_at=row.started_at,
        ended_at=row.ended_at,
        updated_at=row.updated_at,
        cpu_seconds=row.cpu_seconds,
        memory_peak_bytes=row.memory_peak_bytes,
    )

"""A pipeline's runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, JsonValue

from airflow_nova.nova_views.rest.dependencies import CallerDep, PipelineNameDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.resources.base import Model
from airflow_nova.resources.results import RunResults
from airflow_nova.resources.run_report import RunReport
from airflow_nova.resources.run_views import Backfill, LogPage, RunDetail, RunPage, RunState, RunView

router = APIRouter(prefix="/pipelines")
_RUN = "/{namespace}/{name}/runs/{run_id}"


class StartRequest(Model):
    date: str | None = None
    """The run's `${run.date}`, as YYYY-MM-DD. Now when omitted."""
    params: dict[str, str] = Field(default={})
    """Values in place of the pipeline's defaults."""
    reload: list[str] = Field(default=[])
    """Tables that this run loads afresh, by their names in the source or in the destination."""
    idempotency_key: str | None = Field(default=None, pattern=r"^[!-~]{1,200}$")
    """Sent again, it answers with the run that it started, and starts no other."""


class BackfillRequest(Model):
    first: str = Field(alias="from")
    """The first day, as YYYY-MM-DD."""
    last: str = Field(alias="to")
    """The last day, which is included."""
    tasks: list[str] | None = None
    """Run only these, and skip the others."""
    params: dict[str, str] = Field(default={})


class RetryRequest(Model):
    latest_version: bool = False
    """Use the pipeline as it is now, and not as it was when the run started."""


@router.get("/runs")
def pipelines_runs_list(
    caller: CallerDep,
    services: ServicesDep,
    pipeline: str | None = None,
    owner_group: Annotated[str | None, Query(alias="ownerGroup")] = None,
    state: RunState | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$")] = None,
) -> RunPage:
    """The runs of every pipeline that you may see, newest first. Pass `nextCursor` as `cursor` for more."""
    return services.runs.page(caller, pipeline, owner_group, state, limit, cursor)


@router.post("/{namespace}/{name}/runs", status_code=201)
@in_own_threads
def pipelines_run_trigger(
    name: PipelineNameDep, caller: CallerDep, services: ServicesDep, body: StartRequest | None = None
) -> RunView:
    """Start a run of the pipeline as it is now, optionally for a date or with parameters.

    409 if it is not loaded, is paused, or is already running and does not allow overlap. 429 past your
    limit of starts a minute.
    """
    body = body or StartRequest()
    return services.runs.starts.start(
        caller, name, body.date, body.params, reload=body.reload, key=body.idempotency_key
    )


@router.post("/{namespace}/{name}/backfill", status_code=201)
@in_own_threads
def pipelines_backfill(
    name: PipelineNameDep, body: BackfillRequest, caller: CallerDep, services: ServicesDep
) -> Backfill:
    """Queue a run for each time the schedule was due in a range of days, or for each day if it has none."""
    return services.runs.starts.backfill(caller, name, body.first, body.last, body.tasks, body.params)


@router.get(_RUN)
def pipelines_run_get(
    name: PipelineNameDep, run_id: str, caller: CallerDep, services: ServicesDep
) -> RunDetail:
    """A run and its tasks, in the order in which they started."""
    return services.runs.get(caller, name, run_id)


@router.post(f"{_RUN}/stop")
@in_own_threads
def pipelines_run_stop(
    name: PipelineNameDep, run_id: str, caller: CallerDep, services: ServicesDep
) -> RunView:
    """Mark a queued or running run as failed. Its query, load or kernel is cancelled a moment later."""
    return services.runs.stop(caller, name, run_id)


@router.post(f"{_RUN}/retry")
@in_own_threads
def pipelines_run_retry(
    name: PipelineNameDep,
    run_id: str,
    caller: CallerDep,
    services: ServicesDep,
    body: RetryRequest | None = None,
) -> RunView:
    """Run again those tasks of a failed run that did not succeed."""
    return services.runs.starts.retry(caller, name, run_id, bool(body and body.latest_version))


@router.get(f"{_RUN}/results")
def pipelines_run_results(
    name: PipelineNameDep, run_id: str, caller: CallerDep, services: ServicesDep
) -> RunResults:
    """The version that a run ran, and its tasks' tables, checks and errors."""
    return services.runs.results(caller, name, run_id)


@router.get(f"{_RUN}/report")
def pipelines_run_report(
    name: PipelineNameDep, run_id: str, caller: CallerDep, services: ServicesDep
) -> RunReport:
    """A run with each task's place in the graph, state and result, and each loaded table's progress."""
    return services.runs.reports.get(caller, name, run_id)


@router.get(_RUN + "/tasks/{task_id}/logs")
@in_own_threads
def pipelines_run_task_logs(
    name: PipelineNameDep,
    run_id: str,
    task_id: str,
    caller: CallerDep,
    services: ServicesDep,
    token: Annotated[str | None, Query(description="The `nextToken` of the page before.")] = None,
    attempt: Annotated[int | None, Query(alias="try", description="The last one when omitted.")] = None,
) -> LogPage:
    """A page of a task's log, of up to 2,000 lines and 512 KiB."""
    return services.runs.logs(caller, name, run_id, task_id, attempt, token)


@router.get(_RUN + "/tasks/{task_id}/notebook", response_model=dict[str, JsonValue])
def pipelines_run_task_notebook(
    name: PipelineNameDep, run_id: str, task_id: str, caller: CallerDep, services: ServicesDep
) -> Response:
    """A notebook task's executed copy, also if it failed or was stopped."""
    return Response(services.runs.notebook(caller, name, run_id, task_id), media_type="application/json")

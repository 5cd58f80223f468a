"""What a running task calls."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from airflow_nova.control.task_gateway import Attempt
from airflow_nova.nova_views.rest.dependencies import Bearer, ServicesDep, body_chunks
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.fan_out import Roster
from airflow_nova.resources.progress import Progress
from airflow_nova.resources.results import TableResult, TaskResult

router = APIRouter(prefix="/tasks/{pipeline}/{run_id}/{task}")


def _attempt(pipeline: str, run_id: str, task: str, bearer: Bearer, services: ServicesDep) -> Attempt:
    return services.tasks.sign_in(pipeline, run_id, task, bearer.credentials if bearer else "")


def _stopped_or_running(
    pipeline: str, run_id: str, task: str, bearer: Bearer, services: ServicesDep
) -> Attempt:
    return services.tasks.sign_in(
        pipeline, run_id, task, bearer.credentials if bearer else "", even_stopped=True
    )


AttemptDep = Annotated[Attempt, Depends(_attempt)]


@router.post("/begin")
def task_begin(attempt: AttemptDep, services: ServicesDep) -> list[TableResult]:
    return services.tasks.begin(attempt)


@router.get("/connection")
def task_connection(name: str, attempt: AttemptDep, services: ServicesDep) -> Connection:
    if attempt.task.recipe and attempt.task.recipe.project:
        return services.projects.pins.connection(attempt, name)
    return services.tasks.connection(attempt, name)


@router.get("/roster")
def task_roster(attempt: AttemptDep, services: ServicesDep) -> Roster:
    return services.tasks.roster(attempt)


@router.post("/recipe")
def task_recipe(pin: str, attempt: AttemptDep, services: ServicesDep) -> Response:
    task = services.projects.pins.recipe_task(attempt, pin)
    return Response(task.model_dump_json(exclude_defaults=True), media_type="application/json")


@router.get("/notebook")
def task_published_notebook(attempt: AttemptDep, services: ServicesDep) -> Response:
    return Response(services.tasks.published_notebook(attempt), media_type="application/json")


@router.put("/notebook")
def task_notebook(
    request: Request, attempt: Annotated[Attempt, Depends(_stopped_or_running)], services: ServicesDep
) -> str:
    return services.tasks.keep_notebook(attempt, body_chunks(request))


@router.post("/progress", status_code=204)
async def task_progress(
    request: Request, attempt: Annotated[Attempt, Depends(_stopped_or_running)], services: ServicesDep
) -> None:
    news = Progress.model_validate_json(await request.body())
    await run_in_threadpool(services.tasks.report, attempt, news)


@router.put("/result")
async def task_result(request: Request, attempt: AttemptDep, services: ServicesDep) -> bool:
    # Read here, as FastAPI would read a declared body before anyone has signed in.
    result = TaskResult.model_validate_json(await request.body())
    return await run_in_threadpool(services.tasks.finish, attempt, result)

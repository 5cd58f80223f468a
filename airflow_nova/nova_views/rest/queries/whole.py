"""Statements that are answered in the request that brings them."""

from __future__ import annotations

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from airflow_nova.control.queries import Query, QueryResult
from airflow_nova.control.queries.keywords import is_explainable
from airflow_nova.errors import SqlError
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.pipeline_documents import checked_statement, filled_for_check
from airflow_nova.nova_views.rest.shapes import Shape, omitted_if_none

router = APIRouter()


class QueryRequest(Shape):
    sql: str


class CheckRequest(QueryRequest):
    params: dict[str, str] = Field(default={})


class CheckAnswer(Shape):
    checked: bool
    ok: bool | None = omitted_if_none()
    message: str | None = omitted_if_none()


@router.post("/query", response_model=QueryResult)
async def query_run(
    body: QueryRequest, request: Request, caller: CallerDep, services: ServicesDep
) -> Response:
    """Runs one statement as the caller, and answers when it has ended. Hanging up cancels it.

    Past 50,000 rows or 64 MiB the answer is cut, and `truncated` says so. A full warehouse is a 429.
    """
    query = await run_in_threadpool(services.queries.start, caller, body.sql, "stardelt-nova")
    await _until_ended(query, request)
    return Response(await run_in_threadpool(query.as_json), media_type="application/json")


@router.post("/pipelines/check")
async def pipelines_check(
    body: CheckRequest, request: Request, caller: CallerDep, services: ServicesDep
) -> CheckAnswer:
    """What the engine says to EXPLAIN of a pipeline's statement, with its placeholders filled. Nothing runs.

    Only queries, INSERT, UPDATE, DELETE, MERGE and CREATE TABLE AS can be checked.
    """

    def start() -> Query | None:
        sql = filled_for_check(checked_statement(body.sql, body.params), body.params)
        if not is_explainable(sql):
            return None
        return services.queries.start(caller, f"EXPLAIN {sql}", "nova-schedule-check")

    if (query := await run_in_threadpool(start)) is None:
        return CheckAnswer(checked=False)
    await _until_ended(query, request)
    try:
        query.summary()
    except SqlError as error:
        return CheckAnswer(checked=True, ok=False, message=str(error))
    return CheckAnswer(checked=True, ok=True)


async def _until_ended(query: Query, request: Request) -> None:
    async def cancel_on_hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        query.cancel()

    watch = asyncio.create_task(cancel_on_hang_up())
    try:
        await asyncio.wrap_future(query.ended)
    finally:
        watch.cancel()

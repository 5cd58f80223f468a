"""Statements that outlive a request."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import Future
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import NonNegativeInt

from airflow_nova.control.queries.views import HeldStatement, Statement, StatementChunk
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.shapes import Shape

router = APIRouter(prefix="/statements")
_JSON, _CSV = "application/json", "text/csv"
_SUBMIT_WAIT_SECONDS = 5
_MOST_WAIT_SECONDS = 30
_POLL_SECONDS = 0.2


class Submission(Shape):
    sql: str
    wait_seconds: NonNegativeInt | None = None
    max_rows: NonNegativeInt | None = None


class HeldStatements(Shape):
    statements: list[HeldStatement]


@router.get("")
def statements_list(caller: CallerDep, services: ServicesDep) -> HeldStatements:
    """The caller's statements, at most ten. Each is held until it is cancelled, or idle for an hour."""
    return HeldStatements(statements=services.queries.statements.all(caller))


@router.post(
    "", response_model=Statement, responses={202: {"model": Statement, "description": "Not ended yet."}}
)
async def statements_submit(body: Submission, caller: CallerDep, services: ServicesDep) -> Response:
    """Starts a statement, and waits `waitSeconds` (5; at most 30) for its end. One that fails is a 200 too.

    It keeps `maxRows` rows (at most 100,000) or 64 MiB. An eleventh statement or a full warehouse is a 429.
    """
    statements = services.queries.statements
    execution = await run_in_threadpool(statements.submit, caller, body.sql, body.max_rows)
    await _wait(execution.ended, _SUBMIT_WAIT_SECONDS if body.wait_seconds is None else body.wait_seconds)
    has_ended, answer = await run_in_threadpool(statements.first_answer, execution)
    return Response(answer, 200 if has_ended else 202, media_type=_JSON)


@router.get("/{id}", response_model=Statement)
async def statements_get(
    id: str,
    caller: CallerDep,
    services: ServicesDep,
    wait_seconds: Annotated[int, Query(alias="waitSeconds", ge=0)] = 0,
) -> Response:
    """A statement's state, after waiting up to 30 seconds for its end. Five minutes unasked cancel it."""
    statements = services.queries.statements
    deadline = time.monotonic() + min(wait_seconds, _MOST_WAIT_SECONDS)
    await _wait(statements.ending(caller, id), wait_seconds)
    while time.monotonic() < deadline and await run_in_threadpool(statements.runs_elsewhere, caller, id):
        await asyncio.sleep(_POLL_SECONDS)
    return Response(await run_in_threadpool(statements.get, caller, id), media_type=_JSON)


@router.delete("/{id}", status_code=204)
def statements_cancel(id: str, caller: CallerDep, services: ServicesDep) -> None:
    """Stops one of the caller's statements and forgets it. Any other id is a 204 as well."""
    services.queries.statements.cancel(caller, id)


@router.get(
    "/{id}/chunks/{n}",
    response_model=StatementChunk,
    responses={200: {"content": {_CSV: {"schema": {"type": "string"}}}}},
)
def statements_chunk_get(
    id: str, n: int, request: Request, caller: CallerDep, services: ServicesDep
) -> Response:
    """1,000 rows, counted from chunk 0. With `Accept: text/csv` the chunks, joined, are one CSV file."""
    statements = services.queries.statements
    if _CSV in request.headers.get("accept", "").lower():
        return Response(statements.chunk_as_csv(caller, id, n), media_type=_CSV)
    return Response(statements.chunk(caller, id, n), media_type=_JSON)


async def _wait(ending: Future[Any] | None, seconds: int) -> None:
    if ending and seconds:
        await asyncio.wait([asyncio.wrap_future(ending)], timeout=min(seconds, _MOST_WAIT_SECONDS))

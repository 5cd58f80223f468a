"""What routes ask for: the services, the caller, and a raw body."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated
from urllib.parse import urlsplit

from anyio import from_thread
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from airflow_nova.control.caller import Caller
from airflow_nova.control.services import Services
from airflow_nova.errors import ForbiddenError, NotFoundError
from airflow_nova.resources.pipeline import NAMESPACE

# Takes the request and its bearer token, if it has one. Raises NotSignedInError.
Authenticate = Callable[[Request, HTTPAuthorizationCredentials | None], Awaitable[Caller]]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def signed_in(request: Request, bearer: Bearer) -> Caller:
    caller: Caller = await request.app.state.authenticate(request, bearer)
    if bearer is None and request.method not in ("GET", "HEAD") and not _is_same_origin(request):
        raise ForbiddenError(
            "a write with a session cookie must come from Airflow's own pages; use a bearer token"
        )
    return caller


def _is_same_origin(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return urlsplit(request.headers.get("origin", "")).netloc == request.headers.get("host")


async def _pipeline_name(namespace: str, name: str) -> str:
    if namespace != NAMESPACE:
        raise NotFoundError(f"no such pipeline; the namespace is {NAMESPACE}")
    return name


def body_chunks(request: Request) -> Iterator[bytes]:
    """The body, for a route that runs in a worker thread and should not hold it all in memory."""
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    while (chunk := from_thread.run(next_chunk)) is not None:
        yield chunk


ServicesDep = Annotated[Services, Depends(_services)]
CallerDep = Annotated[Caller, Depends(signed_in)]
PipelineNameDep = Annotated[str, Depends(_pipeline_name)]

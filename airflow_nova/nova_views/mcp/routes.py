"""The MCP addresses, behind the REST API's own sign-in."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cache
from importlib import import_module
from types import ModuleType

from fastapi import APIRouter, Request, Response

from airflow_nova.control.projects.views import MAIN, Address
from airflow_nova.nova_views.governance.operations import Call, in_thread
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep

_SURFACES = {
    "": "governance",
    "/branches/{branch}": "governance",
    "/read-only": "read-only",
    "/read-only/branches/{branch}": "read-only",
    "/analyst": "analyst",
}


@cache
def _server() -> ModuleType:
    return import_module("airflow_nova.nova_views.mcp.server")


def _endpoint(surface: str) -> Callable[..., Awaitable[Response]]:
    async def mcp(request: Request, caller: CallerDep, services: ServicesDep, project: str = "") -> Response:
        at = Address(project, request.path_params.get("branch", MAIN))
        server = await in_thread(_server)
        response: Response = server.Exchange(surface, Call(services, caller, at, str(request.base_url)))
        return response

    return mcp


router = APIRouter(prefix="/mcp", include_in_schema=False)
for _path, _surface in _SURFACES.items():
    router.add_api_route(_path, _endpoint(_surface), methods=["GET", "POST", "DELETE"])

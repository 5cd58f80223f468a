"""Serves the registered RPCs, behind the REST API's sign-in and limit on bodies."""

from __future__ import annotations

from importlib import import_module

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from pydantic import ValidationError
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException

from airflow_nova.control.services import Services
from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.ingestion_rpc.codes import UnimplementedError, add_error_handlers
from airflow_nova.nova_views.ingestion_rpc.messages import NOT_STORABLE, Message, is_storable
from airflow_nova.nova_views.ingestion_rpc.registry import GROUP_HEADER, RPCS, Call, Rpc
from airflow_nova.nova_views.rest.dependencies import Authenticate, CallerDep
from airflow_nova.nova_views.rest.guard import GuardMiddleware
from airflow_nova.resources.problems import Problem

SERVICE_PATH = "/ingestion.v1.IngestionService/"
# Importing one registers its RPCs.
_MODULES = ("connectors", "connections", "pipelines", "graphs", "runs", "notifiers")
_PROBLEMS_SHOWN = 5


def create_rpc_app(services: Services, authenticate: Authenticate) -> FastAPI:
    for module in _MODULES:
        import_module(f"{__package__}.{module}")
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.authenticate = authenticate
    # RPCs wait for workers and call Airflow's own routes, which need the server's shared threads.
    threads = CapacityLimiter(32)

    @app.post(SERVICE_PATH + "{name}")
    async def serve(name: str, request: Request, caller: CallerDep) -> Response:
        if name not in RPCS:
            raise UnimplementedError(f"this server has no RPC named {name[:80]}")
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "send the body as Content-Type: application/json")
        call = Call(caller, services, request.headers.get(GROUP_HEADER))
        body = await request.body()
        answer = await to_thread.run_sync(_answer, RPCS[name], call, body, limiter=threads)
        return Response(answer, media_type="application/json")

    add_error_handlers(app)
    app.add_middleware(GuardMiddleware)
    return app


def _answer(rpc: Rpc, call: Call, body: bytes) -> bytes:
    answer = rpc.handler(call, _parse(rpc.request, body))
    return to_json({name: value for name, value in answer.items() if value is not None}, exclude_none=True)


def _parse(model: type[Message], body: bytes) -> Message:
    try:
        fields = from_json(body or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise ConfigError(f"the body is not valid JSON: {error}") from None
    if not is_storable(fields):
        raise ConfigError(NOT_STORABLE)
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        # Without what was found, which may be a secret.
        problems = (Problem(e["loc"], e["msg"].removeprefix("Value error, ")) for e in error.errors())
        raise ConfigError("; ".join(list(map(str, problems))[:_PROBLEMS_SHOWN])) from None

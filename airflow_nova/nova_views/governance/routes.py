"""The operations as REST routes. What the path does not name is in the query or, for a write, the body."""

from __future__ import annotations

from inspect import Parameter, Signature
from string import Formatter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from airflow_nova.control.caller import Caller
from airflow_nova.control.projects.views import MAIN, Address
from airflow_nova.control.services import Services
from airflow_nova.nova_views.governance import editing
from airflow_nova.nova_views.governance.catalogue import OPERATIONS
from airflow_nova.nova_views.governance.operations import Call, Operation, in_thread
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.resources.base import Model


def _router() -> APIRouter:
    router = APIRouter(prefix="/governance")
    for operation in [*OPERATIONS, *editing.operations]:
        if operation.path is not None:
            router.add_api_route(
                operation.path,
                _endpoint(operation, operation.path),
                methods=[operation.method],
                name=f"governance_{operation.name}",
                description=operation.description,
                response_model=operation.signature.return_annotation,
            )
    return router


def _endpoint(operation: Operation, path: str) -> Any:
    declared = operation.fields

    async def endpoint(
        request: Request,
        caller: Caller,
        services: Services,
        arguments: Model | None = None,
        **in_path: str,
    ) -> Response:
        at = Address(in_path.get("project", ""), in_path.get("branch", MAIN))
        call = Call(services, caller, at, str(request.base_url))
        given = {name: in_path[name] for name in in_path.keys() & declared} | dict(arguments or ())
        body = await in_thread(lambda: operation.function(call, **given).model_dump_json())
        return Response(body, media_type="application/json")

    names = [name for _, name, _, _ in Formatter().parse(path) if name]
    types = {"request": Request, "caller": CallerDep, "services": ServicesDep} | dict.fromkeys(names, str)
    parameters = [Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind) for name, kind in types.items()]
    if fields := {name: field for name, field in declared.items() if name not in names}:
        model: Any = operation.model_of(fields)
        arguments = Parameter("arguments", Parameter.KEYWORD_ONLY, annotation=model)
        if operation.method in ("GET", "DELETE"):
            arguments = arguments.replace(annotation=Annotated[model, Query()])
        elif all(default is not ... for _, default in fields.values()):
            arguments = arguments.replace(annotation=model | None, default=None)
        parameters.append(arguments)
    endpoint.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


router = _router()

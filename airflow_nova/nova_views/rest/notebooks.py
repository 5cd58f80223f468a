"""Published notebooks."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import JsonValue

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep, body_chunks
from airflow_nova.resources.notebook_views import (
    DeletedNotebook,
    LatestNotebook,
    NotebookParameters,
    NotebookVersion,
    PublishedNotebook,
)

router = APIRouter(prefix="/notebooks")

_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)
# The route reads its body itself, so that megabytes are parsed in a thread and only after sign-in.
_NOTEBOOK_BODY = {
    "required": True,
    "content": {"application/json": {"schema": {"type": "object", "description": "An nbformat 4 notebook."}}},
}


@router.get("")
def notebooks_list(caller: CallerDep, services: ServicesDep) -> list[LatestNotebook]:
    """The notebooks of your own groups, each with its newest version, last published first."""
    return services.notebooks.latest(caller)


@router.put("/{group}/{name}", openapi_extra={"requestBody": _NOTEBOOK_BODY})
def notebooks_publish(
    group: str,
    name: str,
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    dry_run: Annotated[bool, Query(alias="dryRun", description="Check and compare; store nothing.")] = False,
) -> PublishedNotebook:
    """Store the body, less its outputs, as a new version, unless the newest version is the same.

    Up to 5 MiB, and 60 new versions a person in an hour.
    """
    if not _JSON.fullmatch(request.headers.get("content-type", "")):
        raise HTTPException(415, "send the body as Content-Type: application/json")
    return services.notebooks.publish(caller, group, name, b"".join(body_chunks(request)), dry_run)


@router.get("/{group}/{name}", response_model=dict[str, JsonValue])
def notebooks_get(
    group: str, name: str, caller: CallerDep, services: ServicesDep, version: str = ""
) -> Response:
    """A version as it is stored, which is without outputs. Without `version`, the newest."""
    return Response(services.notebooks.get(caller, group, name, version)[1], media_type="application/json")


@router.delete("/{group}/{name}")
def notebooks_delete(group: str, name: str, caller: CallerDep, services: ServicesDep) -> DeletedNotebook:
    """Remove every version for good. A pipeline that is pinned to one fails from then on."""
    return services.notebooks.delete(caller, group, name)


@router.get("/{group}/{name}/parameters")
def notebooks_parameters(
    group: str, name: str, caller: CallerDep, services: ServicesDep, version: str = ""
) -> NotebookParameters:
    """The parameters that a version declares, with defaults as text. Without `version`, the newest's."""
    return services.notebooks.parameters(caller, group, name, version)


@router.get("/{group}/{name}/versions")
def notebooks_versions(
    group: str, name: str, caller: CallerDep, services: ServicesDep
) -> list[NotebookVersion]:
    """The newest 50 versions of a notebook; an empty list if it has none."""
    return services.notebooks.versions(caller, group, name)

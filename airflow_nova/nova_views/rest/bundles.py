"""What `nova bundle` calls."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from airflow_nova.control.load_previews import preview_for_group
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep, body_chunks
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.resources.base import Digest, GroupName, Model
from airflow_nova.resources.deploy import (
    DeployOutcome,
    DeployRequest,
    DeployScope,
    LoadPreviewRequest,
    LoadState,
    TablePreview,
)

router = APIRouter(prefix="/bundles")


class GroupFiles(Model):
    owner_group: GroupName
    digests: list[Digest]


class StoredFile(Model):
    digest: Digest


@router.post("/missing-files")
def bundles_missing_files(body: GroupFiles, caller: CallerDep, services: ServicesDep) -> list[str]:
    """Which of these SHA-256 digests the group has not uploaded yet."""
    return services.files.missing(caller, body.owner_group, body.digests)


@router.put("/files/{group}/{digest}", status_code=204)
def bundles_upload_file(
    group: GroupName, digest: Digest, request: Request, caller: CallerDep, services: ServicesDep
) -> None:
    """Store the body, up to 2 GiB, under its SHA-256."""
    services.files.upload(caller, group, digest, body_chunks(request))


@router.post("/files/{group}")
def bundles_store_file(
    group: GroupName, request: Request, caller: CallerDep, services: ServicesDep
) -> StoredFile:
    """Store the body, up to 2 GiB, and answer with its SHA-256. A browser without TLS cannot compute one."""
    scratch = services.settings.scratch_dir
    return StoredFile(digest=services.files.store(caller, group, body_chunks(request), scratch))


@router.post("/plan")
def bundles_plan(body: DeployRequest, caller: CallerDep, services: ServicesDep) -> DeployOutcome:
    """What a deploy would change or refuse. Writes nothing."""
    return services.deploys.plan(caller, body)


@router.post("/preview-load")
@in_own_threads
def bundles_preview_load(
    body: LoadPreviewRequest, caller: CallerDep, services: ServicesDep
) -> list[TablePreview]:
    """The tables, keys and types that a load from one of the group's connections would write."""
    return preview_for_group(caller, body, services.connections, services.workers)


@router.post("/deploy")
def bundles_deploy(body: DeployRequest, caller: CallerDep, services: ServicesDep) -> DeployOutcome:
    """Write every pipeline, or none if there is a refusal."""
    return services.deploys.deploy(caller, body)


@router.post("/rollback")
def bundles_rollback(body: DeployScope, caller: CallerDep, services: ServicesDep) -> DeployOutcome:
    """Undo the last deploy that changed something."""
    return services.deploys.roll_back(caller, body)


@router.get("/summary")
def bundles_summary(
    scope: Annotated[DeployScope, Query()], caller: CallerDep, services: ServicesDep
) -> list[LoadState]:
    """The pipelines that a bundle has on a target, and whether Airflow has loaded them."""
    return services.deploys.summary(caller, scope)

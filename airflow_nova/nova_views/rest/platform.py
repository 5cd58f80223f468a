"""The routes that answer without sign-in."""

from typing import Any, Literal

from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import APIRouter, Request

from airflow_nova.nova_views.rest.dependencies import ServicesDep
from airflow_nova.resources.base import Model

router = APIRouter()
_STORE_SECONDS = 3
# In an outage, the server's own threads may all be waiting.
_HEALTH_THREADS = CapacityLimiter(4)


class Health(Model):
    status: Literal["ok"]
    db: Literal["up", "down", "disabled"]


class AuthConfig(Model):
    mode: Literal["oidc", "dev"]
    issuer: str | None
    device_client_id: str | None


@router.get("/auth/config")
async def auth_config(services: ServicesDep) -> AuthConfig:
    """How to sign in: in `oidc` mode by the device flow, in `dev` mode at Airflow's `/auth/token`."""
    if issuer := services.settings.oidc_issuer:
        return AuthConfig(
            mode="oidc", issuer=issuer, device_client_id=services.settings.oidc_cli_client_id or None
        )
    return AuthConfig(mode="dev", issuer=None, device_client_id=None)


@router.get("/health")
async def health(services: ServicesDep) -> Health:
    """Always 200 while the process is up; `db` says whether the store answers."""
    is_up = False
    with move_on_after(_STORE_SECONDS):
        is_up = await to_thread.run_sync(
            services.store.is_up, abandon_on_cancel=True, limiter=_HEALTH_THREADS
        )
    return Health(status="ok", db="up" if is_up else "down")


@router.get("/openapi.json")
def openapi_document(request: Request) -> dict[str, Any]:
    """This document."""
    document: dict[str, Any] = request.app.openapi()
    return document

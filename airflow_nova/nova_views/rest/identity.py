"""Who the caller is."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from airflow_nova.nova_views.rest.dependencies import Bearer, CallerDep, ServicesDep
from airflow_nova.settings import DEFAULT_CATALOG

router = APIRouter()


class Me(BaseModel):
    """Unlike most answers, this one is in snake case."""

    user: str
    auth_mode: Literal["oidc", "dev"]
    demo: bool
    warehouse: str
    admin_console_url: str | None
    sub: str
    email: str | None
    name: str | None
    groups: list[str]
    roles: list[str]
    groups_overage: bool
    is_admin: bool
    admin_group: str | None
    admin_by: Literal["group", "role"] | None
    via: Literal["bearer", "session"]
    identity_forwarding: bool
    session_expires_at: int | None


@router.get("/me")
async def me(caller: CallerDep, bearer: Bearer, services: ServicesDep) -> Me:
    """The caller, their owner groups and Airflow roles, and how they signed in. Never a token."""
    return Me(
        user=caller.user,
        auth_mode="oidc" if services.settings.oidc_issuer else "dev",
        demo=False,
        warehouse=DEFAULT_CATALOG,
        admin_console_url=None,
        sub=caller.sub,
        email=caller.email,
        name=caller.display_name,
        groups=sorted(caller.groups),
        roles=sorted(caller.roles),
        groups_overage=caller.groups_overage,
        is_admin=caller.is_admin,
        admin_group=services.settings.oidc_admin_group or None,
        admin_by=("group" if caller.from_provider else "role") if caller.is_admin else None,
        via="bearer" if bearer else "session",
        identity_forwarding=False,
        session_expires_at=caller.session_expires_at,
    )

"""Connections. Only a break-glass read answers with a secret."""

from fastapi import APIRouter, Response
from pydantic import Field

from airflow_nova.control.connections import ConnectionName
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.errors import ErrorBody
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.resources.base import Model
from airflow_nova.resources.connection_views import (
    BreakGlassEvent,
    BreakGlassRead,
    ConnectionView,
    NewConnection,
)

router = APIRouter(prefix="/connections")


class ConnectionList(Model):
    connections: list[ConnectionView]


class Rotation(Model):
    secret: dict[str, str] = Field(repr=False)


class BreakGlassRequest(Model):
    reason: str
    """From 20 to 1,000 characters. The owner group sees it."""


class BreakGlassLog(Model):
    events: list[BreakGlassEvent]


@router.get("", response_model_exclude_none=True)
def connections_list(caller: CallerDep, services: ServicesDep) -> ConnectionList:
    """Your own connections, then your groups'. Administrators see every group's, then the managed ones."""
    return ConnectionList(connections=services.connections.visible(caller))


@router.post("", status_code=201, response_model_exclude_none=True)
def connections_create(body: NewConnection, caller: CallerDep, services: ServicesDep) -> ConnectionView:
    """Save a connection. The answer names the secret's fields and leaves out their values."""
    return services.connections.create(caller, body)


@router.get("/break-glass-log")
def connections_break_glass_log(caller: CallerDep, services: ServicesDep) -> BreakGlassLog:
    """For administrators: the newest 200 attempts to break the glass, refused ones too."""
    return BreakGlassLog(events=services.connections.break_glass.log(caller))


@router.delete("/group/{group}/{name}", status_code=204)
@in_own_threads
def connections_group_delete(group: str, name: str, caller: CallerDep, services: ServicesDep) -> None:
    """Remove a group's connection, as a member or an administrator."""
    services.connections.delete(caller, ConnectionName("group", name, group))


@router.put("/group/{group}/{name}/secret", response_model_exclude_none=True)
def connections_group_rotate(
    group: str, name: str, body: Rotation, caller: CallerDep, services: ServicesDep
) -> ConnectionView:
    """Replace the secret fields that you send, as a member of the group."""
    return services.connections.rotate(caller, ConnectionName("group", name, group), body.secret)


@router.post("/group/{group}/{name}/break-glass")
def connections_group_break_glass(
    group: str,
    name: str,
    body: BreakGlassRequest,
    response: Response,
    caller: CallerDep,
    services: ServicesDep,
) -> BreakGlassRead:
    """Show an administrator the secret, five times in ten minutes at most. The group is told who and why."""
    response.headers["Pragma"] = "no-cache"
    return services.connections.break_glass.read(caller, group, name, body.reason)


@router.delete("/managed/{name}", status_code=204)
@in_own_threads
def connections_managed_delete(name: str, caller: CallerDep, services: ServicesDep) -> None:
    """Remove a managed connection, as an administrator."""
    services.connections.delete(caller, ConnectionName("managed", name))


@router.put("/managed/{name}/secret", response_model_exclude_none=True)
def connections_managed_rotate(
    name: str, body: Rotation, caller: CallerDep, services: ServicesDep
) -> ConnectionView:
    """Replace the whole secret of a managed connection, as an administrator."""
    return services.connections.rotate(caller, ConnectionName("managed", name), body.secret)


@router.post("/managed/{name}/break-glass", status_code=403, response_model=ErrorBody)
def connections_managed_break_glass(
    name: str, body: BreakGlassRequest, caller: CallerDep, services: ServicesDep
) -> None:
    """Refused and logged: no person can read a managed connection's secret."""
    services.connections.break_glass.refuse(caller, name, body.reason)


@router.delete("/personal/{name}", status_code=204)
def connections_personal_delete(name: str, caller: CallerDep, services: ServicesDep) -> None:
    """Remove a connection of your own."""
    services.connections.delete(caller, ConnectionName("personal", name))


@router.put("/personal/{name}/secret", response_model_exclude_none=True)
def connections_personal_rotate(
    name: str, body: Rotation, caller: CallerDep, services: ServicesDep
) -> ConnectionView:
    """Replace the secret fields that you send, in a connection of your own."""
    return services.connections.rotate(caller, ConnectionName("personal", name), body.secret)


@router.post("/personal/{name}/break-glass", status_code=403, response_model=ErrorBody)
def connections_personal_break_glass(
    name: str, body: BreakGlassRequest, caller: CallerDep, services: ServicesDep
) -> None:
    """Refused and logged: no person can read a personal connection's secret."""
    services.connections.break_glass.refuse(caller, name, body.reason)

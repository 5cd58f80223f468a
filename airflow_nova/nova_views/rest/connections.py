"""Connections."""

from typing import Literal

from fastapi import APIRouter

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.resources.base import GroupName
from airflow_nova.resources.connection import Connection

router = APIRouter(prefix="/connections")


class NewConnection(Connection):
    scope: Literal["group"]
    owner_group: GroupName


@router.post("", status_code=201)
def connections_create(body: NewConnection, caller: CallerDep, services: ServicesDep) -> dict[str, object]:
    """Create a connection. No route returns its secret."""
    connection = Connection(name=body.name, type=body.type, config=body.config, secret=body.secret)
    services.connections.create(caller, body.owner_group, connection)
    return body.model_dump(exclude={"secret"})

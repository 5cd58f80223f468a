"""Replication slots on Postgres sources."""

from fastapi import APIRouter

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.resources.slots import SlotList

router = APIRouter(prefix="/slots")


@router.get("")
@in_own_threads
def slots_list(caller: CallerDep, services: ServicesDep, connection: str | None = None) -> SlotList:
    """Nova's replication slots on the Postgres connections that you may use, with the log that each keeps."""
    return services.slots.visible(caller, connection)


@router.delete("/{name}", status_code=204)
@in_own_threads
def slots_drop(
    name: str, caller: CallerDep, services: ServicesDep, connection: str | None = None, force: bool = False
) -> None:
    """Drop a slot and the publication that Nova keeps for it. One that a pipeline reads needs `force`."""
    services.slots.drop(caller, name, connection, force)

"""The classes of compute that statements run in."""

from fastapi import APIRouter

from airflow_nova.control.queries.resource_groups import ResourceGroups
from airflow_nova.control.queries.warehouses import Warehouse, WarehouseDefinition, WarehouseView
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep

router = APIRouter()


@router.get("/warehouses")
def warehouses_list(caller: CallerDep, services: ServicesDep) -> list[WarehouseView]:
    """Largest first. The caller's statements run in the one marked `yours`."""
    return services.queries.warehouses.all(caller)


@router.get("/warehouses/{name}")
def warehouses_get(name: str, caller: CallerDep, services: ServicesDep) -> Warehouse:
    """A warehouse with its groups and time limit. For administrators."""
    return services.queries.warehouses.get(caller, name)


@router.put("/warehouses/{name}")
def warehouses_put(
    name: str, body: WarehouseDefinition, caller: CallerDep, services: ServicesDep
) -> Warehouse:
    """Defines a warehouse, or replaces its definition for the statements to come. For administrators."""
    return services.queries.warehouses.put(caller, name, body)


@router.delete("/warehouses/{name}", status_code=204)
def warehouses_delete(name: str, caller: CallerDep, services: ServicesDep) -> None:
    """Deletes a warehouse; the statements in it run on. For administrators."""
    services.queries.warehouses.delete(caller, name)


@router.get("/trino/resource-groups")
def trino_resource_groups(caller: CallerDep, services: ServicesDep) -> ResourceGroups:
    """The warehouses as the file of Trino's resource group manager. For administrators."""
    return services.queries.warehouses.resource_groups(caller)

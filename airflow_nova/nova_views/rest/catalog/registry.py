"""Creating and deleting catalogs, and granting their use."""

from fastapi import APIRouter

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.resources.base import Model
from airflow_nova.resources.catalog import Catalog

router = APIRouter()


class NewCatalog(Model):
    name: str
    owner: str
    """The group that may do everything in it, and grants to others."""
    layer: str | None = None
    """bronze, silver or gold."""


class CatalogChange(Model):
    owner: str | None = None
    layer: str | None = None
    """Null removes it."""


class NewGrant(Model):
    verb: str
    """browse, select, write, create or manage. Each includes those before it."""


class CatalogGrants(Model):
    catalogs: list[Catalog]


@router.post("/catalogs", status_code=201)
def catalogs_create(body: NewCatalog, caller: CallerDep, services: ServicesDep) -> Catalog:
    """Adds a catalog, closed to all but its owner group. For administrators."""
    return services.catalogs.registry.create(caller, body.name, body.owner, body.layer)


@router.patch("/catalogs/{name}")
def catalogs_update(name: str, body: CatalogChange, caller: CallerDep, services: ServicesDep) -> Catalog:
    """Changes the fields that are sent. For the owner group and administrators."""
    changes = body.model_dump(exclude_unset=True)
    return services.catalogs.registry.update(caller, name, changes)


@router.delete("/catalogs/{name}", status_code=204)
@in_own_threads
def catalogs_delete(name: str, caller: CallerDep, services: ServicesDep) -> None:
    """Removes a catalog that has no schema, and its grants. For administrators."""
    services.catalogs.registry.delete(caller, name)


@router.get("/grants")
def catalog_grants_list(caller: CallerDep, services: ServicesDep) -> CatalogGrants:
    """The catalogs that the caller may browse. Other groups' grants show to owners and administrators."""
    return CatalogGrants(catalogs=services.catalogs.registry.with_grants(caller))


@router.put("/catalogs/{name}/grants/{group}")
def catalog_grants_set(
    name: str, group: str, body: NewGrant, caller: CallerDep, services: ServicesDep
) -> Catalog:
    """Gives a group this verb in place of the one it had. For the owner group and administrators."""
    return services.catalogs.registry.grant(caller, name, group, body.verb)


@router.delete("/catalogs/{name}/grants/{group}", status_code=204)
def catalog_grants_revoke(name: str, group: str, caller: CallerDep, services: ServicesDep) -> None:
    """Takes a group's grant away, from its next statement on. For the owner group and administrators."""
    services.catalogs.registry.revoke(caller, name, group)

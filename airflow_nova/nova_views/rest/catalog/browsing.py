"""The names of catalogs, schemas and tables."""

from fastapi import APIRouter

from airflow_nova.control.catalogs.browsing import catalog_id
from airflow_nova.nova_views.rest.catalog.names import CatalogDep, WholeNamesRoute
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.nova_views.rest.shapes import Shape, omitted_if_none
from airflow_nova.resources.catalog import Layer
from airflow_nova.settings import DEFAULT_CATALOG

router = APIRouter(route_class=WholeNamesRoute)


class CatalogInfo(Shape):
    name: str
    id: str


class ListedCatalog(CatalogInfo):
    layer: Layer | None = omitted_if_none()


class CatalogList(Shape):
    catalogs: list[ListedCatalog]
    default: str


class NamespaceList(Shape):
    namespaces: list[list[str]]


class TableIdentifier(Shape):
    namespace: list[str]
    name: str


class TableList(Shape):
    identifiers: list[TableIdentifier]


class TableMatch(Shape):
    catalog: str
    namespace: str
    table: str


class TableMatches(Shape):
    query: str
    matches: list[TableMatch]
    truncated: bool


@router.get("/catalogs")
def catalogs_list(caller: CallerDep, services: ServicesDep) -> CatalogList:
    """The catalogs that the caller may browse: the layers bronze, silver and gold, then the rest by name."""
    catalogs = services.catalogs.browsing.catalogs(caller)
    return CatalogList(
        catalogs=[ListedCatalog(name=one.name, id=catalog_id(one.name), layer=one.layer) for one in catalogs],
        default=DEFAULT_CATALOG,
    )


@router.get("/warehouse")
async def warehouse_info() -> CatalogInfo:
    """The catalog that a request without `catalog` works in."""
    return CatalogInfo(name=DEFAULT_CATALOG, id=catalog_id(DEFAULT_CATALOG))


@router.get("/namespaces")
@in_own_threads
def namespaces_list(catalog: CatalogDep, caller: CallerDep, services: ServicesDep) -> NamespaceList:
    """A catalog's schemas, by name. Each is a list of one level."""
    return NamespaceList(namespaces=[[name] for name in services.catalogs.browsing.schemas(caller, catalog)])


@router.get("/namespaces/{ns}/tables")
@in_own_threads
def tables_list(ns: str, catalog: CatalogDep, caller: CallerDep, services: ServicesDep) -> TableList:
    """A schema's tables, by name. Views are left out."""
    names = services.catalogs.browsing.tables(caller, catalog, ns)
    return TableList(identifiers=[TableIdentifier(namespace=[ns], name=name) for name in names])


@router.get("/search")
@in_own_threads
def catalog_search(
    catalog: CatalogDep, caller: CallerDep, services: ServicesDep, q: str = "", limit: int = 20
) -> TableMatches:
    """The tables of one catalog whose `schema.table` has every word of `q`, in any case.

    `limit` is brought within 1 to 100, and the first 100 schemas are read. `truncated`: there may be more.
    """
    names, truncated = services.catalogs.browsing.search(caller, catalog, q.strip(), limit)
    matches = [TableMatch(catalog=catalog, namespace=name.schema, table=name.table) for name in names]
    return TableMatches(query=q.strip(), matches=matches, truncated=truncated)

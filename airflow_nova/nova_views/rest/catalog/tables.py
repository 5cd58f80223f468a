"""One table's metadata, documentation and history."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field, StrictFloat, StrictInt

from airflow_nova.control.queries import QueryResult
from airflow_nova.nova_views.rest.catalog.names import TableDep, WholeNamesRoute
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.nova_views.rest.shapes import Shape
from airflow_nova.runtime.catalog_documentation import TableDoc

router = APIRouter(prefix="/tables/{ns}/{tbl}", route_class=WholeNamesRoute)


class TableMetadata(Shape):
    metadata_location: str = Field(alias="metadata-location")
    metadata: dict[str, Any]


class DescriptionChange(Shape):
    description: str | None = None


class DocumentationChange(DescriptionChange):
    tags: list[str] | None = None
    owner: str | None = None
    domain: str | None = None


class RollbackRequest(Shape):
    snapshot_id: str | StrictInt | StrictFloat = Field(alias="snapshot_id")


@router.get("", response_model=TableMetadata)
@in_own_threads
def table_metadata(table: TableDep, caller: CallerDep, services: ServicesDep) -> Response:
    """Iceberg's metadata document, with secrets among its properties masked.

    Without `select` on the catalog, statistics are left out and snapshots' summaries keep only their counts.
    """
    return Response(services.catalogs.tables.metadata(caller, table), media_type="application/json")


@router.get("/documentation")
@in_own_threads
def table_documentation_get(table: TableDep, caller: CallerDep, services: ServicesDep) -> TableDoc:
    """The description, tags, owner, domain and columns, and whether the caller may edit them."""
    return services.catalogs.tables.documentation(caller, table)


@router.put("/documentation")
@in_own_threads
def table_documentation_update(
    body: DocumentationChange, table: TableDep, caller: CallerDep, services: ServicesDep
) -> TableDoc:
    """Changes the fields that are sent, in one commit. Null, no tags or a blank description removes one.

    It needs `write` on the catalog, and is for the table's owner group and administrators. On a table with
    no owner, the request must set `owner` to one of the caller's groups.
    """
    return services.catalogs.tables.document(caller, table, body.model_dump(exclude_unset=True))


@router.put("/columns/{column}/description")
@in_own_threads
def column_description_update(
    column: str, body: DescriptionChange, table: TableDep, caller: CallerDep, services: ServicesDep
) -> TableDoc:
    """Sets or, with null, removes a column's description, by `COMMENT ON COLUMN` as the caller."""
    changes = body.model_dump(exclude_unset=True)
    return services.catalogs.tables.describe_column(caller, table, column, changes)


@router.get("/history")
@in_own_threads
def table_history(table: TableDep, caller: CallerDep, services: ServicesDep) -> QueryResult:
    """The last 100 snapshots, newest first, with their ids as text. It is a query, so it needs `select`."""
    return services.catalogs.tables.history(caller, table)


@router.post("/rollback")
@in_own_threads
def table_rollback(
    body: RollbackRequest, table: TableDep, caller: CallerDep, services: ServicesDep
) -> QueryResult:
    """Makes an earlier snapshot current, and deletes none. For the catalog's owner group and administrators.

    Send the id as text: JavaScript rounds a number of 64 bits.
    """
    return services.catalogs.tables.roll_back(caller, table, str(body.snapshot_id))

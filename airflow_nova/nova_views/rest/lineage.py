"""Lineage."""

from typing import Annotated

from fastapi import APIRouter, Query

from airflow_nova.control.lineage.views import LineageEvents, LineageGraph, LineageRun
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.resources.names import TableName

router = APIRouter(prefix="/lineage")


@router.get("")
def lineage_graph(
    caller: CallerDep,
    services: ServicesDep,
    catalog: str = "",
    schema_name: Annotated[str, Query(alias="schema")] = "",
    table: str = "",
    depth: int = 2,
    columns: bool = False,
) -> LineageGraph:
    """What a table is made from and what is made from it, `depth` (1 to 5) steps each way.

    `columns` adds column lineage to the edges. A dataset that the caller may not see is a nameless node.
    """
    return services.lineage.graph(caller, TableName(catalog, schema_name, table), depth, columns)


@router.get("/runs/{run_id}")
def lineage_run_detail(run_id: str, caller: CallerDep, services: ServicesDep) -> LineageRun:
    """What the run behind an edge read and wrote, as far as the caller may see it."""
    return services.lineage.run(caller, run_id)


@router.get("/events")
def lineage_events(
    caller: CallerDep,
    services: ServicesDep,
    after: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
) -> LineageEvents:
    """The stored OpenLineage run events, for administrators."""
    return services.lineage.events(caller, after, limit)

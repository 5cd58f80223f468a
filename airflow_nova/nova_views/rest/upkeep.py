"""Table upkeep."""

from fastapi import APIRouter
from pydantic import Field

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.shapes import Shape
from airflow_nova.resources.results import TaskResult

router = APIRouter()


class OptimizeRequest(Shape):
    tables: list[str] = Field(min_length=1, max_length=1000)


@router.post("/tables/optimize")
def tables_optimize(body: OptimizeRequest, caller: CallerDep, services: ServicesDep) -> TaskResult:
    """Compact and clean up tables, named as catalog.schema.table or catalog.schema.*, for up to an hour."""
    return services.upkeep.optimize(caller, body.tables)

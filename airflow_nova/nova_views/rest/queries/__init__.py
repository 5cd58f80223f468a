"""SQL as the caller."""

from fastapi import APIRouter

from airflow_nova.control.queries import QueryResult
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.shapes import Shape

router = APIRouter()


class QueryRequest(Shape):
    sql: str


@router.post("/query")
def query_run(body: QueryRequest, caller: CallerDep, services: ServicesDep) -> QueryResult:
    """Runs one statement as the caller, and answers when it has ended."""
    return services.queries.run(caller, body.sql, "stardelt-nova")

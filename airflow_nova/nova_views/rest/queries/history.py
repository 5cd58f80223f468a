"""The query log and saved queries."""

from typing import Annotated

from fastapi import APIRouter, Query

from airflow_nova.control.queries.query_log import LogQuery
from airflow_nova.control.queries.views import LogDetail, LogPage, SavedQuery
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.shapes import Shape

router = APIRouter()


class QueryToSave(Shape):
    title: str
    sql: str
    warehouse: str = ""


@router.get("/query-log")
def query_log_list(query: Annotated[LogQuery, Query()], caller: CallerDep, services: ServicesDep) -> LogPage:
    """The statements sent to this API in the last 30 days, newest first."""
    return services.queries.log.search(caller, query)


@router.get("/query-log/{id}")
def query_log_detail(id: str, caller: CallerDep, services: ServicesDep) -> LogDetail:
    """One query in full. Another person's is a 404, except for an administrator, whose look is audited."""
    return services.queries.log.detail(caller, id)


@router.get("/saved-queries")
def saved_queries_list(caller: CallerDep, services: ServicesDep) -> list[SavedQuery]:
    """The caller's own, newest first."""
    return services.queries.saved.all(caller)


@router.post("/saved-queries", status_code=201)
def saved_queries_create(body: QueryToSave, caller: CallerDep, services: ServicesDep) -> SavedQuery:
    """Keeps a statement of up to 100,000 characters under a title of up to 200."""
    return services.queries.saved.create(caller, body.title, body.sql, body.warehouse)


@router.delete("/saved-queries/{id}", status_code=204)
def saved_queries_remove(id: str, caller: CallerDep, services: ServicesDep) -> None:
    """Deletes one of the caller's saved queries, by its number."""
    services.queries.saved.remove(caller, id)

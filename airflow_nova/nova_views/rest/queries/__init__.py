"""SQL as the caller. A route that waits for a statement is async, so that it holds no thread meanwhile."""

from fastapi import APIRouter

from airflow_nova.nova_views.rest.queries import functions, history, statements, warehouses, whole

router = APIRouter()
for module in (whole, statements, history, warehouses, functions):
    router.include_router(module.router)

"""The lake's catalogs. A route that waits for a worker does so outside Airflow's own pool of threads."""

from fastapi import APIRouter

from airflow_nova.nova_views.rest.catalog import browsing, metrics, registry, tables

router = APIRouter()
for module in (browsing, metrics, tables, registry):
    router.include_router(module.router, prefix="/catalog")

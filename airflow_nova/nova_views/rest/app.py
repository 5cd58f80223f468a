"""Assembles the API. A router is behind sign-in unless it is listed as open."""

from importlib.metadata import version

from fastapi import Depends, FastAPI

from airflow_nova.control.services import Services
from airflow_nova.nova_views.governance import policies, reports_page
from airflow_nova.nova_views.governance import routes as governance
from airflow_nova.nova_views.mcp import routes as mcp
from airflow_nova.nova_views.pages import files as page_files
from airflow_nova.nova_views.pages.warm_up import warm_up
from airflow_nova.nova_views.rest import (
    accounts,
    bundles,
    canvas,
    catalog,
    connections,
    identity,
    lineage,
    notebooks,
    pipeline_checks,
    pipelines,
    platform,
    queries,
    runs,
    slots,
    streams,
    tasks,
    upkeep,
)
from airflow_nova.nova_views.rest.dependencies import Authenticate, signed_in
from airflow_nova.nova_views.rest.errors import ERROR_RESPONSES, add_error_handlers
from airflow_nova.nova_views.rest.guard import GuardMiddleware

_SIGNED_IN = (
    identity,
    accounts,
    bundles,
    canvas,
    connections,
    notebooks,
    runs,
    pipeline_checks,
    pipelines,
    queries,
    catalog,
    lineage,
    upkeep,
    slots,
    streams,
    policies,
    governance,
    reports_page,
)


def create_app(services: Services, authenticate: Authenticate) -> FastAPI:
    app = FastAPI(
        title="Nova API",
        version=version("airflow-nova"),
        openapi_url=None,
        redirect_slashes=False,
        responses=ERROR_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.state.authenticate = authenticate
    app.include_router(platform.router, prefix="/api", tags=["public"])
    for module in _SIGNED_IN:
        app.include_router(module.router, prefix="/api", tags=["public"], dependencies=[Depends(signed_in)])
    # Tasks sign in with their own tokens. Their routes change with the operators, so they are not documented.
    app.include_router(tasks.router, prefix="/api", include_in_schema=False)
    # MCP signs in by itself, and describes itself.
    app.include_router(mcp.router)
    app.include_router(
        page_files.router, include_in_schema=False, dependencies=[Depends(signed_in), Depends(warm_up)]
    )
    add_error_handlers(app)
    app.add_middleware(GuardMiddleware)
    return app

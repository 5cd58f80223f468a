"""A report as a page for a browser."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, Response

from airflow_nova.control.projects.views import Address
from airflow_nova.control.reports.rendering import CONTENT_POLICY
from airflow_nova.nova_views.governance.operations import BRANCH, in_thread
from airflow_nova.nova_views.governance.reports import reports_of
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep

router = APIRouter(prefix="/governance")
# `sandbox` gives the page an origin of its own, and stops scripts, forms and redirects.
_HEADERS = {"Content-Security-Policy": f"sandbox; {CONTENT_POLICY}", "Referrer-Policy": "no-referrer"}


@router.get(
    BRANCH + "/reports/{name}/page", response_class=Response, responses={200: {"content": {"text/html": {}}}}
)
async def governance_report_page(
    project: str, branch: str, name: str, request: Request, caller: CallerDep, services: ServicesDep
) -> HTMLResponse:
    """A report as a page, from the rows that you may see. The address's query gives its parameters."""
    at, given = Address(project, branch), dict(request.query_params)
    return HTMLResponse(
        await in_thread(reports_of(services).render, caller, at, name, given), headers=_HEADERS
    )

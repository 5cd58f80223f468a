"""Data-call endpoints, reports and charts."""

from typing import Annotated, Any

from pydantic import Field

from airflow_nova.control.projects.views import Rows
from airflow_nova.control.reports.charts import Drawing, Kind
from airflow_nova.control.reports.service import Reports
from airflow_nova.control.reports.values import Given
from airflow_nova.control.services import Services
from airflow_nova.nova_views.governance.analyst import Sql
from airflow_nova.nova_views.governance.entries import add_collection
from airflow_nova.nova_views.governance.operations import BRANCH, PROJECT, Call, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe import Endpoint, Recipe, Report
from airflow_nova.resources.recipe.registered import QueryParameter

operations = Operations()
Params = Annotated[dict[str, Given] | None, Field(description="Each parameter's value, by name.")]
MostRows = Annotated[int, Field(ge=1, le=10_000, description="The most rows to answer with.")]


class Usage(Model):
    description: str
    params: dict[str, QueryParameter]


class EndpointsAndReports(Model):
    endpoints: dict[str, Usage]
    reports: dict[str, Usage]


class RenderedReport(Model):
    html: str
    """A whole document, in which no script runs."""


class Chart(Model):
    vega_lite: dict[str, Any]
    """The specification, with its data."""
    png: str | None
    """In base64. Null unless the server has the extra `charts`."""


def reports_of(services: Services) -> Reports:
    return Reports(services.projects.commits, services.queries, services.workers)


def queries_compile(call: Call, before: Recipe, after: Recipe) -> None:
    reports_of(call.services).require_compiles(call.at.project, before, after)


add_collection(
    operations,
    "endpoints",
    "endpoint",
    Endpoint,
    "An endpoint is a named SELECT on the final tables, with typed parameters, for applications to call.",
    check=queries_compile,
)
add_collection(
    operations,
    "reports",
    "report",
    Report,
    "A report is a SELECT on the final tables and a Jinja template that shows its rows as HTML, such as "
    "`{% for row in rows %}<p>{{ row.name }}</p>{% endfor %}`. Scripts and outside resources do not load.",
    check=queries_compile,
)


@operations.add("GET", BRANCH + "/published", analyst=True)
def list_endpoints_and_reports(call: Call) -> EndpointsAndReports:
    """The endpoints that you may call and the reports that you may render, with their parameters."""
    published = reports_of(call.services).published(call.caller, call.at)
    return EndpointsAndReports(
        endpoints={
            name: Usage(description=each.description, params=each.params)
            for name, each in published.endpoints.items()
        },
        reports={
            name: Usage(description=each.description or each.title, params=each.params)
            for name, each in published.reports.items()
        },
    )


@operations.add("POST", BRANCH + "/endpoints/{name}/call", reads=True, analyst=True)
def call_endpoint(call: Call, name: str, params: Params = None, limit: MostRows = 1000) -> Rows:
    """Run an endpoint's query, under your own grants, row filters and column masks."""
    return reports_of(call.services).call(call.caller, call.at, name, params or {}, limit)


@operations.add("POST", BRANCH + "/reports/{name}/render", reads=True, analyst=True)
def render_report(call: Call, name: str, params: Params = None) -> RenderedReport:
    """A report as HTML, from the rows that you may see."""
    return RenderedReport(html=reports_of(call.services).render(call.caller, call.at, name, params or {}))


@operations.add("POST", PROJECT + "/final-tables/chart", reads=True, analyst=True)
def draw_chart(
    call: Call,
    sql: Sql,
    kind: Kind = "bar",
    x: Annotated[str, Field(description="The column of labels or positions. The first when omitted.")] = "",
    y: Annotated[str, Field(description="The column of numbers. The next when omitted.")] = "",
    series: Annotated[str, Field(description="A column whose values each get a colour.")] = "",
    title: Annotated[str, Field(max_length=200)] = "",
) -> Chart:
    """Chart a query on the final tables: a point for each of up to 1,000 rows, labels in their order."""
    drawing = Drawing(kind, x, y, series, title)
    spec, png = reports_of(call.services).chart(call.caller, call.at.project, sql, drawing)
    return Chart(vega_lite=spec, png=png)

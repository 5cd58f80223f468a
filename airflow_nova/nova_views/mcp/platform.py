"""Tools for pipelines, runs, connections, the catalog and policies. Their REST routes are the API's own."""

from typing import Annotated

from pydantic import Field

from airflow_nova.control.policies.views import Preview
from airflow_nova.control.projects.views import Rows
from airflow_nova.nova_views.governance.analyst import Sql
from airflow_nova.nova_views.governance.operations import Call, Limit, Offset, Operations
from airflow_nova.nova_views.rest import pipelines
from airflow_nova.nova_views.rest.pipeline_views import PipelineDetail
from airflow_nova.resources.base import Model
from airflow_nova.resources.names import TableName
from airflow_nova.resources.results import RunResults
from airflow_nova.resources.run_views import LogPage, RunDetail, RunPage, RunState, RunView
from airflow_nova.runtime.catalog_documentation import TableDoc
from airflow_nova.settings import DEFAULT_CATALOG

operations = Operations()


class Names(Model):
    total: int
    names: list[str]


class ConnectionTypes(Model):
    connections: dict[str, str]
    """The type of each, by name."""


@operations.add("GET", None)
def list_pipelines(call: Call, offset: Offset = 0, limit: Limit = 50) -> pipelines.PipelineList:
    """Your groups' pipelines, with their schedules, states and last runs."""
    every = pipelines.pipelines_list(call.caller, call.services).pipelines
    return pipelines.PipelineList(pipelines=every[offset : offset + limit])


@operations.add("GET", None)
def get_pipeline(call: Call, pipeline: str) -> PipelineDetail:
    """One pipeline with its tasks, parameters and latest runs."""
    return pipelines.pipelines_get(pipeline, call.caller, call.services)


@operations.add("POST", None)
def start_pipeline(
    call: Call,
    pipeline: str,
    date: Annotated[str | None, Field(description="The run's date, as YYYY-MM-DD. Now when omitted.")] = None,
    params: dict[str, str] | None = None,
) -> RunView:
    """Start a run of a pipeline. For a project, use run_project."""
    return call.services.runs.starts.start(call.caller, pipeline, date, params or {})


@operations.add("GET", None)
def list_pipeline_runs(
    call: Call,
    pipeline: str | None = None,
    state: RunState | None = None,
    limit: Annotated[int, Field(ge=1, le=100)] = 20,
    cursor: Annotated[
        str | None, Field(pattern=r"^[0-9]{1,18}$", description="The last `nextCursor`.")
    ] = None,
) -> RunPage:
    """The runs of one pipeline or of all yours, newest first."""
    return call.services.runs.page(call.caller, pipeline, None, state, limit, cursor)


@operations.add("GET", None)
def get_pipeline_run(call: Call, pipeline: str, run_id: str) -> RunDetail:
    """A run's state, and that of each of its tasks."""
    return call.services.runs.get(call.caller, pipeline, run_id)


@operations.add("GET", None)
def get_pipeline_results(call: Call, pipeline: str, run_id: str) -> RunResults:
    """What a run's tasks did: tables and rows written, checks, and errors."""
    return call.services.runs.results(call.caller, pipeline, run_id)


@operations.add("GET", None)
def read_task_log(
    call: Call,
    pipeline: str,
    run_id: str,
    task: Annotated[str, Field(description="A project's pipeline has one task, named run.")],
    last_lines: Annotated[int, Field(ge=1, le=200)] = 50,
) -> LogPage:
    """The end of the log of a task's last attempt."""
    page = call.services.runs.logs(call.caller, pipeline, run_id, task, None, None)
    lines = page.lines
    while page.truncated:
        page = call.services.runs.logs(call.caller, pipeline, run_id, task, None, page.next_token)
        lines = lines[-last_lines:] + page.lines
    return LogPage(lines=lines[-last_lines:], next_token=None, truncated=len(lines) > last_lines)


@operations.add("POST", None)
def stop_pipeline_run(call: Call, pipeline: str, run_id: str) -> RunView:
    """Stop a queued or running run. For a project's run, give its `pipeline` and `pipelineRunId`."""
    return call.services.runs.stop(call.caller, pipeline, run_id)


@operations.add("POST", None)
def retry_pipeline_run(call: Call, pipeline: str, run_id: str) -> RunView:
    """Run again those tasks of a failed run that did not succeed, on the same version or commit."""
    return call.services.runs.starts.retry(call.caller, pipeline, run_id, False)


@operations.add("GET", None)
def list_connections(call: Call) -> ConnectionTypes:
    """Your groups' connections, for sources and targets. People create them, as they hold secrets."""
    shared = (one for one in call.services.connections.visible(call.caller) if one.scope != "personal")
    return ConnectionTypes(connections={one.name: one.type for one in shared})


@operations.add("GET", None)
def browse_catalog(
    call: Call,
    under: Annotated[str, Field(description="Nothing, a catalog, or catalog.schema.")] = "",
    offset: Offset = 0,
    limit: Limit = 200,
) -> Names:
    """The lake's catalogs, a catalog's schemas, or a schema's tables."""
    browsing, (catalog, _, schema) = call.services.catalogs.browsing, under.partition(".")
    if schema:
        names = browsing.tables(call.caller, catalog, schema)
    elif catalog:
        names = browsing.schemas(call.caller, catalog)
    else:
        names = [one.name for one in browsing.catalogs(call.caller)]
    return Names(total=len(names), names=names[offset : offset + limit])


@operations.add("GET", None)
def search_tables(call: Call, words: str, catalog: str = DEFAULT_CATALOG) -> Names:
    """Up to 100 tables of a catalog whose schema and name hold every one of the words."""
    tables, _ = call.services.catalogs.browsing.search(call.caller, catalog, words.strip(), 100)
    return Names(total=len(tables), names=list(map(str, tables)))


@operations.add("GET", None)
def describe_table(
    call: Call, table: Annotated[str, Field(description="As catalog.schema.table.")]
) -> TableDoc:
    """A lake table's columns, description, tags and owner."""
    return call.services.catalogs.tables.documentation(call.caller, TableName.parse(table))


@operations.add("GET", None)
def query_lake(call: Call, sql: Sql, limit: Limit = 100) -> Rows:
    """Query any lake tables that you may read, under your policies. Statements that write are refused."""
    return call.services.projects.reading.query(call.caller, sql, limit)


@operations.add("GET", None)
def preview_policies(
    call: Call, user: str, table: Annotated[str | None, Field(description="As catalog.schema.table.")] = None
) -> Preview:
    """For administrators: the row filters and masks that the policies compile to for one user."""
    return call.services.policies.preview(call.caller, user, table)

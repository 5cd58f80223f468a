"""The final tables, which are all that the analyst surface reads."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from airflow_nova.control.projects.views import Rows
from airflow_nova.errors import NotFoundError
from airflow_nova.nova_views.governance.operations import PROJECT, Call, Limit, Operations
from airflow_nova.resources.base import Model

operations = Operations()
Sql = Annotated[
    str,
    Field(max_length=100_000, description="One SELECT in Trino's SQL. Name tables as catalog.schema.table."),
]


class FinalTables(Model):
    tables: dict[str, dict[str, str]]
    """Each table's columns, with their types."""


@operations.add("GET", PROJECT + "/final-tables", analyst=True)
def list_final_tables(call: Call) -> FinalTables:
    """The lake tables of main's targets that a run has written, with their columns."""
    tables = {}
    for table in call.services.projects.reading.final_tables(call.caller, call.at.project):
        with suppress(NotFoundError):
            columns = call.services.catalogs.tables.documentation(call.caller, table).columns
            tables[str(table)] = {column.name: column.type for column in columns}
    return FinalTables(tables=tables)


@operations.add("POST", PROJECT + "/final-tables/query", reads=True, analyst=True)
def query_final_tables(call: Call, sql: Sql, limit: Limit = 100) -> Rows:
    """Query the project's final tables, and no others, under your row filters and column masks."""
    return call.services.projects.reading.query_final_tables(call.caller, call.at.project, sql, limit)

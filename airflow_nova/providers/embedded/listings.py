"""SHOW and DESCRIBE."""

from __future__ import annotations

from pyiceberg.table import Table

from airflow_nova.providers.embedded import metadata_tables
from airflow_nova.providers.embedded.lookups import require_schema, require_table, table_names
from airflow_nova.providers.engine import Answer, text_rows
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.iceberg.alterations import COMMENT_PROPERTY
from airflow_nova.providers.iceberg.partitioning import partitioning_of, quote_if_needed
from airflow_nova.providers.iceberg.type_names import column_name, trino_type
from airflow_nova.providers.listings import listing
from airflow_nova.resources.names import TableName, quote_text
from airflow_nova.resources.statements import kinds


def answer(
    lake: Lake, statement: kinds.ShowSchemas | kinds.ShowTables | kinds.Describe | kinds.ShowCreate
) -> Answer:
    name = statement.name
    match statement:
        case kinds.ShowSchemas():
            schemas = lake.catalog(name.catalog).list_namespaces()
            return listing("Schema", (schema[0] for schema in schemas), statement.like)
        case kinds.ShowTables():
            require_schema(lake, name)
            return listing("Table", table_names(lake, name), statement.like)
        case kinds.Describe():
            return text_rows(["Column", "Type", "Extra", "Comment"], _columns(lake, name))
        case kinds.ShowCreate():
            return text_rows(["Create Table"], [[_create_statement(name, require_table(lake, name))]])


def _columns(lake: Lake, name: TableName) -> list[list[str]]:
    if described := metadata_tables.find(name):
        require_table(lake, described.subject)
        return [[*column, "", ""] for column in described.columns]
    return [
        [field.name.lower(), trino_type(field.field_type, quote_if_needed), "", field.doc or ""]
        for field in require_table(lake, name).schema().fields
    ]


def _create_statement(name: TableName, table: Table) -> str:
    columns = ",\n".join(
        f"   {column_name(field)} {trino_type(field.field_type)}"
        + (" NOT NULL" if field.required else "")
        + (f" COMMENT {quote_text(field.doc)}" if field.doc else "")
        for field in table.schema().fields
    )
    properties = ["format = 'PARQUET'"]
    if partitioning := partitioning_of(table.metadata):
        properties.append(f"partitioning = ARRAY[{','.join(map(quote_text, partitioning))}]")
    lines = [f"CREATE TABLE {name.sql} (", columns, ")"]
    if comment := table.properties.get(COMMENT_PROPERTY):
        lines.append(f"COMMENT {quote_text(comment)}")
    return "\n".join([*lines, "WITH (", ",\n".join(f"   {each}" for each in properties), ")"])

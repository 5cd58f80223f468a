"""Schemas, tables and snapshots that a statement needs, or the error that says what is missing."""

from __future__ import annotations

import difflib

from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot

from airflow_nova.errors import SqlError
from airflow_nova.providers.engine import no_snapshot
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName


def require_schema(lake: Lake, name: TableName) -> None:
    if not lake.has_schema(name.catalog, name.schema):
        schema = f"{name.catalog}.{name.schema}"
        raise SqlError(f"Schema {schema} does not exist; run CREATE SCHEMA {schema} first.")


def require_table(lake: Lake, name: TableName) -> Table:
    if table := lake.find_table(name):
        return table
    if name.schema == "information_schema" or "$" in name.table:
        raise SqlError(
            f"Table {name} does not exist on the embedded engine; "
            "it describes tables through SHOW, DESCRIBE and queries of $snapshots, $history and $files."
        )
    if not lake.has_schema(name.catalog, name.schema):
        raise SqlError(f"Table {name} does not exist, nor does schema {name.catalog}.{name.schema}.")
    close = difflib.get_close_matches(name.table, table_names(lake, name), n=1)
    raise SqlError(f"Table {name} does not exist" + (f"; did you mean {close[0]}?" if close else "."))


def require_snapshot(name: TableName, table: Table, snapshot_id: int) -> Snapshot:
    if snapshot := table.snapshot_by_id(snapshot_id):
        return snapshot
    raise no_snapshot(name, snapshot_id)


def table_names(lake: Lake, schema: TableName) -> list[str]:
    return sorted(each[-1] for each in lake.catalog(schema.catalog).list_tables((schema.schema,)))

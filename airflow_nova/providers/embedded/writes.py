"""Statements that write a table. Each runs under the table's lock and ends in one commit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import pyarrow as pa
from pyiceberg.manifest import DataFile
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Translation
from airflow_nova.providers.embedded import rewrites
from airflow_nova.providers.embedded.coercion import translate_insert
from airflow_nova.providers.embedded.execution import Execution
from airflow_nova.providers.embedded.plan import Plan, missing_table
from airflow_nova.providers.embedded.statements import CreateTableAs, Insert, read_condition
from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg.table_write import Mode, TableWrite
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName

_UNKNOWN = "unknown"
"""Trino's type of a bare NULL."""
_NOT_IN_ICEBERG = re.compile(r"(?:^|[( ])(interval \w+ to \w+|time(?:\(\d+\))? with time zone)(?:$|[),])")


def create_table(execution: Execution, statement: CreateTableAs, write_id: str | None) -> int:
    lake, name = execution.lake, statement.table
    if not lake.has_schema(name.catalog, name.schema):
        schema = f"{name.catalog}.{name.schema}"
        raise SqlError(f"Schema {schema} does not exist; run CREATE SCHEMA {schema} first.")
    if not statement.or_replace and lake.find_table(name):
        if statement.if_not_exists or lake.has_landed(name, write_id):
            return 0
        raise SqlError(f"Table {name} already exists; use CREATE OR REPLACE TABLE to replace it.")
    plan = Plan(lake)
    rows = _named(plan.translate(statement.query), statement.query, statement.columns)
    for column in rows.columns:
        if column.type == _UNKNOWN:
            raise SqlError(f"{name}, column {column.name}: NULL has no type; write CAST(NULL AS type).")
    if not statement.with_data:
        rows = Translation(f"SELECT * FROM ({rows.sql}) LIMIT 0", rows.columns)
    return _write(execution, plan, rows, name, "replace" if statement.or_replace else "append", write_id)


def insert(execution: Execution, statement: Insert, write_id: str | None) -> int:
    lake, name = execution.lake, statement.table
    table = lake.find_table(name)
    if table is None:
        raise missing_table(lake, name)
    plan = Plan(lake)
    return _write(
        execution, plan, translate_insert(plan, statement, table.schema()), name, "append", write_id
    )


def write_into(
    execution: Execution, query: exp.Expr, name: TableName, into: Into, write_id: str | None
) -> int:
    plan = Plan(execution.lake)
    rows = _named(plan.translate(query), query, [])
    if into.write != "upsert" and into.where is None:
        return _write(execution, plan, rows, name, into.write, write_id)
    selector: rewrites.Selector
    if into.where is None:
        selector = rewrites.SameKey(name, into.key, [column.name for column in rows.columns])
    else:
        selector = rewrites.Matching(name, read_condition(into.where))
    # Other rows stay, so the schema may change only as an append changes it.
    with _new_files(execution, plan, rows, name, "append", None) as (write, files):
        kept, removed = rewrites.remove_rows(execution, name, write, files, selector)
        execution.stop_if_cancelled()
        if files or removed or write.changes_schema:
            write.commit_rewrite([*kept, *files], removed)
    return _count(files)


def _write(
    execution: Execution, plan: Plan, rows: Translation, name: TableName, mode: Mode, write_id: str | None
) -> int:
    if mode == "append" and execution.lake.has_landed(name, write_id):
        return 0
    with _new_files(execution, plan, rows, name, mode, write_id) as (write, files):
        execution.stop_if_cancelled()
        if files or mode == "replace" or write.changes_schema:
            write.commit(files)
    return 0 if write.already_committed else _count(files)


@contextmanager
def _new_files(
    execution: Execution, plan: Plan, rows: Translation, name: TableName, mode: Mode, write_id: str | None
) -> Iterator[tuple[TableWrite, list[DataFile]]]:
    """Run the query into files of the table, for the caller to commit."""
    for column in rows.columns:
        if unsupported := _NOT_IN_ICEBERG.search(column.type):
            raise SqlError(f"{name}, column {column.name}: Iceberg has no {unsupported[1]}; cast it.")
    with ExitStack() as until_commit:
        with (
            execution.session(plan, for_write=True) as session,
            session.stream(rows.sql, [column.name for column in rows.columns]) as reader,
        ):
            schema = pa.schema(
                field.with_type(pa.null()) if column.type == _UNKNOWN else field
                for field, column in zip(reader.schema, rows.columns, strict=True)
            )
            write = until_commit.enter_context(execution.lake.write(name, schema, mode, write_id))
            # The target fills the columns that a batch lacks with NULL, of whatever type they have.
            typed = [index for index, column in enumerate(rows.columns) if column.type != _UNKNOWN]
            files = write.target.write(batch.select(typed) for batch in reader)
        yield write, files


def _named(rows: Translation, query: exp.Expr, names: Sequence[str]) -> Translation:
    """A table's columns need names that someone chose, in the query or in a list before it."""
    if names:
        if len(names) != len(rows.columns):
            raise SqlError(f"The column list has {len(names)} names, but the query has {len(rows.columns)}.")
        return Translation(rows.sql, [*map(Column, names, (column.type for column in rows.columns))])
    for position, column in enumerate(rows.columns):
        if column.name == f"_col{position}" and exp.to_identifier(column.name) not in query.walk():
            raise SqlError(f"Column {position + 1} of the query has no name; give it one with AS.")
    return rows


def _count(files: Sequence[DataFile]) -> int:
    return sum(file.record_count for file in files)

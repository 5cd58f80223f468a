"""Statements that write a table. Each runs under the table's lock and ends in one commit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pyarrow as pa
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers import into_rules
from airflow_nova.providers.dialect import Translation
from airflow_nova.providers.embedded import rewrites
from airflow_nova.providers.embedded.coercion import translate_insert
from airflow_nova.providers.embedded.execution import Execution
from airflow_nova.providers.embedded.lookups import require_schema
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg.new_tables import Definition
from airflow_nova.providers.iceberg.table_write import Mode, TableWrite
from airflow_nova.providers.iceberg.type_names import iceberg_type
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import read_condition
from airflow_nova.resources.statements.kinds import CreateTable, Insert

_UNKNOWN = "unknown"
"""Trino's type of a bare NULL."""
_NOT_IN_ICEBERG = re.compile(r"(?:^|[( ])(interval \w+ to \w+|time(?:\(\d+\))? with time zone)(?:$|[),])")


@dataclass(frozen=True)
class NewRows:
    """A checked query, and the table that its rows go to."""

    plan: Plan
    rows: Translation
    name: TableName
    mode: Mode
    definition: Definition | None = None


def create_table(execution: Execution, statement: CreateTable, write_id: str | None) -> int:
    is_retry = not statement.or_replace and execution.lake.has_landed(statement.name, write_id)
    if is_retry or not is_to_create(execution, statement):
        return 0
    if statement.query:
        return _write(execution, plan_create(execution, statement, statement.query), write_id)
    with declared_table(execution, statement, write_id) as write:
        write.commit([])
    return 0


def is_to_create(execution: Execution, statement: CreateTable) -> bool:
    require_schema(execution.lake, statement.name)
    if statement.or_replace or execution.lake.find_table(statement.name) is None:
        return True
    if statement.if_not_exists:
        return False
    raise SqlError(f"Table {statement.name} already exists; use CREATE OR REPLACE TABLE to replace it.")


def declared_table(execution: Execution, statement: CreateTable, write_id: str | None) -> TableWrite:
    schema = pa.schema(
        pa.field(column.name, schema_to_pyarrow(iceberg_type(column.type)), nullable=not column.not_null)
        for column in statement.definitions
    )
    return TableWrite(
        execution.lake, statement.name, schema, _mode(statement), write_id, _definition(statement)
    )


def plan_create(execution: Execution, statement: CreateTable, query: exp.Expr) -> NewRows:
    plan, name = execution.plan(), statement.name
    rows = _named(plan.translate(query), query, statement.columns)
    for column in rows.columns:
        if column.type == _UNKNOWN:
            raise SqlError(f"{name}, column {column.name}: NULL has no type; write CAST(NULL AS type).")
    rows = rows if statement.with_data else without_rows(rows)
    return NewRows(plan, rows, name, _mode(statement), _definition(statement))


def without_rows(rows: Translation) -> Translation:
    return Translation(f"SELECT * FROM ({rows.sql}) LIMIT 0", rows.columns)


def insert(execution: Execution, statement: Insert, write_id: str | None) -> int:
    return _write(execution, plan_insert(execution, statement), write_id)


def plan_insert(execution: Execution, statement: Insert) -> NewRows:
    plan = execution.plan()
    rows = translate_insert(plan, statement, plan.table(statement.name).schema())
    return NewRows(plan, rows, statement.name, "append")


def write_into(
    execution: Execution, query: exp.Expr, name: TableName, into: Into, write_id: str | None
) -> int:
    plan = execution.plan()
    rows = _named(plan.translate(query), query, [])
    if into.write != "upsert" and into.where is None:
        return _write(execution, NewRows(plan, rows, name, into.write), write_id)
    selector: rewrites.Selector
    if into.where is None:
        selector = rewrites.SameKey(name, into.key, [column.name for column in rows.columns])
    else:
        selector = rewrites.Matching(name, read_condition(into.where))
    # Other rows stay, so the schema may change only as an append changes it.
    with new_files(execution, NewRows(plan, rows, name, "append"), None) as (write, files):
        write.require_same(plan.tables.get(name), with_rows=True)
        kept, removed = rewrites.remove_rows(execution, name, write, files, selector)
        execution.stop_if_cancelled()
        if files or removed or write.changes_schema:
            write.commit_rewrite([*kept, *files], removed)
    return _count(files)


def _write(execution: Execution, new: NewRows, write_id: str | None) -> int:
    if new.mode == "append" and execution.lake.has_landed(new.name, write_id):
        return 0
    with new_files(execution, new, write_id) as (write, files):
        execution.stop_if_cancelled()
        if files or new.mode == "replace" or write.changes_schema:
            write.commit(files)
    return 0 if write.already_committed else _count(files)


@contextmanager
def new_files(
    execution: Execution, new: NewRows, write_id: str | None
) -> Iterator[tuple[TableWrite, list[DataFile]]]:
    """Run the query into files of the table, for the caller to commit."""
    plan, rows, name = new.plan, new.rows, new.name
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
            write = until_commit.enter_context(
                TableWrite(execution.lake, name, schema, new.mode, write_id, new.definition)
            )
            write.require_same(plan.tables.get(name), with_rows=False)
            # The target fills the columns that a batch lacks with NULL, of whatever type they have.
            typed = [index for index, column in enumerate(rows.columns) if column.type != _UNKNOWN]
            files = write.target.write(batch.select(typed) for batch in reader)
        yield write, files


def _mode(statement: CreateTable) -> Mode:
    return "replace" if statement.or_replace else "append"


def _definition(statement: CreateTable) -> Definition:
    comments = {column.name: column.comment for column in statement.definitions}
    return Definition(statement.properties.get("partitioning", []), statement.comment, comments)


def _named(rows: Translation, query: exp.Expr, names: Sequence[str]) -> Translation:
    """A table's columns need names that someone chose, in the query or in a list before it."""
    if names:
        if len(names) != len(rows.columns):
            raise SqlError(f"The column list has {len(names)} names, but the query has {len(rows.columns)}.")
        return Translation(rows.sql, [*map(Column, names, (column.type for column in rows.columns))])
    into_rules.require_names((column.name for column in rows.columns), query)
    return rows


def _count(files: Sequence[DataFile]) -> int:
    return sum(file.record_count for file in files)

"""Runs checks. Each becomes a query for the rows that fail it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from airflow_nova.errors import ForbiddenError, NotFoundError, SqlError
from airflow_nova.governance.sight import ancestry
from airflow_nova.resources.names import TableName, quote_identifier, quote_text
from airflow_nova.resources.quality import Check
from airflow_nova.resources.results import CheckResult, TaskResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.rows import json_rows

SAMPLE_ROWS = 20


def run_checks(checks: list[Check], context: TaskContext) -> TaskResult:
    """Every check runs, whatever the others find."""
    results = [
        _run_rule(CheckResult(name=name, severity=check.severity), query, context)
        for check in checks
        for name, query in _rules(check, context)
    ]
    failed = [str(result) for result in results if result.fails_task]
    error = f"{len(failed)} of {len(results)} checks failed: {'; '.join(failed[:5])}" if failed else None
    return TaskResult(error=error, checks=results)


def _run_rule(result: CheckResult, query: Callable[[], str], context: TaskContext) -> CheckResult:
    from airflow_nova.runtime.lakehouse.check_guard import require_whole_verdict

    sample: list[list[Any]] = []
    failing_rows, fetched_before = 0, len(context.recorder.fetched)
    try:
        require_whole_verdict(context.settings, context.identity, sql := query())
        with context.engine.execute(sql) as answer:
            for batch in answer.batches:
                failing_rows += batch.num_rows
                sample += json_rows(batch.slice(0, SAMPLE_ROWS - len(sample)), answer.columns)
    except (SqlError, ForbiddenError, NotFoundError) as error:
        return result.model_copy(update={"error": str(error)})
    columns = [column.name for column in answer.columns]
    reads = ancestry(context.settings, context.recorder.fetched[fetched_before:]) if sample else None
    return result.model_copy(
        update={"failing_rows": failing_rows, "columns": columns, "sample": sample, "reads": reads}
    )


def _rules(check: Check, context: TaskContext) -> Iterator[tuple[str, Callable[[], str]]]:
    if check.table is None:
        assert check.name is not None and check.sql is not None
        yield check.name, partial(_user_query, check.sql, context)
        return
    table = context.table(check.table)
    label = check.name or str(table)
    if check.unique:
        yield f"{label} unique({', '.join(check.unique)})", partial(_repeated, table, check.unique)
    for column in check.not_null:
        yield f"{label} notNull({column})", partial(_null, table, column)
    for column, values in check.accepted.items():
        yield f"{label} accepted({column})", partial(_not_accepted, table, column, values, context)
    for column, reference in check.references.items():
        parent, _, parent_column = reference.rpartition(".")
        yield (
            f"{label} references({column})",
            partial(_orphans, table, column, context.table(parent), parent_column),
        )


def _user_query(sql: str, context: TaskContext) -> str:
    from airflow_nova.resources.statements import read_query

    # A hand-written DAG's checks have passed no validation, and a check must never write.
    read_query(query := context.sql(sql))
    return query


def _repeated(table: TableName, columns: list[str]) -> str:
    key = ", ".join(map(quote_identifier, columns))
    same = " AND ".join(f"t.{column} = d.{column}" for column in map(quote_identifier, columns))
    repeated = f"SELECT {key} FROM {table.sql} GROUP BY {key} HAVING count(*) > 1"
    return f"SELECT t.* FROM {table.sql} t JOIN ({repeated}) d ON {same}"


def _null(table: TableName, column: str) -> str:
    return f"SELECT * FROM {table.sql} WHERE {quote_identifier(column)} IS NULL"


def _not_accepted(table: TableName, column: str, values: list[str], context: TaskContext) -> str:
    name = quote_identifier(column)
    # Values are written as text, and compared in the column's own type: `1.5` accepts 1.50.
    with context.engine.execute(f"SELECT {name} FROM {table.sql} LIMIT 0") as answer:
        column_type = answer.columns[0].type
    accepted = ", ".join(f"CAST({quote_text(value)} AS {column_type})" for value in values)
    return f"SELECT * FROM {table.sql} WHERE {name} NOT IN ({accepted})"


def _orphans(table: TableName, column: str, parent: TableName, parent_column: str) -> str:
    own, theirs = f"t.{quote_identifier(column)}", f"p.{quote_identifier(parent_column)}"
    missing = f"NOT EXISTS (SELECT 1 FROM {parent.sql} p WHERE {theirs} = {own})"
    return f"SELECT t.* FROM {table.sql} t WHERE {own} IS NOT NULL AND {missing}"

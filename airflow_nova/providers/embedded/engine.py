"""The embedded engine's side of `providers.engine.Engine`."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from pyiceberg.exceptions import CommitFailedException

from airflow_nova.errors import SqlError, UnavailableError
from airflow_nova.providers.embedded.execution import Execution, Sessions
from airflow_nova.providers.engine import Answer, Written, as_sql_errors, no_rows, row_count
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, read_query, read_statement
from airflow_nova.settings import Settings

T = TypeVar("T")
_ATTEMPTS = 20


class EmbeddedEngine:
    def __init__(self, lake: Lake, settings: Settings, *, memory_limit: str | None = None) -> None:
        """`memory_limit`, such as "2GB", is for each statement; by default a quarter of the machine."""
        self._lake = lake
        self._sessions = Sessions(settings.scratch_dir, memory_limit)
        self._running: set[Execution] = set()

    @contextmanager
    def execute(self, sql: str, *, write_id: str | None = None) -> Iterator[Answer]:
        with self._execution() as execution:
            statement = read_statement(sql)
            if not isinstance(statement, kinds.Query):
                with as_sql_errors():
                    answer = _answer(execution, statement, write_id)
                yield answer
                return
            plan = execution.plan()
            with as_sql_errors():
                rows = plan.translate(statement.query)
            with (
                execution.session(plan, for_write=False) as session,
                session.stream(rows.sql, [column.name for column in rows.columns]) as batches,
            ):
                yield Answer(rows.columns, batches)

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        from airflow_nova.providers.embedded import writes

        with self._execution() as execution, as_sql_errors():
            name = TableName.parse(into.table)
            write = partial(writes.write_into, execution, read_query(query), name, into, write_id)
            return Written(name, _exclusively(execution, name, write))

    def cancel(self) -> None:
        for execution in self._running.copy():
            execution.cancel()

    @contextmanager
    def _execution(self) -> Iterator[Execution]:
        execution = Execution(self._lake, self._sessions)
        self._running.add(execution)
        try:
            yield execution
        finally:
            self._running.remove(execution)


def _answer(execution: Execution, statement: kinds.Statement, write_id: str | None) -> Answer:
    # A plain query does not pay for importing these.
    from airflow_nova.providers.embedded import definitions, explain, listings, row_changes, writes

    write: Callable[[], int]
    match statement:
        case kinds.Explain():
            return explain.explain(execution, statement.statement)
        case kinds.ShowSchemas() | kinds.ShowTables() | kinds.Describe() | kinds.ShowCreate(kind="table"):
            return listings.answer(execution.lake, statement)
        case kinds.CreateSchema() | kinds.Drop(kind="schema") | kinds.Rename(kind="schema"):
            definitions.change_schema(execution, statement)
            return no_rows()
        case (
            kinds.Drop(kind="table")
            | kinds.Rename(kind="table")
            | kinds.Comment(kind="table" | "column")
            | kinds.AlterTable()
            | kinds.RollBack()
        ):
            names = (
                [statement.name, statement.to] if isinstance(statement, kinds.Rename) else [statement.name]
            )
            # In one order, so that two renames cannot wait for each other.
            with execution.table_lock(min(names)):
                _exclusively(
                    execution, max(names), partial(definitions.change_table, execution.lake, statement)
                )
            return no_rows()
        case kinds.CreateTable():
            write = partial(writes.create_table, execution, statement, write_id)
        case kinds.Insert():
            write = partial(writes.insert, execution, statement, write_id)
        case kinds.ChangeRows():
            write = partial(row_changes.change_rows, execution, statement, write_id)
        case _:
            raise SqlError("Views and the list of catalogs are Nova's, not an engine's; use `open_engine`.")
    written = Written(statement.name, _exclusively(execution, statement.name, write))
    if isinstance(statement, kinds.CreateTable) and not statement.query:
        return no_rows()
    return row_count(written)


def _exclusively(execution: Execution, name: TableName, work: Callable[[], T]) -> T:
    """The lock keeps this home's writers out. If another tool commits first, the work starts again."""
    from airflow_nova.providers.iceberg.table_write import TableChangedError

    with execution.table_lock(name):
        for attempt in range(_ATTEMPTS):
            execution.stop_if_cancelled()
            try:
                return work()
            except (TableChangedError, CommitFailedException):
                time.sleep(random.uniform(0, min(0.01 * 2**attempt, 1)))
    raise UnavailableError(f"another tool keeps changing {name}; nothing was written, so run this again")

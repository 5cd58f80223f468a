"""The embedded engine's side of `providers.engine.Engine`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError, SqlError
from airflow_nova.providers.embedded.execution import Execution, Sessions
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.embedded.statements import (
    CreateSchema,
    CreateTableAs,
    Insert,
    Query,
    read_query,
    read_statement,
)
from airflow_nova.providers.engine import Answer, Column, Written
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings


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
            if isinstance(statement, Query):
                plan = Plan(self._lake)
                with _as_sql_errors():
                    rows = plan.translate(statement.query)
                with (
                    execution.session(plan, for_write=False) as session,
                    session.stream(rows.sql, [column.name for column in rows.columns]) as batches,
                ):
                    yield Answer(rows.columns, batches)
            elif isinstance(statement, CreateSchema):
                self._create_schema(statement)
                yield Answer([], pa.table({}).to_reader())
            else:
                written = self._write(execution, statement, write_id)
                yield Answer(
                    [Column("rows", "bigint")], pa.table({"rows": [written.rows]}).to_reader(), written
                )

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        from airflow_nova.providers.embedded import writes

        with self._execution() as execution, _as_sql_errors():
            name, parsed = TableName.parse(into.table), read_query(query)
            with execution.table_lock(name):
                return Written(name, writes.write_into(execution, parsed, name, into, write_id))

    def cancel(self) -> None:
        for execution in self._running.copy():
            execution.cancel()

    def _create_schema(self, statement: CreateSchema) -> None:
        with _as_sql_errors():
            created = self._lake.create_schema(statement.catalog, statement.schema)
        if not created and not statement.if_not_exists:
            raise SqlError(
                f"Schema {statement.catalog}.{statement.schema} already exists; add IF NOT EXISTS."
            )

    def _write(
        self, execution: Execution, statement: CreateTableAs | Insert, write_id: str | None
    ) -> Written:
        from airflow_nova.providers.embedded import writes

        with _as_sql_errors(), execution.table_lock(statement.table):
            if isinstance(statement, Insert):
                return Written(statement.table, writes.insert(execution, statement, write_id))
            return Written(statement.table, writes.create_table(execution, statement, write_id))

    @contextmanager
    def _execution(self) -> Iterator[Execution]:
        execution = Execution(self._lake, self._sessions)
        self._running.add(execution)
        try:
            yield execution
        finally:
            self._running.remove(execution)


@contextmanager
def _as_sql_errors() -> Iterator[None]:
    try:
        yield
    except SqlError:
        raise
    except (ConfigError, DataError) as error:
        raise SqlError(str(error)) from error

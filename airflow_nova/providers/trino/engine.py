"""Trino's side of `providers.engine.Engine`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pyarrow as pa

from airflow_nova.errors import (
    CommitUnknownError,
    NotConfiguredError,
    SqlError,
    UnavailableError,
)
from airflow_nova.providers.dialect.types import read_pattern
from airflow_nova.providers.engine import Answer, Written, as_sql_errors, no_rows, no_snapshot, row_count
from airflow_nova.providers.iceberg import Lake, alterations
from airflow_nova.providers.iceberg.new_tables import check_new_name
from airflow_nova.providers.objects import open_lake_objects
from airflow_nova.providers.trino.client import Client, FailedError, Login, LostError, Query
from airflow_nova.providers.trino.once import Once, snapshot_by
from airflow_nova.providers.trino.values import arrow_type, result_column, to_batch
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName, quote_text
from airflow_nova.resources.statements import kinds, read_statement
from airflow_nova.resources.statements.words import Words
from airflow_nova.settings import Settings


class TrinoEngine:
    def __init__(
        self, lake: Lake, settings: Settings, *, user: str, source: str, warehouse: str | None = None
    ) -> None:
        """Statements run as `user`, and Trino lists them under `source`."""
        if not settings.catalog_url:
            raise NotConfiguredError(
                "Trino cannot open the home's own catalog; set [nova] catalog_url to one that both can reach"
            )
        self._lake = lake
        self._login = Login.of(settings, user, source, warehouse)
        self._notes = open_lake_objects(settings, "_trino_writes")
        self._running: set[Client] = set()

    @contextmanager
    def execute(self, sql: str, *, write_id: str | None = None) -> Iterator[Answer]:
        statement, sql = read_statement(sql), Words(sql).rest_trimmed()
        with self._client() as client:
            if not isinstance(statement, kinds.Targeted) or statement.verb == "browse":
                with client.submit(sql) as query:
                    yield _rows_of(query)
                return
            with as_sql_errors(), ExitStack() as locks:
                # In one order, so that two renames cannot wait for each other.
                for name in sorted(_tables_changed_by(statement)):
                    locks.enter_context(self._lake.waiting_for(name, client.stop_if_cancelled))
                answer = self._change(client, statement, sql, write_id)
            yield answer

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        from airflow_nova.providers.trino.into import write_into

        with self._client() as client, as_sql_errors():
            name = TableName.parse(into.table)
            with self._lake.waiting_for(name, client.stop_if_cancelled):
                return Written(name, write_into(client, self._lake, name, query, into, write_id))

    def cancel(self) -> None:
        for client in self._running.copy():
            client.cancel()

    def _change(self, client: Client, statement: kinds.Targeted, sql: str, write_id: str | None) -> Answer:
        _check_new_names(statement)
        name = statement.name
        if isinstance(statement, kinds.RollBack):
            return self._roll_back(client, name, statement.snapshot_id)
        counts_rows = isinstance(statement, kinds.Insert | kinds.ChangeRows)
        is_repeatable = not counts_rows
        if isinstance(statement, kinds.CreateTable):
            counts_rows, is_repeatable = statement.query is not None, statement.or_replace
        once = None if is_repeatable or write_id is None else Once(self._lake, self._notes, name, write_id)
        if once and once.has_landed(client):
            answer, rows = no_rows(), 0
        else:
            answer, rows = self._run(client, name, sql, once)
        if not counts_rows:
            return answer
        return replace(row_count(Written(name, rows)), query_id=answer.query_id, stats=answer.stats)

    def _run(self, client: Client, name: TableName, sql: str, once: Once | None = None) -> tuple[Answer, int]:
        """An answer without rows, and the number of rows written."""
        with client.submit(sql) as query:
            if once:
                once.begin(query.id)
            try:
                result = query.all_rows()
            except (UnavailableError, SqlError) as error:
                if isinstance(error, FailedError) and error.is_users_mistake:
                    if once:
                        once.forget()
                elif self._may_have_landed(query, name, error):
                    raise CommitUnknownError(
                        f"Trino's query {query.id} was not confirmed ({error}); "
                        f"look at {str(name).rstrip('.')} before writing again"
                    ) from None
                raise
        if once:
            once.confirm(query.id)
        rows = int(result[0][0] or 0) if result else 0
        return replace(no_rows(), query_id=query.id, stats=query.stats), rows

    def _may_have_landed(self, query: Query, name: TableName, error: Exception) -> bool:
        if isinstance(error, LostError) or (isinstance(error, FailedError) and error.leaves_commit_open):
            return True
        # A statement can still be cancelled, or fail, just after its commit.
        try:
            return bool(name.table and snapshot_by(query.id, self._lake.find_table(name)))
        except (UnavailableError, OSError):
            return True

    def _roll_back(self, client: Client, name: TableName, snapshot_id: int) -> Answer:
        table = self._lake.find_table(name)
        snapshot = table and table.snapshot_by_id(snapshot_id)
        if not table or not snapshot:
            raise no_snapshot(name, snapshot_id)
        current = table.metadata.current_snapshot_id
        if current is None or alterations.schema_of(table.metadata, snapshot) == table.schema():
            return self._make_current(client, name, snapshot_id)
        # Trino never takes the columns back. It checks the user's right, by a rollback that changes nothing.
        answer = self._make_current(client, name, current)
        alterations.roll_back(name, table.refresh(), snapshot)
        return answer

    def _make_current(self, client: Client, name: TableName, snapshot_id: int) -> Answer:
        try:
            return self._run(
                client, name, f"ALTER TABLE {name.sql} EXECUTE rollback_to_snapshot({snapshot_id})"
            )[0]
        except FailedError as error:
            if error.name != "PROCEDURE_NOT_FOUND":
                raise
        # Older releases have it only as a procedure of the catalog.
        schema, table = map(quote_text, name[1:])
        procedure = TableName(name.catalog, "system", "rollback_to_snapshot").sql
        return self._run(client, name, f"CALL {procedure}({schema}, {table}, {snapshot_id})")[0]

    @contextmanager
    def _client(self) -> Iterator[Client]:
        client = Client(self._login)
        self._running.add(client)
        try:
            yield client
        finally:
            self._running.remove(client)


def _rows_of(query: Query) -> Answer:
    described = query.columns()
    names, types = [name for name, _ in described], [read_pattern(kind) for _, kind in described]
    schema = pa.schema(zip(names, map(arrow_type, types), strict=True))
    batches = pa.RecordBatchReader.from_batches(
        schema, (to_batch(page, names, types) for page in query.pages())
    )
    return Answer([result_column(*each) for each in described], batches, query_id=query.id, stats=query.stats)


def _tables_changed_by(statement: kinds.Targeted) -> set[TableName]:
    names = (statement.name, statement.to if isinstance(statement, kinds.Rename) else statement.name)
    return {name for name in names if name.table}


def _check_new_names(statement: kinds.Targeted) -> None:
    """Trino would make a folder of any name, `..` too."""
    if isinstance(statement, kinds.CreateSchema | kinds.CreateTable | kinds.Rename):
        name = statement.to if isinstance(statement, kinds.Rename) else statement.name
        check_new_name(name.table or name.schema, "table" if name.table else "schema")

"""Reads one range of a table under a shared snapshot, and names the value that stops it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg2
import pyarrow as pa
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import DataError
from airflow_nova.providers.postgres.binary_values import UnfitValue, decode_rows
from airflow_nova.providers.postgres.columns import Column
from airflow_nova.providers.postgres.copy_rows import copy_rows
from airflow_nova.providers.postgres.sessions import Sessions
from airflow_nova.resources.names import quote_identifier


@dataclass(frozen=True)
class Scan:
    sessions: Sessions
    snapshot: str
    table: str
    """For messages."""
    columns: Sequence[Column]
    row_name: Sequence[str]
    """The columns that tell a user which row is meant: the primary key, `ctid`, or none."""
    rows_sql: str
    """From `FROM` on."""

    @contextmanager
    def opened(self) -> Iterator[Cursor]:
        with self.sessions.transaction("REPEATABLE READ", self.table) as cursor:
            cursor.execute("SET TRANSACTION SNAPSHOT %s; SAVEPOINT start", [self.snapshot])
            yield cursor

    def __call__(self) -> Iterator[pa.RecordBatch]:
        rows = 0
        with self.opened() as cursor:
            try:
                query = f"SELECT {', '.join(column.sent for column in self.columns)} {self.rows_sql}"
                with closing(copy_rows(cursor, query)) as chunks:
                    for chunk in chunks:
                        yield decode_rows(chunk, self.columns)
                        rows += len(chunk.bounds) - 1
            except UnfitValue as unfit:
                raise self._unfit(cursor, unfit.column, rows + unfit.row) from None
            except psycopg2.DataError as error:
                if column := self._failing_column(cursor, rows):
                    raise self._error(cursor, column, rows, str(error.diag.message_primary)) from None
                raise
            if rows != cursor.rowcount:
                raise DataError(f"{self.table}: Postgres sent {cursor.rowcount} rows, but {rows} were read")

    def _unfit(self, cursor: Cursor, column: Column, index: int) -> DataError:
        from airflow_nova.providers.text_values import type_name, unfit_problem

        text, *_ = self._read_again(cursor, index, [column.spelt]) or [None]
        problem = (
            unfit_problem(text, column.type) if text is not None else f"it is no {type_name(column.type)}"
        )
        return self._error(cursor, column, index, problem)

    def _error(self, cursor: Cursor, column: Column, index: int, problem: str) -> DataError:
        from airflow_nova.providers.text_values import name_row

        values = self._read_again(cursor, index, [f"{quote_identifier(n)}::text" for n in self.row_name])
        row = name_row(self.row_name, values or ())
        way_out = (
            "`exclude` the column"
            if pa.types.is_large_string(column.type)
            else (f"load the column as text with `types: {{{column.name}: varchar}}`")
        )
        return DataError(
            f"{self.table}, column {column.name}, row {row or index + 1}: {problem}; "
            f"fix the value, leave the row out with `where`, or {way_out}"
        )

    def _failing_column(self, cursor: Cursor, index: int) -> Column | None:
        """For what the server itself cannot send: text that has no form in UTF-8."""
        if self._read_again(cursor, index, []) is None:
            return None
        failing = (c for c in self.columns if self._read_again(cursor, index, [c.spelt]) is None)
        return next(failing, None)

    def _read_again(self, cursor: Cursor, index: int, expressions: list[str]) -> tuple[str, ...] | None:
        """None if that fails. It reads all the scan's columns, to get the same plan and order."""
        names = dict.fromkeys([*(column.name for column in self.columns), *self.row_name])
        row = f"SELECT {', '.join(map(quote_identifier, names))} {self.rows_sql} OFFSET {index}"
        try:
            cursor.execute("ROLLBACK TO start")
            cursor.execute(
                f"WITH r AS MATERIALIZED ({row}) SELECT {', '.join([*expressions, '1'])} FROM r LIMIT 1"
            )
        except psycopg2.Error:
            return None
        return cursor.fetchone()

"""Reads one range of a table under a shared snapshot, and names the value that stops it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg2
import pyarrow as pa
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import DataError
from airflow_nova.providers.postgres.columns import Column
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
        # Polars is slow to import, and a binary pipe or a run with nothing new parses no text.
        from airflow_nova.providers.postgres.copy_text import (
            UnfitValue,
            copy_chunks,
            parse_chunk,
            prefers_csv,
        )
        from airflow_nova.providers.text_values import unfit_problem

        rows = 0
        with self.opened() as cursor:
            try:
                query = f"SELECT {self._expressions} {self.rows_sql}"
                with closing(copy_chunks(cursor, query, prefers_csv(self.columns))) as chunks:
                    for chunk in chunks:
                        batch = parse_chunk(chunk, self.columns)
                        rows += batch.num_rows
                        yield batch
            except UnfitValue as unfit:
                problem = unfit_problem(unfit.text, unfit.column.type)
                raise self._error(cursor, unfit.column, rows + unfit.row, problem) from None
            except psycopg2.DataError as error:
                if column := self._failing_column(cursor, rows):
                    raise self._error(cursor, column, rows, str(error.diag.message_primary)) from None
                raise
            if rows != cursor.rowcount:
                raise DataError(f"{self.table}: Postgres sent {cursor.rowcount} rows, but {rows} were read")

    @property
    def _expressions(self) -> str:
        return ", ".join(column.expression for column in self.columns)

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
        """For what the server itself cannot send: an infinite date, or text that has no form in UTF-8."""
        if self._read_again(cursor, index, []) is None:
            return None
        failing = (
            c for c in self.columns if self._read_again(cursor, index, [f"({c.expression})::text"]) is None
        )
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

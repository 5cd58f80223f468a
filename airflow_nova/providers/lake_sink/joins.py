"""Finds a table's rows by key or by range, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table

from airflow_nova.providers.embedded.rewrites import rewrite_files
from airflow_nova.providers.embedded.scans import ROW_ID, Scan
from airflow_nova.providers.embedded.session import LoadSession, Session
from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.providers.source import Bound, Range
from airflow_nova.resources.names import TableName, quote_identifier


def matching_rows(
    name: TableName,
    table: Table,
    scratch_dir: Path,
    schema: pa.Schema,
    within: Range | None,
    keys: pa.Table | None,
) -> Iterator[pa.RecordBatch]:
    held = {field.name.lower() for field in table.schema().fields}

    def column(name: str) -> str:
        return quote_identifier(name) if name in held else "NULL"

    needed = {
        *schema.names,
        *(keys.column_names if keys is not None else ()),
        *(within[:1] if within else ()),
    }
    scan = replace(Scan.of_table(name, table), needed=needed)
    with _session(scratch_dir, scan) as (session, [rows]):
        sql = f"SELECT {', '.join(map(column, schema.names))} FROM ({rows})"
        if keys is not None:
            session.register("wanted", keys)
            sql += f" SEMI JOIN wanted USING ({', '.join(map(quote_identifier, keys.column_names))})"
        if within is not None:
            sql += f" WHERE {_condition(column(within.column), within)}"
        with session.stream(sql, schema.names) as batches:
            for batch in batches:
                yield conform(batch, schema, str(name))


def rewrite_without(
    name: TableName, write: TableWrite, scratch_dir: Path, key: Sequence[str], keyed: Sequence[DataFile]
) -> tuple[list[DataFile], list[DataFile]]:
    """Rewrites the files that hold a key of `keyed`, less those rows. Returns the new files and the old."""
    assert write.table is not None
    old = replace(Scan.of_table(name, write.table), schema=write.schema)
    new = Scan.of_files(write.schema, keyed, write.base)
    keys_only = (replace(scan, needed=set(key)) for scan in (old, new))
    with _session(scratch_dir, *keys_only) as (session, [old_rows, new_rows]):
        session.run(
            f"CREATE TEMP TABLE replaced(row_id) AS SELECT {quote_identifier(ROW_ID)} FROM ({old_rows}) "
            f"SEMI JOIN ({new_rows}) USING ({', '.join(map(quote_identifier, key))})"
        )
        return rewrite_files(session, write, old, "SELECT row_id FROM replaced")


@contextmanager
def _session(scratch_dir: Path, *scans: Scan) -> Iterator[tuple[Session, list[str]]]:
    """With the SQL that reads each scan."""
    views = [scan.view(with_row_id=True) for scan in scans]
    with closing(LoadSession(scratch_dir)) as session:
        for view in views:
            for name, rows in view.arrow_views.items():
                session.register(name, rows)
        yield session, [view.sql for view in views]


def _condition(column: str, within: Range) -> str:
    ends = ((">=", within.low), ("<", within.high))
    tests = [f"{column} {operator} {_literal(end)}" for operator, end in ends if end is not None]
    inside = " AND ".join(tests) or f"{column} IS NOT NULL"
    return f"({inside}) OR {column} IS NULL" if within.or_null else inside


def _literal(value: Bound) -> str:
    if isinstance(value, int):
        return str(value)
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value.isoformat()}'"
    return f"DATE '{value.isoformat()}'"

"""A source of made-up users and orders, for trying a pipeline without a database."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from functools import partial
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import ConfigError
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.connectors.configs import SampleConfig
from airflow_nova.providers.logical_types import logical_type
from airflow_nova.providers.ranges import in_range
from airflow_nova.providers.source import Bound, Range, SourceColumn, TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions

_START = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
_BATCH_ROWS = 65_536
_TABLES = ("users", "orders")


def open_source(
    connection: Connection, options: SourceOptions, config: SampleConfig
) -> AbstractContextManager[SampleSource]:
    return nullcontext(SampleSource(config.rows))


class SampleSource:
    """Row n is the same in every run, and no column falls as n rises. More `rows` add later ones."""

    identity = "sample"

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def discover(self) -> list[str]:
        return list(_TABLES)

    nameable = discover

    def select(self, tables: Collection[str]) -> None:
        """Every read stands alone."""

    def describe(self, tables: Collection[str]) -> dict[str, list[SourceColumn]]:
        return {
            table: [
                SourceColumn(field.name, str(field.type), logical_type(field.type), False, field.name == "id")
                for field in _rows(table, 1, 1).schema
            ]
            for table in tables
        }

    def bounds(self, table: str, column: str) -> tuple[Bound, Bound] | None:
        low, high = (cast(Bound, _rows(table, n, n + 1)[column][0].as_py()) for n in (1, self._rows))
        return (low, high) if self._rows else None

    def read(
        self, table: str, options: TableOptions, within: Range | None = None
    ) -> AbstractContextManager[TableRead]:
        whole = _rows(table, 1, 1).schema
        if options.where or options.types:
            raise ConfigError(f"{table}: the sample source has no `where` or `types`; remove them")
        schema = pa.schema(map(whole.field, choose_columns(table, whole.names, options)))
        part = partial(_batches, table, self._rows, schema.names, within)
        return nullcontext(TableRead(schema, [part], self._rows, ["id"]))


def _batches(table: str, rows: int, columns: list[str], within: Range | None) -> Iterator[pa.RecordBatch]:
    for first in range(1, rows + 1, _BATCH_ROWS):
        batch = _rows(table, first, min(first + _BATCH_ROWS, rows + 1))
        if within:
            batch = batch.filter(in_range(batch[within.column], within))
        yield batch.select(columns)


def _rows(table: str, first: int, end: int) -> pa.RecordBatch:
    ids = pa.arange(first, end)
    if table == "users":
        name = pc.binary_join_element_wise("user", ids.cast(pa.string()), "")
        own = {"name": name, "email": pc.binary_join_element_wise(name, "example.com", "@")}
    else:
        own = {"user_id": pc.divide(pc.add(ids, 1), 2), "amount_cents": pc.multiply(ids, 250)}
    updated_at = pc.add(ids, _START).cast(pa.timestamp("s", "UTC")).cast(pa.timestamp("us", "UTC"))
    return pa.record_batch({"id": ids, **own, "updated_at": updated_at})

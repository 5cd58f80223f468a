"""The tables of one schema, as a sink."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.providers.sink import Mode, Shape
from airflow_nova.providers.source import Range
from airflow_nova.providers.sql_sink.dialect import Dialect
from airflow_nova.providers.sql_sink.held import inspect
from airflow_nova.providers.sql_sink.ledger import LEDGER
from airflow_nova.providers.sql_sink.rows import read_rows
from airflow_nova.providers.sql_sink.stage import STAGE_NAME
from airflow_nova.providers.sql_sink.write import Opened, SqlWrite, open_write


class SqlSink:
    def __init__(self, dialect: Dialect, connection: str) -> None:
        self._dialect, self._connection = dialect, connection
        dialect.check_name(f"connection {connection}, schema {dialect.schema}", dialect.schema)
        with dialect.session(f"connection {connection}") as session:
            self.identity = session.identity()

    def name_of(self, table: str) -> str:
        return f"{self._connection}:{self._dialect.schema}.{table}"

    def open(self, table: str) -> SqlTable:
        dialect, label = self._dialect, self.name_of(table)
        dialect.check_name(label, table)
        if table == LEDGER or STAGE_NAME.match(table):
            raise ConfigError(f"{label}: Nova keeps this name for itself; give the table another `name`")
        with dialect.session(label) as session:
            held = inspect(dialect, session, table, self.identity)
        return SqlTable(Opened(dialect, self.identity, table, label, held))


class SqlTable:
    def __init__(self, opened: Opened) -> None:
        self._opened, held = opened, opened.held
        self.schema = held.layout and pa.schema({name: c.type for name, c in held.columns.items()})
        self.checkpoint = held.state.receipt.checkpoint
        self.is_rolled_back = held.is_rolled_back

    def has_landed(self, write_id: str) -> bool:
        return self._opened.held.state.receipt.has_landed(write_id)

    def rows(
        self, schema: pa.Schema, *, within: Range | None = None, keys: pa.Table | None = None
    ) -> Iterator[pa.RecordBatch]:
        return read_rows(self._opened, schema, within, keys)

    def write(
        self, shape: Shape, mode: Mode, write_id: str | None = None
    ) -> AbstractContextManager[SqlWrite]:
        return open_write(self._opened, shape, mode, write_id)

"""A query's rows, which Trino puts in a table that lasts for one write, read back from its files."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import Table

from airflow_nova.errors import NotConfiguredError, NovaError, SqlError
from airflow_nova.providers.dialect.types import INTEGER, UNKNOWN, VARCHAR, Type, read_pattern
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.origins import STAGING_PREFIX
from airflow_nova.providers.trino.client import Client
from airflow_nova.providers.trino.values import MAX_TIME_DIGITS, TIMES, arrow_type, field_names
from airflow_nova.resources.names import TableName, quote_identifier

_BATCH_ROWS = 16_384
_AS_THEY_ARE = ("boolean", "integer", "bigint", "real", "double", "decimal", "date", "uuid", "varbinary")


@dataclass(frozen=True)
class Staged:
    name: TableName
    table: Table
    schema: pa.Schema
    """A column of bare NULLs has Arrow's null type here, and is not in the table."""

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self.table.schema().fields]

    def batches(self, stop_if_cancelled: Callable[[], None]) -> Iterator[pa.RecordBatch]:
        fields = [field for field in self.schema if field.name.lower() in self.columns]
        for task in self.table.scan().plan_files():
            with self.table.io.new_input(task.file.file_path).open() as file:
                for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(_BATCH_ROWS):
                    stop_if_cancelled()
                    # By position: in its files, Trino respells names that are not plain words.
                    pairs = zip(batch.columns, fields, strict=True)
                    yield pa.record_batch({field.name: values.view(field.type) for values, field in pairs})


class Staging:
    """Its tables lie beside the target, where the user may write. The caller holds the target's lock."""

    def __init__(self, client: Client, lake: Lake, target: TableName) -> None:
        self._client = client
        self._lake = lake
        self._target = target
        self._prefix = f"{STAGING_PREFIX}{hashlib.sha256(target.table.encode()).hexdigest()[:12]}_"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Also drops what killed writes of the target left. What fails to go is left for the next write."""
        catalog, schema, _table = self._target
        with suppress(Exception):
            for *_namespace, table in self._lake.catalog(catalog).list_tables((schema,)):
                if table.startswith(self._prefix):
                    with suppress(NovaError):
                        # A new client, as the write's own may have been cancelled.
                        Client(self._client.login).run(f"DROP TABLE {TableName(catalog, schema, table).sql}")

    def columns_of(self, query: str) -> list[tuple[str, Type]]:
        with self._client.submit(f"SELECT * FROM ({query}\n) LIMIT 0") as probe:
            columns = probe.columns()
            probe.all_rows()
        return [(name, read_pattern(kind)) for name, kind in columns]

    def stage(self, query: str, columns: list[tuple[str, Type]]) -> Staged:
        stored = {column: self._stored(column, kind) for column, kind in columns}
        typed = [(column, kind) for column, kind in columns if kind != UNKNOWN] or columns
        values = ", ".join(_cast(column, kind, stored[column]) for column, kind in typed)
        name = self._target._replace(table=self._prefix + uuid.uuid4().hex[:12])
        self._lake.create_schema(name.catalog, name.schema)
        self._client.run(
            f"CREATE TABLE {name.sql} WITH (format = 'PARQUET') AS SELECT {values} FROM ({query}\n)"
        )
        if (table := self._lake.find_table(name)) is None:
            raise NotConfiguredError(
                f"Trino's catalog {name.catalog} is not the one at [nova] catalog_url; point both at one"
            )
        fields = [
            (column, arrow_type(stored[column], pa.uuid()) if (column, kind) in typed else pa.null())
            for column, kind in columns
        ]
        return Staged(name, table, pa.schema(fields))

    def _stored(self, column: str, kind: Type) -> Type:
        """The type that Iceberg holds the column in."""
        if kind.parts:
            parts = tuple(self._stored(column, part) for part in kind.parts)
            if not any(part.name == "json" for part in kind.parts):
                return replace(kind, parts=parts)
        elif kind.name in _AS_THEY_ARE:
            return kind
        elif kind.name in ("tinyint", "smallint"):
            return INTEGER
        elif kind.name in ("varchar", "char", "json", "unknown"):
            return VARCHAR
        elif kind.name in TIMES and kind.digits <= MAX_TIME_DIGITS:
            return replace(kind, size=MAX_TIME_DIGITS)
        raise SqlError(f"{self._target}, column {column}: Iceberg has no {kind}; cast it.")


def _cast(column: str, kind: Type, stored: Type) -> str:
    name = quote_identifier(column)
    # A cast would take JSON text out of its quotes, and fail on an object.
    return f"json_format({name}) {name}" if kind.name == "json" else f"CAST({name} AS {_sql(stored)}) {name}"


def _sql(kind: Type) -> str:
    parts = [_sql(part) for part in kind.parts]
    if kind.name == "row":
        parts = [
            f"{quote_identifier(name)} {part}" for name, part in zip(field_names(kind), parts, strict=True)
        ]
    return f"{kind.name}({', '.join(parts)})" if parts else str(kind)

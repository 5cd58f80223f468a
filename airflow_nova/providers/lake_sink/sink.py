"""The tables of one Iceberg schema, as a sink."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyiceberg.io.pyarrow import schema_to_pyarrow

from airflow_nova.providers.iceberg import checkpoints, write_ids
from airflow_nova.providers.iceberg.lake import Lake
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.providers.lake_sink.writes import LakeWrite
from airflow_nova.providers.sink import Mode, Shape
from airflow_nova.providers.source import Range
from airflow_nova.resources.names import TableName


@dataclass
class LakeSink:
    lake: Lake
    catalog: str
    schema: str

    def __post_init__(self) -> None:
        self.identity = f"{self.lake.address}/{self.catalog}/{self.schema}"

    def name_of(self, table: str) -> str:
        return f"{self.catalog}.{self.schema}.{table}"

    def open(self, table: str) -> LakeTable:
        return LakeTable(self.lake, TableName(self.catalog, self.schema, table))


class LakeTable:
    def __init__(self, lake: Lake, name: TableName) -> None:
        self._lake = lake
        self._name = name
        self._table = lake.find_table(name)
        self._saved = checkpoints.read(self._table)
        self.checkpoint, self.is_rolled_back = self._saved

    @cached_property
    def schema(self) -> pa.Schema | None:
        return self._table and schema_to_pyarrow(self._table.schema(), include_field_ids=False)

    def has_landed(self, write_id: str) -> bool:
        return write_ids.has_landed(self._table, write_id)

    def rows(
        self, schema: pa.Schema, *, within: Range | None = None, keys: pa.Table | None = None
    ) -> Iterator[pa.RecordBatch]:
        # A load that only appends or replaces does not pay for importing DuckDB.
        from airflow_nova.providers.lake_sink.joins import matching_rows

        if self._table is not None:
            yield from matching_rows(self._name, self._table, self._lake.scratch_dir, schema, within, keys)

    @contextmanager
    def write(self, shape: Shape, mode: Mode, write_id: str | None = None) -> Iterator[LakeWrite]:
        lake, name = self._lake, self._name
        # A key's columns stay optional too, so that a later load may choose another key.
        schema = pa.schema(field.with_nullable(True) if shape.key else field for field in shape.schema)
        with (
            lake.table_lock(name),
            TableWrite(
                lake,
                name,
                schema,
                "replace" if mode == "replace" else "append",
                write_id,
                partitioning=shape.partition_by,
            ) as write,
            LakeWrite(lake, name, write, self._saved, shape.key if mode == "merge" else ()) as staged,
        ):
            yield staged

"""The rows of files that are not on this machine. pyiceberg fetches them, as DuckDB has no network."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import pyarrow as pa
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, _read_all_delete_files, schema_to_pyarrow
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask, Table

from airflow_nova.providers.iceberg.conform import conform


class RemoteRows:
    """Its columns are `c<field id>` and `row_id`. Each reader starts a new scan, as a self-join needs."""

    def __init__(self, table: Table, schema: Schema, tasks: Mapping[int, FileScanTask]) -> None:
        """`tasks` is by the id of each file's first row."""
        self._table = table
        self._schema = schema
        self._tasks = tasks
        self._columns = schema_to_pyarrow(schema, include_field_ids=False)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        names = (f"c{field.field_id}" for field in self._schema.fields)
        schema = pa.schema([*map(pa.Field.with_name, self._columns, names), pa.field("row_id", pa.int64())])
        return pa.RecordBatchReader.from_batches(schema, self._batches(schema)).__arrow_c_stream__()

    def _batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        table = self._table
        scan = ArrowScan(table.metadata, table.io, self._schema, AlwaysTrue())
        for row_id, task in self._tasks.items():
            # The public `to_record_batches` reads every file into memory ahead of its consumer.
            deletes = _read_all_delete_files(table.io, [task])
            for batch in scan._record_batches_from_scan_tasks_and_deletes([task], deletes):
                columns = conform(batch, self._columns, ".".join(table.name())).columns
                yield pa.record_batch([*columns, pa.arange(row_id, row_id + batch.num_rows)], schema=schema)
                row_id += batch.num_rows

"""Stream Arrow batches into a table's Parquet files. Worker processes import this: keep it light."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.providers.iceberg.data_folders import DataFolder
from airflow_nova.providers.iceberg.statistics import file_statistics

if TYPE_CHECKING:
    from pyiceberg.transforms import Transform
    from pyiceberg.types import IcebergType

FILE_BYTES = 128 * 2**20
BUFFER_BYTES = 32 * 2**20
ROW_GROUP_ROWS = 256 * 2**10
MAX_OPEN_FILES = 64
_SAMPLE_ROWS = 4096
_LONG_VALUE_BYTES = 256

Partition = tuple[Any, ...]


@dataclass(frozen=True)
class PartitionColumn:
    path: tuple[str, ...]
    """The source column's name, then its fields if it lies in a struct."""
    source_type: IcebergType
    transform: Transform[Any, Any]

    def values(self, rows: pa.Table) -> pa.Array:
        """Each row's partition value, as manifests hold it."""
        source = rows.column(self.path[0]).combine_chunks()
        for name in self.path[1:]:
            source = pc.struct_field(source, [name])
        if isinstance(source, pa.ExtensionArray):
            source = source.storage
        values = self.transform.pyarrow_transform(self.source_type)(source)
        if pa.types.is_temporal(values.type):
            return values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
        return values


@dataclass(frozen=True)
class WriteTarget:
    """Where one write's files go. It can be pickled, and used by several threads or processes at once."""

    table: str
    schema: pa.Schema
    """The table's columns, with their field ids."""
    partitioning: tuple[PartitionColumn, ...]
    folder: DataFolder
    prefix: str
    """Starts the name of every file of this write, so that they can be found and removed."""

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[DataFile]:
        """Write the rows to new files, which are durable when this returns."""
        finished: list[DataFile] = []
        open_files: dict[Partition, _OpenFile] = {}
        try:
            for chunk in self._chunks(batches):
                for partition, rows in self._split(chunk):
                    if partition not in open_files:
                        if len(open_files) == MAX_OPEN_FILES:
                            # Closing the oldest would close every file when partitions come round in turn.
                            finished.append(open_files.popitem()[1].finish())
                        open_files[partition] = _OpenFile(self, partition, rows)
                    open_files[partition].write(rows)
                    if open_files[partition].size >= FILE_BYTES:
                        finished.append(open_files.pop(partition).finish())
            while open_files:
                finished.append(open_files.popitem()[1].finish())
        finally:
            for file in open_files.values():
                file.abandon()
        if finished:
            self.folder.make_durable([file.file_path.rpartition("/")[2] for file in finished])
        return finished

    def share(self, name: str) -> WriteTarget:
        return replace(self, prefix=f"{self.prefix}-{name}")

    def discard(self) -> None:
        self.folder.remove(self.prefix)

    def _chunks(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        """Gather small batches, and cut large ones, into about a row group each."""
        held: list[pa.RecordBatch] = []
        rows = size = 0
        for batch in batches:
            for start in range(0, batch.num_rows, ROW_GROUP_ROWS):
                held.append(conform(batch.slice(start, ROW_GROUP_ROWS), self.schema, self.table))
                rows += held[-1].num_rows
                size += held[-1].nbytes
                if size >= BUFFER_BYTES or (rows >= ROW_GROUP_ROWS and not self.partitioning):
                    yield pa.Table.from_batches(held)
                    held, rows, size = [], 0, 0
        if held:
            yield pa.Table.from_batches(held)

    def _split(self, rows: pa.Table) -> Iterator[tuple[Partition, pa.Table]]:
        if not self.partitioning:
            yield (), rows
            return
        rows = rows.combine_chunks()
        keys = {str(index): column.values(rows) for index, column in enumerate(self.partitioning)}
        numbered = pa.table({**keys, "row": pa.arange(0, rows.num_rows)})
        groups = numbered.group_by(list(keys), use_threads=False).aggregate([("row", "list")])
        for key, members in zip(groups.select(list(keys)).to_pylist(), groups["row_list"], strict=True):
            yield tuple(key.values()), rows.take(members.values)


def _dictionary_columns(rows: pa.Table) -> list[str] | bool:
    """A dictionary of mostly distinct values takes time to build and makes the file larger."""
    # Parquet names a nested column by its leaves, so those tables keep the default.
    if rows.num_rows < _SAMPLE_ROWS or any(kind.num_fields for kind in rows.schema.types):
        return True
    step = rows.num_rows // _SAMPLE_ROWS
    return [
        name for name, values in zip(rows.column_names, rows.columns, strict=True) if _repeats(values, step)
    ]


def _repeats(values: pa.ChunkedArray, step: int) -> bool:
    if isinstance(values.type, pa.BaseExtensionType):
        return True
    # Long values take long to compare, and compression finds their repeats anyway.
    if values.nbytes > _LONG_VALUE_BYTES * len(values):
        return False
    # From all over: neighbouring rows share values, such as an order's key, that the others do not.
    sample = pa.concat_arrays([chunk.take(pa.arange(0, len(chunk), step)) for chunk in values.chunks])
    return pc.count_distinct(sample).as_py() <= 0.9 * (len(sample) - sample.null_count)


class _OpenFile:
    def __init__(self, target: WriteTarget, partition: Partition, first_rows: pa.Table) -> None:
        self._folder = target.folder
        self._schema = target.schema
        self._partition = partition
        self._name = f"{target.prefix}-{uuid.uuid4().hex[:16]}.parquet"
        self._sink = target.folder.create(self._name)
        self._writer = pq.ParquetWriter(
            self._sink,
            target.schema,
            compression="zstd",
            compression_level=1,
            store_decimal_as_integer=True,
            store_schema=False,
            use_dictionary=_dictionary_columns(first_rows),
        )

    @property
    def size(self) -> int:
        return self._sink.tell()

    def write(self, rows: pa.Table) -> None:
        self._writer.write_table(rows, row_group_size=2 * ROW_GROUP_ROWS)

    def finish(self) -> DataFile:
        with self._sink:
            self._writer.close()
            size = self.size
        return DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=self._folder.location(self._name),
            file_format=FileFormat.PARQUET,
            partition=Record(*self._partition),
            file_size_in_bytes=size,
            **file_statistics(self._writer.writer.metadata, self._schema),
        )

    def abandon(self) -> None:
        try:
            with self._sink:
                self._writer.close()
        finally:
            self._folder.remove(self._name)

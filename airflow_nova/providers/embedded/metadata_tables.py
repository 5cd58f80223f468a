"""The tables that describe a table, such as `"orders$snapshots"`, with Trino's columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyiceberg.table import Table

from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg.snapshots import ancestors
from airflow_nova.resources.names import TableName

_MOMENT = "timestamp(3) with time zone"
_ARROW_TYPES = {
    _MOMENT: pa.timestamp("ms", "UTC"),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "varchar": pa.string(),
    "map(varchar, varchar)": pa.map_(pa.string(), pa.string()),
    "map(integer, bigint)": pa.map_(pa.int32(), pa.int64()),
}
_Rows = Iterator[tuple[Any, ...]]


def _snapshots(table: Table) -> _Rows:
    for each in table.snapshots():
        operation = each.summary.operation.value if each.summary else None
        summary = each.summary.additional_properties if each.summary else None
        yield (
            each.timestamp_ms,
            each.snapshot_id,
            each.parent_snapshot_id,
            operation,
            each.manifest_list,
            summary,
        )


def _history(table: Table) -> _Rows:
    parents = {each.snapshot_id: each.parent_snapshot_id for each in table.snapshots()}
    current = {each.snapshot_id for each in ancestors(table.metadata, table.current_snapshot())}
    for entry in table.history():
        yield (
            entry.timestamp_ms,
            entry.snapshot_id,
            parents.get(entry.snapshot_id),
            entry.snapshot_id in current,
        )


def _files(table: Table) -> _Rows:
    snapshot = table.current_snapshot()
    for manifest in snapshot.manifests(table.io) if snapshot else ():
        for file in (entry.data_file for entry in manifest.fetch_manifest_entry(table.io)):
            counts = (file.column_sizes, file.value_counts, file.null_value_counts, file.nan_value_counts)
            yield (
                *(int(file.content), file.file_path, file.file_format.name),
                *(file.record_count, file.file_size_in_bytes),
                *(None if each is None else list(each.items()) for each in counts),
            )


_KINDS: dict[str, tuple[Callable[[Table], _Rows], dict[str, str]]] = {
    "snapshots": (
        _snapshots,
        {"committed_at": _MOMENT, "snapshot_id": "bigint", "parent_id": "bigint"}
        | {"operation": "varchar", "manifest_list": "varchar", "summary": "map(varchar, varchar)"},
    ),
    "history": (
        _history,
        {"made_current_at": _MOMENT, "snapshot_id": "bigint", "parent_id": "bigint"}
        | {"is_current_ancestor": "boolean"},
    ),
    "files": (
        _files,
        {"content": "integer", "file_path": "varchar", "file_format": "varchar"}
        | {"record_count": "bigint", "file_size_in_bytes": "bigint"}
        | dict.fromkeys(
            ("column_sizes", "value_counts", "null_value_counts", "nan_value_counts"), "map(integer, bigint)"
        ),
    ),
}


@dataclass(frozen=True)
class MetadataTable:
    subject: TableName
    columns: list[Column]
    _read: Callable[[Table], _Rows]

    def rows(self, table: Table) -> pa.Table:
        rows = list(self._read(table))
        arrays = {
            name: pa.array([row[index] for row in rows], _ARROW_TYPES[kind])
            for index, (name, kind) in enumerate(self.columns)
        }
        return pa.table(arrays)


def find(name: TableName) -> MetadataTable | None:
    subject, _, kind = name.table.rpartition("$")
    if not subject or kind not in _KINDS:
        return None
    read, columns = _KINDS[kind]
    return MetadataTable(name._replace(table=subject), [*map(Column._make, columns.items())], read)

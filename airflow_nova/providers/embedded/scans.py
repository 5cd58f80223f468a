"""DuckDB SQL that reads an Iceberg table's files."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
from pyiceberg import types as ice
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask, Table
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.snapshots import Snapshot

from airflow_nova.errors import SqlError
from airflow_nova.providers.iceberg.alterations import schema_of
from airflow_nova.providers.iceberg.local_files import is_local, local_path
from airflow_nova.providers.iceberg.manifests import scan_tasks
from airflow_nova.providers.iceberg.type_names import column_name, duckdb_type
from airflow_nova.resources.names import TableName, quote_identifier, quote_text

ROW_ID = "$row"
"""A column that identifies a row within a scan: its file's number, then its position in that file."""
POSITION_BITS = 40

# For a file without field ids, the name that each field has in it.
_FileNames = tuple[tuple[int, str], ...]


class View(NamedTuple):
    sql: str
    arrow_views: dict[str, object]
    """The streams that the SQL reads, by name."""


@dataclass(frozen=True)
class Scan:
    schema: Schema
    tasks: dict[int, FileScanTask]
    """By file number."""
    table: Table | None = None
    needed: set[str] | None = None
    """Columns with other names may read as NULL."""

    @classmethod
    def of_table(cls, name: TableName, table: Table, snapshot: Snapshot | None = None) -> Scan:
        """An earlier snapshot is read with the columns that it had."""
        if table.format_version > 2:
            raise SqlError(f"{name} has Iceberg format {table.format_version}; Nova reads 1 and 2.")
        schema = schema_of(table.metadata, snapshot) if snapshot else table.schema()
        snapshot = snapshot or table.current_snapshot()
        return cls(schema, dict(enumerate(scan_tasks(name, snapshot, table.io) if snapshot else ())), table)

    @classmethod
    def of_files(cls, schema: Schema, files: Sequence[DataFile], table: Table) -> Scan:
        """Files that were just written for the table, and are in no manifest yet."""
        for file in files:
            file.spec_id = table.metadata.default_spec_id
        return cls(schema, dict(enumerate(map(FileScanTask, files))), table)

    def only(self, numbers: Iterable[int]) -> Scan:
        return replace(self, tasks={number: self.tasks[number] for number in numbers})

    @property
    def paths(self) -> set[str]:
        return {path for file in _files(self.tasks.values()) if (path := _path_of(file.file_path))}

    @property
    def is_local(self) -> bool:
        return all(_path_of(file.file_path) for file in _files(self.tasks.values()))

    def view(self, *, with_row_id: bool = False) -> View:
        rows = self._remote(self.table) if self.table and not self.is_local else View(self._local(), {})
        columns = [f"c{field.field_id} AS {column_name(field)}" for field in self.schema.fields]
        if with_row_id:
            columns.append(f"row_id AS {quote_identifier(ROW_ID)}")
        return rows._replace(sql=f"SELECT {', '.join(columns)} FROM ({rows.sql})")

    def _local(self) -> str:
        mapping = self.table.name_mapping() if self.table else None
        groups: dict[tuple[bool, _FileNames | None], list[int]] = defaultdict(list)
        for number, task in self.tasks.items():
            groups[bool(task.delete_files), _names_in(task.file, mapping.root) if mapping else None].append(
                number
            )
        parts = [self._read(numbers, names, has_deletes) for (has_deletes, names), numbers in groups.items()]
        return " UNION ALL ".join(parts) or self._no_rows()

    def _remote(self, table: Table) -> View:
        from airflow_nova.providers.embedded.remote_rows import RemoteRows

        fields = self.schema.fields
        # Even a count reads one column.
        read = [each for each in fields if self.needed is None or each.name.lower() in self.needed] or fields[
            :1
        ]
        sources = {each.field_id: f"c{each.field_id}" for each in read}
        columns = (
            f"{sources.get(each.field_id, 'NULL')}::{duckdb_type(each.field_type)} AS c{each.field_id}"
            for each in fields
        )
        name = f"r{uuid.uuid4().hex}"
        tasks = {number << POSITION_BITS: task for number, task in self.tasks.items()}
        return View(
            f"SELECT {', '.join(columns)}, row_id FROM {name}",
            {name: RemoteRows(table, Schema(*read), tasks)},
        )

    def _no_rows(self) -> str:
        nulls = (f"NULL::{duckdb_type(each.field_type)} AS c{each.field_id}" for each in self.schema.fields)
        return f"SELECT {', '.join(nulls)}, 0::BIGINT AS row_id WHERE false"

    def _read(self, numbers: list[int], names: _FileNames | None, has_deletes: bool) -> str:
        columns = _column_map(self.schema.fields, None if names is None else dict(names), is_top_level=True)
        # Without `can_have_nan`, DuckDB trusts statistics that leave NaN out, and skips those rows.
        rows = (
            f"SELECT *, ({numbers}[file_index::BIGINT + 1]::BIGINT << {POSITION_BITS}) + file_row_number "
            f"AS row_id FROM read_parquet({_path_list(self.tasks[number].file for number in numbers)}, "
            f"schema = {columns}, hive_partitioning = false, can_have_nan = true)"
        )
        if not has_deletes:
            return rows
        delete_files = {file for number in numbers for file in self.tasks[number].delete_files}
        locations = ", ".join(f"({quote_text(self.tasks[each].file.file_path)}, {each})" for each in numbers)
        deleted = (
            f"SELECT (number::BIGINT << {POSITION_BITS}) + pos AS row_id "
            f"FROM read_parquet({_path_list(delete_files)}, hive_partitioning = false) "
            f"JOIN (VALUES {locations}) AS files(file_path, number) USING (file_path)"
        )
        return f"SELECT * FROM ({rows}) ANTI JOIN ({deleted}) USING (row_id)"


def _names_in(file: DataFile, mapping: Iterable[MappedField]) -> _FileNames | None:
    """Files that were added to a table, not written for it, have no field ids."""
    import pyarrow.parquet as pq

    schema = pq.read_schema(_path_of(file.file_path))
    if any(b"PARQUET:field_id" in (field.metadata or {}) for field in schema):
        return None
    return tuple(_mapped_names(mapping, schema))


def _mapped_names(mapping: Iterable[MappedField], fields: Iterable[pa.Field]) -> Iterator[tuple[int, str]]:
    by_name = {name: mapped for mapped in mapping for name in mapped.names}
    for field in fields:
        mapped = by_name.get(field.name)
        if mapped is not None and mapped.field_id is not None:
            yield mapped.field_id, field.name
            yield from _nested_names(mapped.fields, field.type)


def _nested_names(mapping: list[MappedField], kind: pa.DataType) -> Iterable[tuple[int, str]]:
    if pa.types.is_map(kind):
        return _mapped_names(mapping, [kind.key_field.with_name("key"), kind.item_field.with_name("value")])
    if pa.types.is_struct(kind):
        return _mapped_names(mapping, kind)
    if not kind.num_fields:
        return ()
    # Iceberg calls a list's child "element", and DuckDB "list".
    renamed = [each.model_copy(update={"names": ["list"]}) for each in mapping]
    return _mapped_names(renamed, [kind.value_field.with_name("list")])


def _column_map(
    fields: Iterable[ice.NestedField], names: dict[int, str] | None, is_top_level: bool = False
) -> str:
    """The `schema` argument of `read_parquet`, which finds each field by its id, whatever its name was."""
    entries = []
    for field in fields:
        key = (
            field.field_id if names is None else quote_text(names.get(field.field_id, f"$no{field.field_id}"))
        )
        # A column called `file_index` would hide the one that DuckDB adds.
        name = f"c{field.field_id}" if is_top_level else field.name.lower()
        kind = duckdb_type(field.field_type)
        entry = f"name: {quote_text(name)}, type: {quote_text(kind)}, default_value: NULL"
        if children := _children(field.field_type):
            entry += f", children: {_column_map(children, names)}"
        entries.append(f"{key}: {{{entry}}}")
    return f"MAP {{{', '.join(entries)}}}"


def _children(kind: ice.IcebergType) -> tuple[ice.NestedField, ...]:
    match kind:
        case ice.StructType():
            return kind.fields
        case ice.ListType():
            return (kind.element_field,)
        case ice.MapType():
            return kind.key_field, kind.value_field
    return ()


def _files(tasks: Iterable[FileScanTask]) -> list[DataFile]:
    return [file for task in tasks for file in (task.file, *task.delete_files)]


@lru_cache(maxsize=20_000)
def _path_of(location: str) -> str:
    """Empty if the file is not on this machine."""
    return str(local_path(location)) if is_local(location) else ""


def _path_list(files: Iterable[DataFile]) -> str:
    return f"[{', '.join(quote_text(_path_of(file.file_path)) for file in files)}]"

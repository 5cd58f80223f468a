"""The schema that a table has after a write."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping

import pyarrow as pa
from pyiceberg import types as ice
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table.metadata import TableMetadata

from airflow_nova.errors import DataError
from airflow_nova.resources.names import TableName

_MAX_PRECISION = 38
_PLAIN_TYPES: dict[ice.IcebergType, list[pa.DataType]] = {
    ice.BooleanType(): [pa.bool_(), pa.bool8()],
    ice.IntegerType(): [pa.int8(), pa.int16(), pa.int32(), pa.uint8(), pa.uint16()],
    ice.LongType(): [pa.int64(), pa.uint32()],
    ice.DecimalType(20, 0): [pa.uint64()],
    ice.FloatType(): [pa.float16(), pa.float32()],
    ice.DoubleType(): [pa.float64()],
    ice.DateType(): [pa.date32(), pa.date64()],
    ice.TimeType(): [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")],
    ice.StringType(): [pa.string(), pa.large_string(), pa.string_view(), pa.null()],
    ice.BinaryType(): [pa.binary(), pa.large_binary(), pa.binary_view()],
    ice.UUIDType(): [pa.uuid()],
}
_INTEGERS = (ice.IntegerType, ice.LongType)
_EXACT_NUMBERS = (*_INTEGERS, ice.DecimalType)
_CASTS: list[tuple[tuple[type, ...], tuple[type, ...]]] = [
    (_EXACT_NUMBERS, _EXACT_NUMBERS),
    ((*_INTEGERS, ice.FloatType), (ice.FloatType, ice.DoubleType)),
    ((ice.DateType,), (ice.TimestampType,)),
    ((ice.FixedType,), (ice.BinaryType,)),
]
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


def schema_after_write(
    name: TableName,
    source: pa.Schema,
    current: TableMetadata | None,
    *,
    replace: bool,
    keeps_partitioning: bool = True,
) -> Schema:
    """Columns that stay keep their ids and docs. An unchanged schema keeps its id too."""
    if not source.names:
        raise DataError(f"{name}: the source has no columns")
    if current is None:
        return Schema(*_Evolution(name, replace=True).fields(source, (), ""))
    old = current.schema()
    specs = current.partition_specs if keeps_partitioning else []
    partition_sources = {field.source_id for spec in specs for field in spec.fields}
    evolution = _Evolution(name, replace, current.last_column_id, frozenset(partition_sources))
    fields = evolution.fields(source, old.fields, "")
    if fields == old.fields:
        return old
    kept = index_by_id(ice.StructType(*fields))
    for field_id in partition_sources - kept.keys():
        if column := old.find_column_name(field_id):
            raise DataError(
                f"{name}, column {column}: the table is partitioned by it, but the source lacks it"
            )
    keeps_key = all(each in kept and kept[each].required for each in old.identifier_field_ids)
    return _numbered(fields, old.identifier_field_ids if keeps_key else [], current)


def with_comments(
    schema: Schema, comments: Mapping[str, str | None], current: TableMetadata | None
) -> Schema:
    """`comments` is by column name, in lower case."""
    fields = tuple(
        field.model_copy(update={"doc": comments.get(field.name.lower(), field.doc)})
        for field in schema.fields
    )
    if fields == schema.fields:
        return schema
    return _numbered(fields, schema.identifier_field_ids, current)


def _numbered(fields: tuple[ice.NestedField, ...], key: list[int], current: TableMetadata | None) -> Schema:
    """A schema that the table has had before keeps its id: a REST catalog would not add it again."""
    known = current.schemas if current else []
    new_id = max((schema.schema_id + 1 for schema in known), default=0)
    same = (schema for schema in known if schema.fields == fields and schema.identifier_field_ids == key)
    return next(same, None) or Schema(*fields, schema_id=new_id, identifier_field_ids=key)


class _Evolution:
    def __init__(
        self, name: TableName, replace: bool, last_id: int = 0, pinned_ids: frozenset[int] = frozenset()
    ) -> None:
        self._name = name
        self._replace = replace
        self._new_ids = itertools.count(last_id + 1)
        self._pinned_ids = pinned_ids

    def fields(
        self, source: Iterable[pa.Field], old: tuple[ice.NestedField, ...], parent: str
    ) -> tuple[ice.NestedField, ...]:
        known = {field.name.lower(): field for field in old}
        written: dict[str, ice.NestedField] = {}
        for field in source:
            key = field.name.lower()
            if key in written:
                raise self._error(parent + field.name, "the source has two columns of this name")
            written[key] = self._field(field, known.get(key), parent + field.name, is_added=bool(old))
        if self._replace:
            return tuple(written.values())
        for key, missing in known.items():
            if missing.required and key not in written:
                raise self._error(parent + missing.name, "it is NOT NULL, but the source lacks it")
        return tuple((known | written).values())

    def _field(
        self, source: pa.Field, old: ice.NestedField | None, path: str, is_added: bool = False
    ) -> ice.NestedField:
        # Rows that are already in the table have no value for a column added to it.
        required = not source.nullable and (self._replace or not is_added)
        if old is not None:
            kind = self._evolved_type(source.type, old, path)
            if kind is not None and self._replace:
                return old.model_copy(update={"name": source.name, "field_type": kind, "required": required})
            if kind is not None:
                return old.model_copy(update={"field_type": kind})
            if not self._replace or old.field_id in self._pinned_ids:
                found = self._type(source.type, None, path)
                way_out = "cast it" if self._replace else "cast it, or replace the table"
                raise self._error(path, f"the table has {old.field_type} and the source {found}; {way_out}")
        return ice.NestedField(
            next(self._new_ids),
            source.name,
            self._type(source.type, None, path),
            required=required,
            doc=old.doc if old else None,
        )

    def _evolved_type(self, source: pa.DataType, old: ice.NestedField, path: str) -> ice.IcebergType | None:
        """The field's type if it can keep its id."""
        held = old.field_type
        if pa.types.is_null(source):
            return held
        found = self._type(source, held, path)
        if not found.is_primitive:
            return found if type(found) is type(held) else None
        if found == held or widens(held, found):
            return found
        keeps_type = not self._replace or old.field_id in self._pinned_ids
        return held if keeps_type and _casts(found, held) else None

    def _type(self, source: pa.DataType, held: ice.IcebergType | None, path: str) -> ice.IcebergType:
        if pa.types.is_dictionary(source):
            return self._type(source.value_type, held, path)
        if pa.types.is_struct(source) and source.num_fields:
            old = held.fields if isinstance(held, ice.StructType) else ()
            return ice.StructType(*self.fields(source, old, f"{path}."))
        if pa.types.is_map(source):
            old_key, old_value = (
                (held.key_field, held.value_field) if isinstance(held, ice.MapType) else (None, None)
            )
            key = self._field(source.key_field, old_key, f"{path}.key")
            value = self._field(source.item_field, old_value, f"{path}.value")
            return ice.MapType(key.field_id, key.field_type, value.field_id, value.field_type, value.required)
        if isinstance(source, _LISTS):
            old_element = held.element_field if isinstance(held, ice.ListType) else None
            element = self._field(source.value_field, old_element, f"{path}.element")
            return ice.ListType(element.field_id, element.field_type, element.required)
        if primitive := _primitive(source):
            return primitive
        raise self._error(path, f"Iceberg has no type for {source}; cast it, for example to varchar")

    def _error(self, path: str, problem: str) -> DataError:
        return DataError(f"{self._name}, column {path}: {problem}")


def _primitive(source: pa.DataType) -> ice.IcebergType | None:
    if pa.types.is_timestamp(source):
        return ice.TimestamptzType() if source.tz else ice.TimestampType()
    if pa.types.is_decimal(source) and 0 <= source.scale <= source.precision <= _MAX_PRECISION:
        return ice.DecimalType(source.precision, source.scale)
    if pa.types.is_fixed_size_binary(source):
        return ice.FixedType(source.byte_width)
    if isinstance(source, pa.JsonType):
        return ice.StringType()
    return next((kind for kind, sources in _PLAIN_TYPES.items() if source in sources), None)


def widens(held: ice.IcebergType, found: ice.IcebergType) -> bool:
    """Whether Iceberg lets a column change this way without rewriting its files."""
    if isinstance(held, ice.DecimalType) and isinstance(found, ice.DecimalType):
        return held.scale == found.scale and held.precision < found.precision
    return (type(held), type(found)) in {(ice.IntegerType, ice.LongType), (ice.FloatType, ice.DoubleType)}


def _casts(found: ice.IcebergType, held: ice.IcebergType) -> bool:
    """Whether Arrow's checked cast either keeps each value exactly or fails."""
    return any(isinstance(found, sources) and isinstance(held, targets) for sources, targets in _CASTS)

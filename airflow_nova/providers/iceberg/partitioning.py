"""A table's partitioning, to and from Trino's spelling, such as `day(ts)` or `bucket(id, 16)`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

from pyiceberg import transforms
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import update
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.types import NestedField, StructType

from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import TableName, quote_identifier

_COLUMN = r'(?P<column>"(?:[^"]|"")+"|[\w.]+)'
_FORMS = (
    _COLUMN,
    rf"(?P<kind>year|month|day|hour|void)\s*\(\s*{_COLUMN}\s*\)",
    rf"(?P<kind>bucket|truncate)\s*\(\s*{_COLUMN}\s*,\s*(?P<size>[1-9][0-9]{{0,8}})\s*\)",
)


def partition_spec(
    name: TableName, partitioning: Sequence[str], schema: Schema, current: TableMetadata | None
) -> PartitionSpec:
    """A field or a whole spec that the table has had before keeps its id."""
    specs = current.partition_specs if current else []
    earlier = {_key(field): field for spec in specs for field in spec.fields}
    new_ids = itertools.count(
        max([PARTITION_FIELD_ID_START, *(each.field_id + 1 for each in earlier.values())])
    )
    taken = {*schema.column_names, *(field.name for field in earlier.values())}
    fields: dict[tuple[int, str], PartitionField] = {}
    for text in partitioning:
        source, transform = _read_field(name, text, schema)
        key = (source.field_id, str(transform))
        if any(
            key == _key(other)
            or (other.source_id == source.field_id and _by_time(transform, other.transform))
            for other in fields.values()
        ):
            raise ConfigError(f"{name}: the partitioning has {text} twice, or another unit of time beside it")
        label = schema.find_column_name(source.field_id) or source.name
        if not isinstance(transform, transforms.IdentityTransform):
            label += "_" + key[1].partition("[")[0].replace("truncate", "trunc")
            while label in taken:
                label += "_"
        taken.add(label)
        fields[key] = earlier.get(key) or PartitionField(source.field_id, next(new_ids), transform, label)
    same = (spec for spec in specs if spec.fields == tuple(fields.values()))
    return next(same, PartitionSpec(*fields.values(), spec_id=max((s.spec_id + 1 for s in specs), default=0)))


def spec_updates(name: TableName, metadata: TableMetadata, spec: PartitionSpec) -> list[update.TableUpdate]:
    if spec.spec_id == metadata.default_spec_id:
        return []
    if metadata.format_version == 1:
        raise ConfigError(f"{name} has Iceberg format 1; upgrade it to 2 to change its partitioning")
    if spec.spec_id in metadata.specs():
        return [update.SetDefaultSpecUpdate(spec_id=spec.spec_id)]
    return [update.AddPartitionSpecUpdate(spec=spec), update.SetDefaultSpecUpdate(spec_id=-1)]


def partitioning_of(metadata: TableMetadata) -> list[str]:
    texts = []
    for field in metadata.spec().fields:
        column = quote_if_needed((metadata.schema().find_column_name(field.source_id) or field.name).lower())
        kind, _, size = str(field.transform).rstrip("]").partition("[")
        texts.append(column if kind == "identity" else f"{kind}({column}{size and ', '}{size})")
    return texts


def _read_field(
    name: TableName, text: str, schema: Schema
) -> tuple[NestedField, transforms.Transform[Any, Any]]:
    match = next(filter(None, (re.fullmatch(form, text.strip().lower()) for form in _FORMS)), None)
    if match is None:
        raise ConfigError(
            f"{name}: {text[:200]!r} is not a way to partition; write a column, year(c), month(c), day(c), "
            "hour(c), bucket(c, n) or truncate(c, n)"
        )
    column = match["column"]
    column = column[1:-1].replace('""', '"') if column[0] == '"' else column
    source = _sources(schema.as_struct()).get(column)
    if source is None:
        raise ConfigError(f"{name} has no column {column} to partition by")
    kind, size = match.groupdict().get("kind", "identity"), match.groupdict().get("size")
    transform = transforms.parse_transform(f"{kind}[{size}]" if size else kind)
    if not (source.field_type.is_primitive and transform.can_transform(source.field_type)):
        raise ConfigError(f"{name} cannot be partitioned by {text}, as {column} is {source.field_type}")
    return source, transform


def _sources(struct: StructType, parent: str = "") -> dict[str, NestedField]:
    fields = {}
    for field in struct.fields:
        path = parent + field.name.lower()
        fields[path] = field
        if isinstance(field.field_type, StructType):
            fields |= _sources(field.field_type, f"{path}.")
    return fields


def _key(field: PartitionField) -> tuple[int, str]:
    return field.source_id, str(field.transform)


def _by_time(*both: transforms.Transform[Any, Any]) -> bool:
    return all(isinstance(each, transforms.TimeTransform) for each in both)


def quote_if_needed(name: str) -> str:
    """As Trino shows a name in a type or a table property."""
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else quote_identifier(name)

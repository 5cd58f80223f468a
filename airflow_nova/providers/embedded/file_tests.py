"""Whether a file may hold certain values of a column, by its statistics and partition. In doubt, it may."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from pyiceberg import transforms
from pyiceberg import types as ice
from pyiceberg.manifest import DataFile
from pyiceberg.partitioning import PartitionSpec

FileTest = Callable[[DataFile], bool]
Range = tuple[Any, Any]
"""The least and the greatest value, both whole numbers or both bytes. None for an open end."""
Specs = Mapping[int, PartitionSpec]


def holds_null(field: ice.NestedField) -> FileTest:
    return lambda file: (file.null_value_counts or {}).get(field.field_id) != 0


def holds_value(field: ice.NestedField, specs: Specs, ranges: Sequence[Range] = ((None, None),)) -> FileTest:
    field_id, kind = field.field_id, field.field_type
    partitions = {
        spec_id: [
            (position, _partition_ranges(each.transform, kind, ranges))
            for position, each in enumerate(spec.fields)
            if each.source_id == field_id and type(each.transform) in _UNDERSTOOD
        ]
        for spec_id, spec in specs.items()
    }

    def test(file: DataFile) -> bool:
        if (file.null_value_counts or {}).get(field_id) == file.record_count:
            return False
        for position, wanted in partitions[file.spec_id]:
            value = _comparable(file.partition[position])
            if value is None or (wanted is not None and not _overlap(wanted, value, value)):
                return False
        low, high = ((bounds or {}).get(field_id) for bounds in (file.lower_bounds, file.upper_bounds))
        return _overlap(ranges, _bound(low, kind), _bound(high, kind))

    return test


_UNDERSTOOD = (
    *(transforms.IdentityTransform, transforms.BucketTransform, transforms.TruncateTransform),
    *(transforms.YearTransform, transforms.MonthTransform, transforms.DayTransform, transforms.HourTransform),
)


def _partition_ranges(
    transform: transforms.Transform[Any, Any], kind: ice.IcebergType, ranges: Sequence[Range]
) -> Sequence[Range] | None:
    """The partition values of the wanted values; None if they cannot be told."""
    if isinstance(kind, ice.DecimalType):
        return None
    if isinstance(transform, transforms.IdentityTransform):
        return ranges
    apply = transform.transform(kind)
    if isinstance(transform, transforms.TimeTransform):
        try:
            # Early writers put some moments before 1970 in the partition after the right one.
            return [(apply(low), None if high is None else _late(apply(high))) for low, high in ranges]
        except OverflowError:
            return None
    # Truncating wraps around at the least integer.
    if any(low is None or low != high or (isinstance(low, int) and low < 0) for low, high in ranges):
        return None
    values = (apply(low.decode() if isinstance(kind, ice.StringType) else low) for low, _ in ranges)
    return [(value, value) for value in map(_comparable, values)]


def _late(partition: Any) -> Any:
    return partition + 1 if partition < 0 else partition


def _comparable(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value.bytes if isinstance(value, UUID) else value


def _bound(raw: bytes | None, kind: ice.IcebergType) -> int | bytes | None:
    """Writers disagree on the order of UUIDs. A text's bounds may be cut short, but outwards."""
    if raw is None or isinstance(kind, ice.UUIDType):
        return None
    if isinstance(kind, ice.StringType):
        return raw
    return int.from_bytes(raw, "big" if isinstance(kind, ice.DecimalType) else "little", signed=True)


def _overlap(ranges: Sequence[Range], least: Any, greatest: Any) -> bool:
    return any(
        (low is None or greatest is None or low <= greatest)
        and (high is None or least is None or least <= high)
        for low, high in ranges
    )

"""Trino's JSON values as Arrow arrays, of the types that the embedded engine gives."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.types import Type, read_pattern
from airflow_nova.providers.engine import Column

MAX_TIME_DIGITS = 6
TIMES = ("time", "timestamp", "timestamptz")
_PLAIN = {
    "unknown": pa.null(),
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "real": pa.float32(),
    "double": pa.float64(),
    "varbinary": pa.binary(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "days": pa.month_day_nano_interval(),
    "months": pa.month_day_nano_interval(),
}


def result_column(name: str, type_text: str) -> Column:
    kind = read_pattern(type_text)
    return Column(name, type_text if kind.holds("time with time zone") else str(kind))


def arrow_type(kind: Type, uuid: pa.DataType | None = None) -> pa.DataType:
    """A type that Arrow cannot hold exactly stays the text that Trino sent."""
    parts = [arrow_type(part, uuid) for part in kind.parts]
    match kind.name:
        case "array":
            return pa.list_(pa.field("l", parts[0]))
        case "map":
            return pa.map_(*parts)
        case "row":
            return pa.struct(zip(field_names(kind), parts, strict=True))
        case "decimal":
            return pa.decimal128(kind.size, kind.scale)
        case "uuid" if uuid is not None:
            return uuid
        case name if name in TIMES and kind.digits > MAX_TIME_DIGITS:
            return pa.string()
    return _PLAIN.get(kind.name, pa.string())


def field_names(row: Type) -> list[str]:
    return [label or f"field{index}" for index, label in enumerate(row.labels)]


def to_batch(rows: Sequence[Sequence[Any]], names: Sequence[str], types: Sequence[Type]) -> pa.RecordBatch:
    arrays = []
    for name, kind, values in zip(names, types, zip(*rows, strict=True), strict=True):
        try:
            arrays.append(_array(values, kind))
        except (pa.ArrowException, OverflowError) as error:
            raise SqlError(
                f"Column {name} has a value that cannot be passed on exactly ({error}); CAST it to varchar."
            ) from None
    return pa.record_batch(arrays, names=names)


def _array(values: Sequence[Any], kind: Type) -> pa.Array:
    target = arrow_type(kind)
    if kind.parts:
        return _nested(values, kind, target)
    if kind.name in _READERS:
        read = _READERS[kind.name]
        return pa.array([None if value is None else read(value) for value in values], target)
    if pa.types.is_time(target):
        moments = pc.binary_join_element_wise("1970-01-01", pa.array(values, pa.string()), " ")
        return moments.cast(pa.timestamp("us")).cast(target)
    if pa.types.is_timestamp(target) and target.tz:
        return _instants(pa.array(values, pa.string()), target)
    try:
        return pa.array(values).cast(target)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        if not pa.types.is_floating(target):
            raise
        # NaN and the infinities come as text, among numbers.
        return pa.array([None if value is None else float(value) for value in values], target)


def _nested(values: Sequence[Any], kind: Type, target: pa.DataType) -> pa.Array:
    nulls = pa.array([value is None for value in values], pa.bool_())
    if kind.name == "row":
        fields = [
            _array([value and value[index] for value in values], part)
            for index, part in enumerate(kind.parts)
        ]
        return pa.StructArray.from_arrays(fields, fields=list(target), mask=nulls)
    offsets = pa.array(accumulate((len(value or ()) for value in values), initial=0), pa.int32())
    filled = [value for value in values if value]
    if kind.name == "map" and kind.parts[0].parts:
        raise pa.ArrowInvalid("Trino sends a map's keys as plain text")
    firsts = _array(list(chain.from_iterable(filled)), kind.parts[0])
    if kind.name == "array":
        return pa.ListArray.from_arrays(offsets, firsts, type=target, mask=nulls)
    items = _array(list(chain.from_iterable(map(dict.values, filled))), kind.parts[1])
    return pa.MapArray.from_arrays(offsets, firsts, items, type=target, mask=nulls)


def _instants(texts: pa.Array, target: pa.DataType) -> pa.Array:
    """Trino sends a clock time and a zone. In the hour that a zone repeats, those name no one instant."""
    parts = pc.split_pattern(texts, " ", max_splits=1, reverse=True)
    clocks, zones = pc.list_element(parts, 0).cast(pa.timestamp("us")), pc.list_element(parts, 1)
    instants = pa.nulls(len(texts), target)
    for zone in pc.unique(zones).drop_null().to_pylist():
        in_zone = pc.equal(zones, zone).fill_null(False)
        zoned = clocks.filter(in_zone)
        zoned = zoned if zone == "UTC" else pc.assume_timezone(zoned, zone)
        instants = pc.replace_with_mask(instants, in_zone, zoned.cast(target))
    return instants


def _signed_numbers(text: str) -> list[int]:
    return [-int(digits) if text[0] == "-" else int(digits) for digits in re.findall(r"\d+", text)]


def _days(text: str) -> tuple[int, int, int]:
    days, hours, minutes, seconds, milliseconds = _signed_numbers(text)
    return 0, 0, ((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000 + milliseconds) * 10**6


def _months(text: str) -> tuple[int, int, int]:
    years, months = _signed_numbers(text)
    return years * 12 + months, 0, 0


_READERS: dict[str, Callable[[str], Any]] = {"varbinary": b64decode, "days": _days, "months": _months}

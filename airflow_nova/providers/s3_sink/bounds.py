"""The least and greatest value of each column that could be a cursor, to skip objects by."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.providers.sink_values.text import ticks
from airflow_nova.providers.source import Bound, Range

Bounds = dict[str, tuple[int, int, int]]
"""The least, the greatest and the count of the values that are not NULL. Dates are in days since 1970, and
timestamps in microseconds. A column with no such value has no entry."""


def is_bounded(kind: pa.DataType) -> bool:
    return types.is_integer(kind) or types.is_date(kind) or types.is_timestamp(kind)


def _numbers(values: pa.Array) -> pa.Array:
    return values if types.is_integer(values.type) else ticks(values)


def _number(bound: Bound) -> int:
    return bound if isinstance(bound, int) else ticks(pa.array([bound]))[0].as_py()


def bounds_of(batch: pa.RecordBatch) -> Bounds:
    found = {}
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        if is_bounded(values.type) and values.null_count < len(values):
            ends = pc.min_max(_numbers(values)).as_py()
            found[name] = (ends["min"], ends["max"], len(values) - values.null_count)
    return found


def merged(several: Iterable[Bounds]) -> Bounds:
    found: Bounds = {}
    for bounds in several:
        for name, (low, high, count) in bounds.items():
            least, greatest, before = found.get(name, (low, high, 0))
            found[name] = (min(low, least), max(high, greatest), count + before)
    return found


def may_hold(bounds: Bounds, rows: int, within: Range) -> bool:
    low, high, count = bounds.get(within.column, (0, 0, 0))
    if within.or_null and count < rows:
        return True
    is_below = within.low is not None and high < _number(within.low)
    is_above = within.high is not None and low >= _number(within.high)
    return count > 0 and not (is_below or is_above)

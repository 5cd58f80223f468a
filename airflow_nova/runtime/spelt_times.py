"""Dates, times and intervals as Trino's protocol spells them."""

from __future__ import annotations

import re
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_EPOCH = date(1970, 1, 1)
_DAY_SECONDS = 86_400
# Days since 1970 of the years with four digits, which Arrow writes as Trino does.
_PLAIN_DAYS = range((date.min - _EPOCH).days, (date.max - _EPOCH).days + 1)
_DAYS_IN_400_YEARS = 146_097
_PRECISION = re.compile(r"time(?:stamp)?\((\d+)\)")


def spelt_times(array: pa.Array, kind: str) -> list[str | None]:
    """`kind` is the Trino type, or empty if it is not known."""
    if pa.types.is_interval(array.type):
        return [None if value is None else _interval(value, kind) for value in array.to_pylist()]
    if pa.types.is_duration(array.type):
        per_second = 10 ** _DIGITS[array.type.unit]
        counts = array.cast("int64").to_pylist()
        return [None if count is None else _day_to_second(count * 1000 // per_second) for count in counts]
    texts: list[str | None]
    if pa.types.is_date(array.type):
        texts = _dates(array.cast("date32")).to_pylist()
    elif pa.types.is_time(array.type):
        texts = _with_precision(array.cast("string"), array.type.unit, kind).to_pylist()
    else:
        texts = _timestamps(array, kind).to_pylist()
    return texts


def _dates(array: pa.Array) -> pa.Array:
    days = array.cast("int32")
    if _are_plain(days, per_day=1):
        return array.cast("string")
    return pa.array([None if day is None else _far_date(day) for day in days.to_pylist()], pa.string())


def _timestamps(array: pa.Array, kind: str) -> pa.Array:
    unit, zone = array.type.unit, array.type.tz
    if zone in ("UTC", "Etc/UTC"):
        array, zone = array.cast(pa.timestamp(unit)), "UTC"
    elif zone:
        array = pc.local_timestamp(array)
    counts, per_day = array.cast("int64"), _DAY_SECONDS * 10 ** _DIGITS[unit]
    if _are_plain(counts, per_day):
        texts = array.cast("string")
    else:
        parts = [None if count is None else divmod(count, per_day) for count in counts.to_pylist()]
        clocks = pa.array([part and part[1] for part in parts], array.type).cast("string").to_pylist()
        far = [part and _far_date(part[0]) + clock[10:] for part, clock in zip(parts, clocks, strict=True)]
        texts = pa.array(far, pa.string())
    texts = _with_precision(texts, unit, kind)
    return _append(texts, f" {zone}") if zone else texts


def _are_plain(counts: pa.Array, per_day: int) -> bool:
    return all(end is None or end // per_day in _PLAIN_DAYS for end in pc.min_max(counts).as_py().values())


def _far_date(days: int) -> str:
    # The calendar repeats every 400 years.
    cycles, rest = divmod(days, _DAYS_IN_400_YEARS)
    near = _EPOCH + timedelta(rest)
    year = near.year + 400 * cycles
    return f"{year:04}-{near:%m-%d}" if 0 <= year <= date.max.year else f"{year:+05}-{near:%m-%d}"


def _with_precision(texts: pa.Array, unit: str, kind: str) -> pa.Array:
    """Arrow writes every digit of its unit. The engine has already rounded to the type's precision."""
    written = _DIGITS[unit]
    wanted = int(stated[1]) if (stated := _PRECISION.match(kind)) else written
    if wanted < written:
        return pc.utf8_slice_codeunits(texts, 0, wanted - written - (wanted == 0))
    if wanted > written:
        return _append(texts, "." * (written == 0) + "0" * (wanted - written))
    return texts


def _append(texts: pa.Array, suffix: str) -> pa.Array:
    end = 64  # Beyond the longest timestamp.
    return pc.binary_replace_slice(texts, end, end, suffix)


def _interval(value: Any, kind: str) -> str:
    if value.months or kind.lower() == "interval year to month":
        years, months = divmod(abs(value.months), 12)
        return f"{'-' * (value.months < 0)}{years}-{months}"
    return _day_to_second(value.days * _DAY_SECONDS * 1000 + value.nanoseconds // 10**6)


def _day_to_second(milliseconds: int) -> str:
    seconds, fraction = divmod(abs(milliseconds), 1000)
    days, seconds = divmod(seconds, _DAY_SECONDS)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"
    return f"{'-' * (milliseconds < 0)}{days} {clock}"

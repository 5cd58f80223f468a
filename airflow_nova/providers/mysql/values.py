"""Gives values their Arrow types, exactly or not at all. A table's rows and the log's take this one way."""

from __future__ import annotations

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.mysql.columns import MOMENTS, SECONDS, TEXT, Column, natural_type

log = logging.getLogger(__name__)

_DURATION = r"^(?P<sign>-?)(?P<hours>\d+):(?P<minutes>\d\d):(?P<seconds>\d\d)\.?(?P<fraction>\d*)$"


def typed_batch(
    table: str,
    columns: Sequence[Column],
    key: Sequence[str],
    raw: Sequence[pa.Array],
    zero_dates: Counter[str],
    rows_before: int = 0,
) -> pa.RecordBatch:
    """`raw` holds each column as numbers, or as bytes: its content, or else the server's spelling of it.

    `zero_dates` counts, for each column, the values that became NULL.
    """
    arrays = []
    for column, values in zip(columns, raw, strict=True):
        try:
            arrays.append(_typed(values, column))
        except pa.ArrowInvalid:
            index = _first_unfit(values, column)
            keys = {c.name: _text(v[index]) for c, v in zip(columns, raw, strict=True) if c.name in key}
            raise _error(table, column, _text(values[index]), keys, rows_before + index + 1) from None
        zero_dates[column.name] += arrays[-1].null_count - values.null_count
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(column.field for column in columns))


def log_zero_dates(table: str, zero_dates: Counter[str]) -> None:
    for column, count in (+zero_dates).items():
        way_out = f"`types: {{{column}: varchar}}` keeps them"
        log.warning("%s, column %s: zero dates read as NULL: %d; %s", table, column, count, way_out)


def _first_unfit(raw: pa.Array, column: Column) -> int:
    def fails_up_to(index: int) -> bool:
        try:
            _typed(raw[: index + 1], column)
        except pa.ArrowInvalid:
            return True
        return False

    return bisect_left(range(len(raw)), True, key=fails_up_to)


def _error(table: str, column: Column, text: str, keys: Mapping[str, str], number: int) -> DataError:
    from airflow_nova.providers.text_values import name_row, unfit_problem

    way_out = (
        "`exclude` the column"
        if column.type == TEXT
        else f"load the column as text with `types: {{{column.name}: varchar}}`"
    )
    return DataError(
        f"{table}, column {column.name}, row {name_row(list(keys), list(keys.values())) or number}: "
        f"{unfit_problem(text, column.type)}; fix the value, or {way_out}"
    )


def _text(value: pa.Scalar) -> str:
    plain = value.as_py()
    return plain.decode(errors="replace") if isinstance(plain, bytes) else str(plain)


def _typed(raw: pa.Array, column: Column) -> pa.Array:
    source_type, natural = column.attribute.type, natural_type(column.attribute)
    if column.type == natural:
        return _natural(raw, source_type, natural)
    if source_type in MOMENTS:
        text = raw.view(TEXT) if column.type == TEXT else _without_zero_dates(raw)
    elif source_type == "time" and (column.type == TEXT or pa.types.is_time(column.type)):
        text = raw.view(TEXT)
    elif source_type == "decimal":
        text = _natural(raw, source_type, TEXT)
    else:
        text = _natural(raw, source_type, natural).cast(TEXT)
    return text if column.type == TEXT else _parsed(text, column.type)


def _parsed(text: pa.Array, kind: pa.DataType) -> pa.Array:
    import polars as pl

    from airflow_nova.providers.text_values import Unfit, decode

    try:
        return decode(pl.Series(text), kind)
    except Unfit:
        raise pa.ArrowInvalid from None


def _natural(raw: pa.Array, source_type: str, kind: pa.DataType) -> pa.Array:
    if source_type in MOMENTS:
        return _without_zero_dates(raw).cast(kind if source_type == "date" else pa.timestamp("us")).view(kind)
    if source_type == "time":
        return _seconds(raw.view(TEXT))
    if source_type == "decimal" and kind == TEXT:
        return pc.replace_substring_regex(raw.view(TEXT), r"^(?:\+|(-))?0*(\d)", r"\1\2")
    if kind in (TEXT, pa.large_binary()) or raw.type != pa.large_binary():
        return raw.cast(kind)
    if kind == pa.float32():
        return raw.view(TEXT).cast(pa.float64()).cast(kind)
    return raw.view(TEXT).cast(kind)


def _without_zero_dates(raw: pa.Array) -> pa.Array:
    text = raw.view(TEXT)
    if not pc.any(pc.starts_with(text, "0000-00-00")).as_py():
        return text
    return pc.if_else(pc.match_substring_regex(text, "[1-9]"), text, pa.nulls(len(text), TEXT))


def _seconds(text: pa.Array) -> pa.Array:
    sign, *clock, fraction = pc.extract_regex(text, _DURATION).flatten()
    hours, minutes, seconds = (part.cast(pa.int64()) for part in clock)
    whole = pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60), seconds)
    microseconds = pc.add(pc.multiply(whole, 10**6), pc.utf8_rpad(fraction, 6, "0").cast(pa.int64()))
    signed = pc.if_else(pc.equal(sign, "-"), pc.negate(microseconds), microseconds)
    return signed.cast(pa.decimal128(19, 0)).view(SECONDS)

"""Turns what a driver fetched into a column's type, exactly or not at all."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.sink_values.kinds import is_bytes
from airflow_nova.providers.text_values import Unfit, decode
from airflow_nova.providers.warehouses.dialect import BINARY, TEXT
from airflow_nova.providers.warehouses.session import Fetched

_OF_PYTHON = {int: pa.int64(), float: pa.float64(), str: TEXT, bytes: BINARY, bool: pa.bool_()}
_TOO_FINE = r"\.\d{6}0*[1-9]"


def converted(fetched: Fetched, kind: pa.DataType) -> pa.Array:
    """Raises Unfit."""
    values = fetched if isinstance(fetched, pa.Array) else _from_python(fetched, kind)
    if values.type == kind:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    if is_bytes(values.type) != is_bytes(kind):
        raise Unfit(pc.index(values.is_valid(), True).as_py())
    if is_bytes(kind) or kind == TEXT:
        return values.cast(kind)
    if _is_exact(values.type) and _is_exact(kind):
        with suppress(pa.ArrowInvalid):
            return values.cast(kind)
    return _parsed(pl.Series(values.cast(TEXT)), kind)


def to_microseconds(fetched: Fetched, kind: pa.DataType) -> tuple[Fetched, int]:
    """Cuts finer digits off printed times, and counts the values that this changes."""
    if not (pa.types.is_timestamp(kind) or pa.types.is_time(kind)):
        return fetched, 0
    values = fetched if isinstance(fetched, pa.Array) else _from_python(fetched, TEXT)
    if values.type not in (TEXT, pa.string()):
        return values, 0
    text = pl.Series(values)
    return text.str.replace(r"(\.\d{6})\d+", "${1}").to_arrow(), int(text.str.contains(_TOO_FINE).sum())


def _from_python(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Arrow would make 1 of True, and text of bytes, so it only gets values that are all of one class."""
    classes = set(map(type, values)) - {type(None)}
    if len(classes) == 1:
        own = _OF_PYTHON.get(*classes)
        # Arrow prints a float in another way than Python, and a value's text must not depend on its batch.
        if own is not None and (own in (kind, TEXT, BINARY) or kind != TEXT):
            return pa.array(values, own)
    if classes and (bytes in classes or kind == BINARY):
        strangers = (v is not None and isinstance(v, bytes) != (kind == BINARY) for v in values)
        raise Unfit(list(strangers).index(True))
    return pa.array([None if value is None else str(value) for value in values], TEXT)


def _parsed(text: pl.Series, kind: pa.DataType) -> pa.Array:
    if pa.types.is_timestamp(kind):
        # Oracle counts the years before 1 in another way than ISO, and no timestamp holds a leap second.
        if (unfit := text.str.contains(r"^-|:60").arg_true()).len():
            raise Unfit(unfit[0])
        text = text.str.replace(r"(\.\d{6})0+($|\D)", "${1}${2}")
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        with suppress(pa.ArrowInvalid):
            return text.to_arrow().cast(kind)
    return decode(_written_out(text) if _is_exact(kind) else text, kind)


def _written_out(text: pl.Series) -> pl.Series:
    """`.5` and `1.5E+12`, as Oracle and floats print numbers."""
    text = text.str.replace(r"^(-?)\.(\d)", "${1}0.${2}")
    rare = text.str.contains(r"^-?[0-9]+(\.[0-9]+)?[eE][+-]?[0-9]{1,3}$").arg_true()
    return text.scatter(rare, [f"{Decimal(each):f}" for each in text.gather(rare)]) if len(rare) else text


def _is_exact(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_decimal(kind)

"""Decodes rows of COPY's binary form a column at a time, exactly or not at all."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from airflow_nova.errors import DataError
from airflow_nova.providers.postgres.columns import TEXT, Column
from airflow_nova.providers.postgres.copy_rows import MICROSECONDS_TO_2000, Chunk, as_arrow

_DAY_MICROSECONDS = 86_400_000_000
_DAYS_TO_2000 = MICROSECONDS_TO_2000 // _DAY_MICROSECONDS
# As numpy's types: what is sent, and what Arrow holds.
_NUMBERS = {
    "int2": ("i2", "i4"),
    "int4": ("i4", "i4"),
    "int8": ("i8", "i8"),
    "oid": ("u4", "i8"),
    "float4": ("f4", "f4"),
    "float8": ("f8", "f8"),
}
# The lowest and the highest that Arrow holds, and what to add. Infinity is sent as the integer's extremes.
_TIMESTAMPS = (-(2**63) + 1, 2**63 - 1 - MICROSECONDS_TO_2000, MICROSECONDS_TO_2000)
_TIMES = {
    "date": (-(2**31) + 1, 2**31 - 1 - _DAYS_TO_2000, _DAYS_TO_2000),
    "time": (0, _DAY_MICROSECONDS - 1, 0),
    "timestamp": _TIMESTAMPS,
    "timestamptz": _TIMESTAMPS,
}
_NEGATIVE = 0x4000
_DIGITS_IN_64_BITS = 4
_LOW_HALF = 2**32 - 1


class UnfitValue(Exception):
    def __init__(self, column: Column, row: int) -> None:
        self.column, self.row = column, row


class _Cells:
    """One column of a chunk. A cell is its length in 4 bytes, -1 for NULL, and then its value."""

    def __init__(self, chunk: Chunk, offsets: np.ndarray) -> None:
        self.chunk = chunk
        # Fetching costs the same for any width, so the value's first 8 bytes come with its length.
        self._heads = chunk.values("V12", offsets)
        lengths = self._read("i4", 0)
        self.is_given = lengths >= 0
        self.starts = offsets + 4
        self.ends = self.starts + np.maximum(lengths, 0)

    def numbers(self, kind: str, at: int = 0) -> np.ndarray:
        return self._read(kind, 4 + at)

    def _read(self, kind: str, at: int) -> np.ndarray:
        return self._heads.getfield(f">{kind}", at).astype(kind)


def decode_rows(chunk: Chunk, columns: Sequence[Column]) -> pa.RecordBatch:
    """A row is its width in 2 bytes, and then its cells."""
    arrays, ends = [], chunk.bounds[:-1] + 2
    for column in columns:
        cells = _Cells(chunk, ends)
        arrays.append(_decode(cells, column))
        ends = cells.ends
    if not np.array_equal(ends, chunk.bounds[1:]):
        raise DataError("Postgres sent rows in a form that Nova cannot read; run again")
    return pa.RecordBatch.from_arrays(arrays, names=[column.name for column in columns])


def _decode(cells: _Cells, column: Column) -> pa.Array:
    kind, form, is_given = column.type, column.binary_form, cells.is_given
    if form is None and kind != TEXT:
        return _parse(cells.chunk.spans(TEXT, cells.starts, cells.ends, is_given), column)
    if form is None or kind in (TEXT, pa.large_binary()):
        return cells.chunk.spans(kind, cells.starts, cells.ends, is_given)
    if form == "bool":
        return as_arrow(kind, np.packbits(cells.numbers("u1"), bitorder="little"), is_given)
    if form in _NUMBERS:
        sent, held = _NUMBERS[form]
        return as_arrow(kind, cells.numbers(sent).astype(held, copy=False), is_given)
    if form in _TIMES:
        lowest, highest, shift = _TIMES[form]
        values = cells.numbers(f"i{kind.byte_width}")
        is_unfit = (values < lowest) | (values > highest)
        values += shift
    else:
        values, is_unfit = _decimals(cells, kind)
    if (is_unfit := is_unfit & is_given).any():
        raise UnfitValue(column, int(is_unfit.argmax()))
    return as_arrow(kind, values, is_given)


def _parse(text: pa.Array, column: Column) -> pa.Array:
    # Polars is slow to import, and most tables do without it.
    import polars as pl

    from airflow_nova.providers.text_values import Unfit, decode

    try:
        return decode(pl.Series(text), column.type)
    except Unfit as unfit:
        raise UnfitValue(column, unfit.index) from None


def _decimals(cells: _Cells, kind: pa.Decimal128Type) -> tuple[np.ndarray, np.ndarray]:
    """The unscaled values as pairs of 64 bits, and which do not fit.

    A numeric is 16-bit words: the count of its digits, the first one's power, the sign, the scale, and the
    digits, in base 10,000.
    """
    count, weight, sign, scale = (cells.numbers("i2", at) * cells.is_given for at in (0, 2, 4, 6))
    top, top_digits = divmod(kind.precision - kind.scale, 4)
    is_unfit = (sign & ~_NEGATIVE != 0) | (scale > kind.scale) | (weight > top)
    highest = min(max(int(weight.max()), 0), top)
    powers = range(highest, (-kind.scale) // 4 - 1, -1)
    # From each value, the words that stand where the digits of these powers would.
    first = np.minimum(np.maximum(weight - highest, -len(powers)), 0)
    words = cells.chunk.values(f"V{2 * len(powers)}", cells.starts + (8 + 2 * first))
    low, high = np.zeros((2, len(words)), np.uint64)
    for power in powers:
        is_sent = (weight >= power) & (weight - power < count)
        digit = words.getfield(">u2", 2 * (highest - power)).astype(np.uint16) * is_sent
        if power == top:
            is_unfit |= digit >= 10**top_digits
        # The scale may end inside the last digit.
        decimals = min(4, kind.scale + 4 * power + 4)
        factor, digit = 10**decimals, digit // 10 ** (4 - decimals)
        if highest - power >= _DIGITS_IN_64_BITS:
            carry = ((low >> 32) * factor + (((low & _LOW_HALF) * factor + digit) >> 32)) >> 32
            high = high * factor + carry
        low = low * factor + digit
    if (is_negative := sign == _NEGATIVE).any():
        high = np.where(is_negative, ~high + (low == 0), high)
        low = np.where(is_negative, -low, low)
    return np.stack([low, high], axis=1), is_unfit

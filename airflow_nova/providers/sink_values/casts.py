"""Checked conversions, and the search for the row that fails one."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.errors import DataError
from airflow_nova.providers.sink_values.kinds import element_type, is_list

_SLICE_BYTES = 4 * 2**20
_COLUMNS_SHOWN = 3
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80


class Unfit(Exception):
    """Some value of a column cannot be converted. The message goes on from that value: "is too long"."""


@dataclass(frozen=True)
class Blame:
    """Names a value by its table, column and row."""

    table: str
    key: Sequence[str] = ()

    def convert(
        self, batch: pa.RecordBatch, column: str, conversion: Callable[[pa.Array], pa.Array]
    ) -> pa.Array:
        values = batch[column]
        try:
            return conversion(values)
        except Unfit as unfit:
            problem = unfit
        low, high = 0, len(values)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                conversion(values[low:middle])
                low = middle
            except Unfit as unfit:
                high, problem = middle, unfit
        raise self.of_value(batch, low, column, f"{_shown(values[low])} {problem}")

    def of_value(self, batch: pa.RecordBatch, index: int, column: str, problem: str) -> DataError:
        names = self.row_columns(batch.schema.names)
        return self.of_row({name: batch[name][index] for name in names}, column, problem)

    def of_row(self, row: dict[str, Any], column: str, problem: str) -> DataError:
        named = ", ".join(f"{name} = {_shown(value)}" for name, value in row.items())
        return DataError(
            f"{self.table}, column {column}, row {named}: {problem}; "
            "fix the value, leave the row out with `where`, or change the column's type"
        )

    def row_columns(self, columns: Sequence[str]) -> Sequence[str]:
        return self.key or columns[:_COLUMNS_SHOWN]


def _shown(value: Any) -> str:
    if isinstance(value, pa.Scalar):
        try:
            value = value.as_py()
        except (OverflowError, ValueError):  # Python's dates end at the year 9999.
            return "the value"
    if value is None:
        return "NULL"
    return _SHORT.repr(value) if isinstance(value, str | bytes | list | dict) else str(value)


def refuse(found: pa.Array, problem: str) -> None:
    if pc.any(found).as_py():
        raise Unfit(problem)


def elements(values: pa.Array) -> pa.Array:
    return elements(values.flatten()) if is_list(values.type) else values


def cast_exactly(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.type == kind:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    problem = f"has no exact form as {kind}"
    if types.is_integer(values.type) and types.is_decimal(kind):
        # Arrow judges an integer by its type's width, but a decimal by its value.
        values = values.cast(pa.decimal128(20, 0))
    try:
        cast = values.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        raise Unfit(problem) from None
    if (element_type(values.type), element_type(kind)) == (pa.float64(), pa.float32()):
        before, after = elements(values), elements(cast).cast(pa.float64())
        refuse(pc.and_not(pc.not_equal(before, after), pc.is_nan(before)), problem)
    return cast


def conformed(batch: pa.RecordBatch, schema: pa.Schema, blame: Blame) -> pa.RecordBatch:
    """The columns of `schema`, with NULL for one that the batch lacks."""

    def column(field: pa.Field) -> pa.Array:
        if field.name not in batch.schema.names:
            return pa.nulls(len(batch), field.type)
        return blame.convert(batch, field.name, lambda values: cast_exactly(values, field.type))

    return pa.RecordBatch.from_arrays(list(map(column, schema)), schema=schema)


def slices(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """None is empty, and each is small enough to be spelled out as text."""
    for batch in batches:
        step = max(1, len(batch) * _SLICE_BYTES // (batch.nbytes + len(batch) + 1))
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)

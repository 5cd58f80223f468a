"""A column's type is chosen from its first values, and must then hold those of years to come."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.files.chunk import Spelling, all_match, matches, null_where
from airflow_nova.providers.files.column_types import ColumnProfile
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.moments import TIME, moment_or_null
from airflow_nova.providers.files.numbers import MAX_DIGITS, Digits, number_or_null, survives_double
from airflow_nova.resources.file_options import FileOptions

_PLACES = 9
_NOTATION = DataFile("", Path(), FileOptions(decimal_mark=".", date_order="ymd"))
# The other spellings that files may have would be guesses here, with no one to ask.
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"
_DATED = r"\d{4}-\d\d-\d\d(?:[T ].*)?"
_CLOCK = r"\d\d:\d\d.*"


def first_type(values: pa.Array, spelling: Spelling) -> pa.DataType:
    """It holds all these values, of which at least one is not NULL."""
    profile = ColumnProfile(_NOTATION, "")
    profile.observe(values, pa.arange(0, len(values)), spelling)
    found = profile.found
    kind = _roomy(found) if isinstance(found, Digits) else found
    if pa.types.is_null(kind) or (pa.types.is_temporal(kind) and not all_match(values, _DATED)):
        return pa.string()
    return kind if exact_or_null(values, kind, rounds=False).null_count == values.null_count else pa.string()


def _roomy(digits: Digits) -> pa.DataType:
    """Iceberg cannot add places to a decimal, and 19.9 will be followed by 19.99."""
    if not (digits.scale and pa.types.is_decimal(digits.type)):
        return digits.type
    if digits.scale > _PLACES and digits.fits_double:
        return pa.float64()
    places = _PLACES if digits.scale <= _PLACES else max(digits.scale, 2 * _PLACES)
    return pa.decimal128(MAX_DIGITS, min(places, MAX_DIGITS - digits.whole))


def exact_or_null(values: pa.Array, kind: pa.DataType, *, rounds: bool) -> pa.Array:
    """NULL for each value that does not fit. `rounds` lets a float hold the nearest number instead."""
    if kind == pa.string():
        return values
    if pa.types.is_boolean(kind):
        return pa.array([False, True]).take(pc.index_in(values, pa.array(["false", "true"])))
    if pa.types.is_temporal(kind):
        return moment_or_null(_only(values, _CLOCK if kind == TIME else _DATED), kind, "ymd")
    if not (pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_floating(kind)):
        return pa.nulls(len(values), kind)
    values = _only(values, _NUMBER)
    numbers = number_or_null(values, kind, ".")
    # No one gets a `real` without asking for it.
    if kind == pa.float64() and not rounds:
        return null_where(pc.invert(survives_double(values)), numbers)
    return numbers


def _only(values: pa.Array, pattern: str) -> pa.Array:
    return null_where(pc.invert(matches(values, pattern)), values)

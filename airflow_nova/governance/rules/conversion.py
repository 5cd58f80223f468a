"""Values from one type to another, exactly. One that does not fit, or could mean two things, becomes NULL."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import ConfigError
from airflow_nova.governance.rules.masks import Mask, blanked, is_null, is_true
from airflow_nova.providers.files.chunk import trimmed
from airflow_nova.providers.files.column_types import boolean_or_null, type_name, uuid_text
from airflow_nova.providers.files.moments import ORDERS, moment_or_null
from airflow_nova.providers.files.numbers import MARKS, number_or_null


class Notations(NamedTuple):
    """The ways in which a source's text may be meant."""

    marks: tuple[str, ...] = MARKS
    orders: tuple[str, ...] = ORDERS


MACHINE = Notations((".",), ("ymd",))


class Converted(NamedTuple):
    values: pa.Array
    ambiguous: Mask


def stripped(values: pa.Array) -> pa.Array:
    """Text without padding, and NULL where nothing is left."""
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return trimmed(values.cast(pa.string())) if is_text else values


def require_text(kind: pa.DataType) -> None:
    if pa.types.is_nested(kind) or "binary" in str(kind):
        raise ConfigError(f"values of the type {kind} have no text; make plain values of them in SQL first")


def as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if isinstance(kind, pa.UuidType):
        return uuid_text(values)
    require_text(kind)
    text = values.cast(pa.string())
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring(text, ".000000", "")
    return text


def convert(values: pa.Array, target: pa.DataType, notations: Notations) -> Converted:
    """Text must be stripped."""
    clear = np.zeros(len(values), bool)
    if values.type == target or (values.type, target) == (pa.int32(), pa.int64()):
        return Converted(values.cast(target), clear)
    if values.null_count == len(values):
        return Converted(pa.nulls(len(values), target), clear)
    if not pa.types.is_string(values.type):
        return convert(as_text(values), target, MACHINE)
    if pa.types.is_boolean(target):
        return Converted(boolean_or_null(values), clear)
    if pa.types.is_temporal(target):
        # Only a date that starts with a short number depends on the order.
        is_ordered = pc.match_substring_regex(values, r"^\d\d?[-/.]").true_count
        orders = notations.orders if is_ordered else notations.orders[:1]
        return _agreed([moment_or_null(values, target, order) for order in orders])
    is_marked = len(notations.marks) > 1 and any(pc.match_substring(values, m).true_count for m in MARKS)
    marks = notations.marks if is_marked else notations.marks[:1]
    if len(marks) == 1:
        return Converted(number_or_null(values, target, marks[0]), clear)
    # 1.234 is in doubt even if only one of its meanings fits the type.
    doubt = is_true(pc.match_substring_regex(values, r"^\D?[1-9]\d{0,2}[.,]\d{3}(?:\D|$)"))
    readings = [number_or_null(values, target, mark) for mark in marks]
    doubt = doubt & ~is_true(pc.match_substring_regex(values, r"[.,].*[.,]"))
    return Converted(blanked(pc.coalesce(*readings), doubt), doubt)


def ambiguity(target: pa.DataType) -> str:
    if pa.types.is_temporal(target):
        return "could be more than one day; set the source's `dateOrder`"
    return "could have decimals or a thousands separator; set the source's `decimalMark`"


def misfit(target: pa.DataType) -> str:
    return f"is not exactly a value of the type {type_name(target)}"


def explained_dates(
    values: pa.Array, misfits: Mask, target: pa.DataType, notations: Notations
) -> Iterator[tuple[Mask, str]]:
    """Those of the misfits that may well be dates, with what would settle them."""
    if not ((pa.types.is_date(target) or pa.types.is_timestamp(target)) and misfits.any()):
        return
    text = as_text(blanked(values, ~misfits))
    yield (
        is_true(pc.match_substring_regex(text, r"^\d{5}(?:[.,]\d+)?$")),
        f"{misfit(target)}; if it is a spreadsheet's serial number, format its cell as a date there",
    )
    for order in (order for order in ORDERS if order not in notations.orders):
        yield (
            ~is_null(moment_or_null(text, target, order)),
            f"{misfit(target)}, but would be with `dateOrder: {order}`; set that, or correct the value",
        )


def _agreed(readings: list[pa.Array]) -> Converted:
    first = pc.coalesce(*readings)
    doubt = np.logical_or.reduce([is_true(pc.not_equal(first, other)) for other in readings])
    return Converted(blanked(first, doubt), doubt)

"""Which Arrow type holds the values of which."""

from __future__ import annotations

import pyarrow as pa
from pyarrow import types

from airflow_nova.errors import DataError

_MAX_DIGITS = 38
_INTEGER_DIGITS = {32: 10, 64: 19}


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind)


def is_bytes(kind: pa.DataType) -> bool:
    return types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind)


def is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind)


def element_type(kind: pa.DataType) -> pa.DataType:
    """What is left of a type without the lists around it."""
    return element_type(kind.value_type) if is_list(kind) else kind


def widened(table: str, column: str, held: pa.DataType, found: pa.DataType) -> pa.DataType:
    if (kind := common_type(held, found)) is None:
        raise DataError(
            f"{table}, column {column}: the table has {held} and the source {found}; "
            "give the column the table's type with `types`, or load it anew with `--reload`"
        )
    return kind


def common_type(held: pa.DataType, found: pa.DataType) -> pa.DataType | None:
    """A type for the values of both, and `held` itself if that will do."""
    if held == found or (is_text(held) and is_text(found)):
        return held
    if is_bytes(held) and is_bytes(found):
        return pa.large_binary() if types.is_fixed_size_binary(held) else held
    if any(kind(held) and kind(found) for kind in (types.is_signed_integer, types.is_floating)):
        return max(held, found, key=lambda kind: kind.bit_width)
    if types.is_floating(held) and types.is_integer(found):
        return held  # Each value is checked as it is cast.
    if (old := _digits(held)) and (new := _digits(found)):
        whole, scale = map(max, old, new)
        if types.is_decimal(held) and (whole, scale) == old:
            return held
        return pa.decimal128(whole + scale, scale) if whole + scale <= _MAX_DIGITS else None
    return _common_nested(held, found)


def _digits(kind: pa.DataType) -> tuple[int, int] | None:
    """Before and after the point."""
    if types.is_decimal(kind):
        return kind.precision - kind.scale, kind.scale
    return (_INTEGER_DIGITS[max(kind.bit_width, 32)], 0) if types.is_signed_integer(kind) else None


def _common_nested(held: pa.DataType, found: pa.DataType) -> pa.DataType | None:
    if is_list(held) and is_list(found):
        element = common_type(held.value_type, found.value_type)
        return None if element is None else held if element == held.value_type else pa.large_list(element)
    if types.is_map(held) and types.is_map(found):
        key, item = common_type(held.key_type, found.key_type), common_type(held.item_type, found.item_type)
        return None if key is None or item is None else pa.map_(key, item)
    if types.is_struct(held) and types.is_struct(found):
        fields = {field.name: field.type for field in held}
        for field in found:
            fields[field.name] = common_type(fields.get(field.name, field.type), field.type)
        return None if any(kind is None for kind in fields.values()) else pa.struct(fields)
    return None

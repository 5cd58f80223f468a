"""Chooses each column's Arrow type from its declaration alone, so that it never changes with the data."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

from airflow_nova.providers.postgres.catalog import Attribute
from airflow_nova.resources.names import quote_identifier

TEXT = pa.large_string()
_MAX_DIGITS = 38
_MONEY_DIGITS = 19
_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int32(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "oid": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "bytea": pa.large_binary(),
}


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    expression: str
    """What to select."""
    is_key: bool
    is_plain_number: bool = False
    """The server sends a number that the type holds without rounding, so the fastest parser will do."""


def plan_column(attribute: Attribute, declared: pa.DataType | None, money_scale: int) -> Column:
    name, is_key = attribute.name, attribute.is_key
    expression = quote_identifier(name)
    kind = _natural_type(attribute, money_scale)
    if attribute.type == "money":
        expression += "::numeric[]" if attribute.depth else "::numeric"
    for _ in range(attribute.depth):
        kind = pa.large_list(kind)

    if declared is not None and declared != kind:
        if attribute.type in ("float4", "float8") and not attribute.depth and _is_exact_number(declared):
            # Spells out 1e-07. A direct cast would keep only 15 digits.
            expression += "::text::numeric"
        return Column(name, TEXT if declared == pa.string() else declared, expression, is_key)
    if kind == pa.date32():
        # Cheaper than text at both ends.
        return Column(name, kind, f"{expression} - DATE '1970-01-01'", is_key, is_plain_number=True)
    return Column(name, kind, expression, is_key, _is_exact_number(kind) or pa.types.is_floating(kind))


def _natural_type(attribute: Attribute, money_scale: int) -> pa.DataType:
    if attribute.type == "money":
        return pa.decimal128(_MONEY_DIGITS, money_scale)
    if attribute.type == "numeric" and attribute.modifier >= 0:
        return _decimal_type(attribute.modifier)
    return _TYPES.get(attribute.type or "", TEXT)


def _decimal_type(modifier: int) -> pa.DataType:
    """After a 4-byte header's size, the modifier packs 16 bits of precision and 11 of signed scale."""
    precision, scale = (modifier - 4) >> 16, (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400
    digits = max(precision - scale, 0) + max(scale, 0)
    return pa.decimal128(digits, max(scale, 0)) if digits <= _MAX_DIGITS else TEXT


def _is_exact_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_decimal(kind)

"""Chooses each column's Arrow type from its declaration alone, so that it never changes with the data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.postgres.catalog import Attribute
from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import quote_identifier

NATIVE_TYPE = b"postgresql"
"""The key in a field's metadata."""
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
_SENT_AS_TEXT = ("text", "varchar", "bpchar", "name", "json")
_LOGICAL_TYPES = {
    **{name: name for name in ("bool", "date", "time", "timestamp", "timestamptz", "json", "uuid")},
    "int2": "int16",
    "int4": "int32",
    "int8": "int64",
    "oid": "int64",
    "float4": "float32",
    "float8": "float64",
    "numeric": "decimal",
    "money": "decimal",
    "bytea": "bytes",
    "jsonb": "json",
}


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    expression: str
    native_type: str | None = None
    """A built-in type in which another Postgres holds the same values."""
    binary_form: str | None = None
    """The built-in type whose binary form the server sends. Without one, it spells the value."""
    cast: Literal["money", "float"] | None = None
    """What the expression turns into a numeric."""

    @property
    def spelt(self) -> str:
        """Unlike a cast, `concat` gives the type's own output, and `IS NULL` would look inside a row."""
        return f"CASE WHEN num_nulls({quote_identifier(self.name)}) = 0 THEN concat({self.expression}) END"

    @property
    def sent(self) -> str:
        return self.expression if self.binary_form else self.spelt

    @property
    def field(self) -> pa.Field:
        metadata = {NATIVE_TYPE: self.native_type} if self.native_type else None
        return pa.field(self.name, self.type, metadata=metadata)


def plan_columns(
    table: str, attributes: Sequence[Attribute], options: TableOptions, money_scale: int
) -> list[Column]:
    chosen = choose_columns(table, [attribute.name for attribute in attributes], options)
    return [plan_column(a, chosen[a.name], money_scale) for a in attributes if a.name in chosen]


def plan_column(attribute: Attribute, declared: pa.DataType | None, money_scale: int) -> Column:
    name = attribute.name
    expression = quote_identifier(name)
    kind = _natural_type(attribute, money_scale)
    cast: Literal["money", "float"] | None = None
    if attribute.type == "money":
        cast = "money"
        expression += "::numeric[]" if attribute.depth else "::numeric"
    for _ in range(attribute.depth):
        kind = pa.large_list(kind)

    wanted = kind if declared is None else TEXT if declared == pa.string() else declared
    if wanted != kind:
        if attribute.type in ("float4", "float8") and not attribute.depth and _is_exact_number(wanted):
            # Spells out 1e-07. A direct cast would keep only 15 digits.
            expression, cast = f"{expression}::text::numeric", "float"
        return Column(name, wanted, expression, cast=cast)
    native = attribute.spelling if declared is None and _is_portable(attribute) else None
    is_binary = not attribute.depth and (kind != TEXT or attribute.type in _SENT_AS_TEXT)
    return Column(name, kind, expression, native, attribute.type if is_binary else None, cast)


def describe_column(attribute: Attribute) -> SourceColumn:
    logical = "array" if attribute.depth else _LOGICAL_TYPES.get(attribute.type or "", "string")
    is_key = attribute.key_position is not None
    return SourceColumn(attribute.name, attribute.spelling, logical, attribute.is_nullable, is_key)


def _is_portable(attribute: Attribute) -> bool:
    """Not an array of arrays, a reference to this database's catalog, or an amount in its currency."""
    return attribute.type is not None and not attribute.type.startswith(("_", "reg", "pg_", "money"))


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

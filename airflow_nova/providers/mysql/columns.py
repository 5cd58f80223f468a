"""Chooses each column's Arrow type from its declaration alone, so that it never changes with the data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.logical_types import logical_type
from airflow_nova.providers.mysql.catalog import Attribute
from airflow_nova.providers.mysql.sessions import quote
from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.ingest import TableOptions

TEXT = pa.large_string()
SECONDS = pa.decimal128(13, 6)
MOMENTS = ("date", "datetime", "timestamp")
UTF8 = ("utf8", "utf8mb3", "utf8mb4")
_UNSIGNED_LONG = pa.decimal128(20, 0)
_MAX_DIGITS = 38
_TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set", "json")
_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "year"), pa.int32()),
    **dict.fromkeys((*_TEXTS, "uuid", "inet4", "inet6"), TEXT),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "datetime": pa.timestamp("us"),
    "timestamp": pa.timestamp("us", "UTC"),
    "time": SECONDS,
}


@dataclass(frozen=True)
class Column:
    attribute: Attribute
    type: pa.DataType

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def field(self) -> pa.Field:
        is_natural = self.type == natural_type(self.attribute)
        return pa.field(
            self.name, self.type, metadata={"mysql": self.attribute.native} if is_natural else None
        )

    @property
    def expression(self) -> str:
        """What to select."""
        name, attribute = quote(self.name), self.attribute
        if attribute.type in ("float", "double"):
            return f"{name} * 1e0"  # Else the server rounds a FLOAT to six digits.
        if attribute.type == "bit":
            return f"CAST({name} AS UNSIGNED)"
        if attribute.native.startswith("year(2)"):
            return f"YEAR({name})"
        if attribute.charset not in (None, "binary", "latin1", *UTF8):
            return as_utf8(name)
        return name


def as_utf8(text: str) -> str:
    """Invalid UTF-8 where the server would put `?` for a character that Unicode lacks."""
    converted = f"CONVERT({text} USING utf8mb4)"
    is_whole = " = ".join(f"CHAR_LENGTH(REPLACE({each}, '?', ''))" for each in (text, converted))
    return f"IF({text} IS NULL, NULL, COALESCE(IF({is_whole}, CAST({converted} AS BINARY), NULL), X'FF'))"


def plan_columns(table: str, attributes: Sequence[Attribute], options: TableOptions) -> list[Column]:
    chosen = choose_columns(table, [attribute.name for attribute in attributes], options)
    return [plan_column(each, chosen[each.name]) for each in attributes if each.name in chosen]


def plan_column(attribute: Attribute, declared: pa.DataType | None) -> Column:
    kind = natural_type(attribute) if declared is None else declared
    return Column(attribute, TEXT if kind == pa.string() else kind)


def natural_type(attribute: Attribute) -> pa.DataType:
    match attribute.type:
        case "int" if "unsigned" in attribute.native:
            return pa.int64()
        case "bigint" if "unsigned" in attribute.native:
            return _UNSIGNED_LONG
        case "bit":
            return pa.int64() if attribute.precision < 64 else _UNSIGNED_LONG
        case "decimal":
            fits = attribute.precision <= _MAX_DIGITS
            return pa.decimal128(attribute.precision, attribute.scale) if fits else TEXT
    return _TYPES.get(attribute.type, pa.large_binary())


def describe_column(attribute: Attribute, key: Sequence[str]) -> SourceColumn:
    if attribute.type in ("json", "uuid"):
        logical = attribute.type
    elif attribute.type == "bigint":  # Also when unsigned, as such ids are common cursors.
        logical = "int64"
    else:
        kind = natural_type(attribute)
        logical = "decimal" if pa.types.is_decimal(kind) else logical_type(kind)
    return SourceColumn(
        attribute.name, attribute.native, logical, attribute.is_nullable, attribute.name in key
    )

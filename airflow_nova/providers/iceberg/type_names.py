"""Iceberg's types, as Trino and DuckDB name them."""

from __future__ import annotations

from collections.abc import Callable

from pyiceberg import types as ice
from pyiceberg.schema import Schema
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.engine import Column
from airflow_nova.resources.names import quote_identifier

_TRINO_AND_DUCKDB: dict[type, tuple[str, str]] = {
    ice.BooleanType: ("boolean", "BOOLEAN"),
    ice.IntegerType: ("integer", "INTEGER"),
    ice.LongType: ("bigint", "BIGINT"),
    ice.FloatType: ("real", "FLOAT"),
    ice.DoubleType: ("double", "DOUBLE"),
    ice.DateType: ("date", "DATE"),
    ice.TimeType: ("time(6)", "TIME"),
    ice.TimestampType: ("timestamp(6)", "TIMESTAMP"),
    ice.TimestamptzType: ("timestamp(6) with time zone", "TIMESTAMPTZ"),
    ice.StringType: ("varchar", "VARCHAR"),
    ice.UUIDType: ("uuid", "UUID"),
    ice.BinaryType: ("varbinary", "BLOB"),
    ice.FixedType: ("varbinary", "BLOB"),
}
_Type = exp.DataType.Type
# Iceberg has no small integers, no limit on text and one precision of time.
_DECLARED: dict[ice.IcebergType, set[exp.DType]] = {
    ice.BooleanType(): {_Type.BOOLEAN},
    ice.IntegerType(): {_Type.TINYINT, _Type.SMALLINT, _Type.INT},
    ice.LongType(): {_Type.BIGINT},
    ice.FloatType(): {_Type.FLOAT},
    ice.DoubleType(): {_Type.DOUBLE},
    ice.DateType(): {_Type.DATE},
    ice.TimeType(): {_Type.TIME},
    ice.TimestampType(): {_Type.TIMESTAMP},
    ice.TimestamptzType(): {_Type.TIMESTAMPTZ},
    ice.StringType(): {_Type.VARCHAR, _Type.CHAR},
    ice.UUIDType(): {_Type.UUID},
    ice.BinaryType(): {_Type.VARBINARY},
}
_MAX_DIGITS = 38


def iceberg_type(declared: exp.DataType) -> ice.IcebergType:
    """Nested fields get their ids when they join a table."""
    parts = declared.expressions
    sizes = [int(part.name) for part in parts if part.name.isdecimal()]
    are_types = all(isinstance(part, exp.DataType) for part in parts)
    if declared.this == _Type.ARRAY and are_types and len(parts) == 1:
        return ice.ListType(0, iceberg_type(parts[0]), element_required=False)
    if declared.this == _Type.MAP and are_types and len(parts) == 2:
        return ice.MapType(0, iceberg_type(parts[0]), 0, iceberg_type(parts[1]), value_required=False)
    if declared.this == _Type.STRUCT and parts and all(isinstance(part, exp.ColumnDef) for part in parts):
        fields = {part.name.lower(): iceberg_type(part.args["kind"]) for part in parts}
        if len(fields) == len(parts):
            return ice.StructType(*(ice.NestedField(0, name, kind) for name, kind in fields.items()))
    if declared.this == _Type.DECIMAL and len(sizes) == len(parts):
        digits, scale, *_ = [*(sizes or [_MAX_DIGITS]), 0]
        if scale <= digits and 0 < digits <= _MAX_DIGITS:
            return ice.DecimalType(digits, scale)
    for kind, names in _DECLARED.items():
        if declared.this in names:
            return kind
    raise SqlError(f"Iceberg has no type for {declared.sql('trino').lower()[:200]}; choose another.")


def trino_columns(schema: Schema) -> list[Column]:
    return [Column(field.name.lower(), trino_type(field.field_type)) for field in schema.fields]


def trino_type(kind: ice.IcebergType, quote: Callable[[str], str] = quote_identifier) -> str:
    match kind:
        case ice.DecimalType():
            return f"decimal({kind.precision},{kind.scale})"
        case ice.ListType():
            return f"array({trino_type(kind.element_type, quote)})"
        case ice.MapType():
            return f"map({trino_type(kind.key_type, quote)}, {trino_type(kind.value_type, quote)})"
        case ice.StructType():
            fields = (
                f"{quote(field.name.lower())} {trino_type(field.field_type, quote)}" for field in kind.fields
            )
            return f"row({', '.join(fields)})"
    return _TRINO_AND_DUCKDB[type(kind)][0]


def duckdb_type(kind: ice.IcebergType) -> str:
    match kind:
        case ice.DecimalType():
            return f"DECIMAL({kind.precision},{kind.scale})"
        case ice.ListType():
            return f"{duckdb_type(kind.element_type)}[]"
        case ice.MapType():
            return f"MAP({duckdb_type(kind.key_type)}, {duckdb_type(kind.value_type)})"
        case ice.StructType():
            fields = (f"{column_name(field)} {duckdb_type(field.field_type)}" for field in kind.fields)
            return f"STRUCT({', '.join(fields)})"
    return _TRINO_AND_DUCKDB[type(kind)][1]


def column_name(field: ice.NestedField) -> str:
    """As both dialects quote it. Trino shows every name in lower case."""
    return quote_identifier(field.name.lower())

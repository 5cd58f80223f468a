"""Iceberg's types, as Trino and DuckDB name them."""

from __future__ import annotations

from pyiceberg import types as ice
from pyiceberg.schema import Schema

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


def trino_columns(schema: Schema) -> list[Column]:
    return [Column(field.name.lower(), trino_type(field.field_type)) for field in schema.fields]


def trino_type(kind: ice.IcebergType) -> str:
    match kind:
        case ice.DecimalType():
            return f"decimal({kind.precision},{kind.scale})"
        case ice.ListType():
            return f"array({trino_type(kind.element_type)})"
        case ice.MapType():
            return f"map({trino_type(kind.key_type)}, {trino_type(kind.value_type)})"
        case ice.StructType():
            fields = (f"{column_name(field)} {trino_type(field.field_type)}" for field in kind.fields)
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

"""Redshift's catalog and types. It enforces no primary key, so none is reported."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow as pa

from airflow_nova.providers.warehouses.dialect import (
    INSTANT,
    TEXT,
    TIME,
    TIMESTAMP,
    Declared,
    Dialect,
    Reading,
    number_type,
)

# The driver rounds numbers to 28 digits, moves dates before 1582, and clamps those past 9999.
_PRINTED = "CAST({0} AS VARCHAR)"
_READINGS = {
    **dict.fromkeys(("smallint", "integer"), Reading(pa.int32())),
    **dict.fromkeys(("character", "character varying", "text"), Reading(TEXT)),
    **dict.fromkeys(("geometry", "geography"), Reading(TEXT, "ST_AsEWKT({0})")),
    **dict.fromkeys(("binary varying", "varbyte"), Reading(TEXT, "TO_HEX({0})")),
    "bigint": Reading(pa.int64()),
    "real": Reading(pa.float32()),
    "double precision": Reading(pa.float64()),
    "boolean": Reading(pa.bool_()),
    "date": Reading(pa.date32(), _PRINTED),
    "time without time zone": Reading(TIME, _PRINTED),
    "time with time zone": Reading(TEXT, _PRINTED),
    "timestamp without time zone": Reading(TIMESTAMP, _PRINTED),
    "timestamp with time zone": Reading(INSTANT, _PRINTED),
    "super": Reading(TEXT, "JSON_SERIALIZE({0})"),
}


class Redshift(Dialect):
    title = "Redshift"
    sqlglot_name = "redshift"

    def tables_sql(self) -> str:
        return f"""
            SELECT table_name, CASE table_type WHEN 'BASE TABLE' THEN 1 ELSE 0 END
            FROM svv_tables WHERE table_schema = {self.text(self.schema)}"""

    def columns_sql(self, tables: Collection[str]) -> str:
        return f"""
            SELECT table_name, column_name, data_type, numeric_precision, numeric_scale,
                CASE is_nullable WHEN 'NO' THEN 0 ELSE 1 END, CAST(NULL AS INTEGER)
            FROM svv_columns
            WHERE table_schema = {self.text(self.schema)} AND {self.among("table_name", tables)}
            ORDER BY table_name, ordinal_position"""

    def reading(self, column: Declared) -> Reading | None:
        if column.native == "numeric":
            return Reading(number_type(column.precision, column.scale), _PRINTED)
        if column.native.startswith("interval"):
            return Reading(TEXT, _PRINTED)
        return _READINGS.get(column.native)

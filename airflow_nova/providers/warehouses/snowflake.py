"""Snowflake's catalog and types. It enforces no primary key, so none is reported."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow as pa

from airflow_nova.providers.warehouses.dialect import (
    BINARY,
    INSTANT,
    TEXT,
    TIME,
    TIMESTAMP,
    Declared,
    Dialect,
    Reading,
    whole_number_type,
)

_MOMENT = "YYYY-MM-DD HH24:MI:SS.FF9"
SESSION_PARAMETERS = {
    "TIMEZONE": "UTC",
    "DATE_OUTPUT_FORMAT": "YYYY-MM-DD",
    "TIME_OUTPUT_FORMAT": "HH24:MI:SS.FF9",
    "TIMESTAMP_NTZ_OUTPUT_FORMAT": _MOMENT,
    "TIMESTAMP_LTZ_OUTPUT_FORMAT": f"{_MOMENT}TZH:TZM",
    "TIMESTAMP_TZ_OUTPUT_FORMAT": f"{_MOMENT}TZH:TZM",
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    "CLIENT_TELEMETRY_ENABLED": False,
}
_PRINTED = "CAST({0} AS VARCHAR)"
_READINGS = {
    **dict.fromkeys(("VARIANT", "OBJECT", "ARRAY", "MAP"), Reading(TEXT, "TO_JSON(CAST({0} AS VARIANT))")),
    **dict.fromkeys(("GEOGRAPHY", "GEOMETRY"), Reading(TEXT, "ST_ASEWKT({0})")),
    **dict.fromkeys(("TIMESTAMP_LTZ", "TIMESTAMP_TZ"), Reading(INSTANT, _PRINTED)),
    **dict.fromkeys(("DECFLOAT", "UUID"), Reading(TEXT, _PRINTED)),
    "TEXT": Reading(TEXT),
    "BINARY": Reading(BINARY),
    "BOOLEAN": Reading(pa.bool_()),
    "FLOAT": Reading(pa.float64()),
    "DATE": Reading(pa.date32()),
    "TIME": Reading(TIME, _PRINTED),
    "TIMESTAMP_NTZ": Reading(TIMESTAMP, _PRINTED),
}


class Snowflake(Dialect):
    title = "Snowflake"
    sqlglot_name = "snowflake"

    def tables_sql(self) -> str:
        return f"""
            SELECT table_name, CASE table_type WHEN 'BASE TABLE' THEN 1 ELSE 0 END
            FROM information_schema.tables WHERE table_schema = {self.text(self.schema)}"""

    def columns_sql(self, tables: Collection[str]) -> str:
        return f"""
            SELECT table_name, column_name, data_type, numeric_precision, numeric_scale,
                CASE is_nullable WHEN 'YES' THEN 1 ELSE 0 END, NULL
            FROM information_schema.columns
            WHERE table_schema = {self.text(self.schema)} AND {self.among("table_name", tables)}
            ORDER BY table_name, ordinal_position"""

    def reading(self, column: Declared) -> Reading | None:
        if column.native == "NUMBER":
            return Reading(whole_number_type(column.precision, column.scale))
        return _READINGS.get(column.native)

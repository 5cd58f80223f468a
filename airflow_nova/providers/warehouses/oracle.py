"""Oracle's catalog and types."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import date

import pyarrow as pa

from airflow_nova.providers.warehouses.dialect import (
    BINARY,
    INSTANT,
    TEXT,
    TIMESTAMP,
    Declared,
    Dialect,
    Reading,
    whole_number_type,
)

SESSION_SQL = (
    "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' TIME_ZONE = '+00:00'"
)
_NUMBER = "TO_CHAR({0}, 'TM9')"
# Without the S, a year before 1 would be printed as the one after.
_MOMENT = "LTRIM(TO_CHAR({{0}}, 'SYYYY-MM-DD HH24:MI:SS{}'))"
_ZONED = Reading(INSTANT, _MOMENT.format(".FF9TZH:TZM"))
_READINGS = {
    **dict.fromkeys(("CHAR", "NCHAR", "VARCHAR2", "NVARCHAR2", "CLOB", "NCLOB", "LONG"), Reading(TEXT)),
    **dict.fromkeys(("RAW", "LONG RAW", "BLOB"), Reading(BINARY)),
    **dict.fromkeys(("INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND"), Reading(TEXT, "TO_CHAR({0})")),
    **dict.fromkeys(("ROWID", "UROWID"), Reading(TEXT, "CAST({0} AS VARCHAR2(4000))")),
    "FLOAT": Reading(TEXT, _NUMBER),  # A decimal of up to 38 digits, which no double holds.
    "BINARY_FLOAT": Reading(pa.float32()),
    "BINARY_DOUBLE": Reading(pa.float64()),
    "BOOLEAN": Reading(pa.bool_()),
    "DATE": Reading(TIMESTAMP, _MOMENT.format("")),
    "TIMESTAMP": Reading(TIMESTAMP, _MOMENT.format(".FF9")),
    "TIMESTAMP WITH TIME ZONE": _ZONED,
    "TIMESTAMP WITH LOCAL TIME ZONE": Reading(
        INSTANT, _ZONED.template.format("CAST({0} AS TIMESTAMP(9) WITH TIME ZONE)")
    ),
    "JSON": Reading(TEXT, "JSON_SERIALIZE({0} RETURNING CLOB)"),
    "XMLTYPE": Reading(TEXT, "XMLSERIALIZE(CONTENT {0} AS CLOB)"),
}


class Oracle(Dialect):
    title = "Oracle"
    sqlglot_name = "oracle"

    def tables_sql(self) -> str:
        owner = self.text(self.schema)
        return f"""
            SELECT table_name, 1 FROM all_tables
            WHERE owner = {owner} AND nested = 'NO' AND secondary = 'N' AND dropped = 'NO' AND temporary = 'N'
                AND (iot_type IS NULL OR iot_type = 'IOT')
            UNION ALL SELECT view_name, 0 FROM all_views WHERE owner = {owner}"""

    def columns_sql(self, tables: Collection[str]) -> str:
        return f"""
            SELECT c.table_name, c.column_name, c.data_type, c.data_precision, c.data_scale,
                CASE c.nullable WHEN 'Y' THEN 1 ELSE 0 END, k.position
            FROM all_tab_columns c
            LEFT JOIN all_constraints p ON p.owner = c.owner AND p.table_name = c.table_name
                AND p.constraint_type = 'P' AND p.status = 'ENABLED' AND p.validated = 'VALIDATED'
            LEFT JOIN all_cons_columns k ON k.owner = p.owner
                AND k.constraint_name = p.constraint_name AND k.column_name = c.column_name
            WHERE c.owner = {self.text(self.schema)} AND {self.among("c.table_name", tables)}
            ORDER BY c.table_name, c.column_id"""

    def reading(self, column: Declared) -> Reading | None:
        if column.native == "NUMBER":
            # INTEGER is NUMBER(*,0): a scale, and no precision.
            return Reading(whole_number_type(column.precision or 38, column.scale), _NUMBER)
        return _READINGS.get(re.sub(r"\(\d+\)", "", column.native))

    def moment(self, value: date, column: Declared) -> str:
        if column.native == "DATE":
            return f"TO_DATE('{value}', 'YYYY-MM-DD HH24:MI:SS')"
        return f"TIMESTAMP '{value}{' +00:00' if column.native.endswith('ZONE') else ''}'"

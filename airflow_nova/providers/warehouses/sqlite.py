"""SQLite holds any value in any column, so each one is checked against the column's declared type."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import date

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
    number_type,
)

_DECIMAL = re.compile(r"(?:NUMERIC|DECIMAL) ?\( ?(\d+) ?(?:, ?(\d+) ?)?\)")
_BY_NAME = {
    **dict.fromkeys(("BOOL", "BOOLEAN"), pa.bool_()),
    **dict.fromkeys(("DATETIME", "TIMESTAMP", "TIMESTAMP WITHOUT TIME ZONE"), TIMESTAMP),
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"), INSTANT),
    "DATE": pa.date32(),
    "TIME": TIME,
}
# SQLite's own rules of affinity, in their order.
_BY_PART = (("INT", pa.int64()), ("CHAR|CLOB|TEXT", TEXT), ("BLOB", BINARY), ("REAL|FLOA|DOUB", pa.float64()))


class Sqlite(Dialect):
    title = "SQLite"
    sqlglot_name = "sqlite"

    def tables_sql(self) -> str:
        return (
            "SELECT name, type = 'table' FROM pragma_table_list "
            "WHERE schema = 'main' AND name NOT GLOB 'sqlite_*'"
        )

    def columns_sql(self, tables: Collection[str]) -> str:
        return f"""
            SELECT t.name, c.name, c.type, NULL, NULL, NOT (c."notnull" OR c.pk), NULLIF(c.pk, 0)
            FROM sqlite_master t, pragma_table_xinfo(t.name) c
            WHERE t.type IN ('table', 'view') AND c.hidden <> 1 AND {self.among("t.name", tables)}
            ORDER BY t.name, c.cid"""

    def reading(self, column: Declared) -> Reading:
        native = " ".join(column.native.upper().split())
        if decimal := _DECIMAL.fullmatch(native):
            return Reading(number_type(int(decimal[1]), int(decimal[2] or 0)))
        by_part = next((kind for part, kind in _BY_PART if re.search(part, native)), TEXT)
        return Reading(_BY_NAME.get(re.sub(r" ?\(.*?\)", "", native), by_part))

    def quote(self, name: str) -> str:
        """In double quotes, the name of a column that has just been dropped would be read as a text."""
        return f"`{name.replace('`', '``')}`"

    def moment(self, value: date, column: Declared) -> str:
        return f"'{value}'"

    def ordered(self, sql: str) -> str:
        return f"julianday(CASE WHEN typeof({sql}) = 'text' THEN {sql} END)"

    def extreme(self, function: str, column: Declared, reading: Reading) -> str:
        if not pa.types.is_temporal(reading.type):
            return super().extreme(function, column, reading)
        printer = "date" if pa.types.is_date(reading.type) else "datetime"
        return f"{printer}({function}({self.ordered(self.quote(column.name))}))"

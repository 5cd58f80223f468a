"""BigQuery's catalog and types. It enforces no primary key, so none is reported."""

from __future__ import annotations

import re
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
    number_type,
)

_TYPE = re.compile(r"(\w*)(?:\((\d+)(?:, ?(\d+))?\))?")
_PRINTED = "CAST({0} AS STRING)"
_AS_JSON = Reading(TEXT, "IF({0} IS NULL, NULL, TO_JSON_STRING({0}))")
_READINGS = {
    **dict.fromkeys(("JSON", "ARRAY", "STRUCT", "RANGE"), _AS_JSON),
    "STRING": Reading(TEXT),
    "BYTES": Reading(BINARY),
    "BOOL": Reading(pa.bool_()),
    "INT64": Reading(pa.int64()),
    "FLOAT64": Reading(pa.float64()),
    "NUMERIC": Reading(pa.decimal128(38, 9)),
    "BIGNUMERIC": Reading(TEXT, _PRINTED),
    "DATE": Reading(pa.date32()),
    "TIME": Reading(TIME),
    "DATETIME": Reading(TIMESTAMP),
    "TIMESTAMP": Reading(INSTANT),
    "INTERVAL": Reading(TEXT, _PRINTED),
    "GEOGRAPHY": Reading(TEXT, "ST_ASTEXT({0})"),
}


class BigQuery(Dialect):
    title = "BigQuery"
    sqlglot_name = "bigquery"

    def __init__(self, project: str, dataset: str) -> None:
        super().__init__(dataset)
        self._dataset = f"{self.quote(project)}.{self.quote(dataset)}"

    def tables_sql(self) -> str:
        return f"SELECT table_name, table_type = 'BASE TABLE' FROM {self._dataset}.INFORMATION_SCHEMA.TABLES"

    def columns_sql(self, tables: Collection[str]) -> str:
        return f"""
            SELECT table_name, column_name, data_type, NULL, NULL, is_nullable = 'YES', NULL
            FROM {self._dataset}.INFORMATION_SCHEMA.COLUMNS
            WHERE is_hidden = 'NO' AND {self.among("table_name", tables)}
            ORDER BY table_name, ordinal_position"""

    def reading(self, column: Declared) -> Reading | None:
        parts = _TYPE.match(column.native)
        assert parts
        name, precision, scale = parts.groups()
        if precision and name.endswith("NUMERIC"):
            return _READINGS[name]._replace(type=number_type(int(precision), int(scale or 0)))
        if precision and name == "TIMESTAMP":
            return Reading(INSTANT, _PRINTED)  # It may hold picoseconds.
        return _READINGS.get(name)

    def table(self, name: str) -> str:
        """Under an alias, as a column with the table's own name would stand for the whole row."""
        return f"{self._dataset}.{self.quote(name)} AS nova_table"

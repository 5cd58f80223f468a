"""SQL Server's and Azure SQL's catalog and types."""

from __future__ import annotations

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

_ISO = "CONVERT(nvarchar(40), {0}, 126)"
# The server knows each column's code page; the driver would have to guess it.
_UNICODE = Reading(TEXT, "CAST({0} AS nvarchar(max))")
_READINGS = {
    **dict.fromkeys(("tinyint", "smallint", "int"), Reading(pa.int32())),
    **dict.fromkeys(("nchar", "nvarchar"), Reading(TEXT)),
    **dict.fromkeys(("char", "varchar", "text", "ntext", "xml", "json", "vector"), _UNICODE),
    **dict.fromkeys(("binary", "varbinary", "image", "timestamp"), Reading(BINARY)),
    **dict.fromkeys(("smalldatetime", "datetime", "datetime2"), Reading(TIMESTAMP, _ISO)),
    **dict.fromkeys(("hierarchyid", "geometry", "geography"), Reading(TEXT, "{0}.ToString()")),
    "bigint": Reading(pa.int64()),
    "bit": Reading(pa.bool_()),
    "real": Reading(pa.float32()),
    "float": Reading(pa.float64()),
    # Printed as it is, money would be rounded to two places.
    "money": Reading(pa.decimal128(19, 4), "CONVERT(nvarchar(50), {0}, 2)"),
    "smallmoney": Reading(pa.decimal128(10, 4), "CONVERT(nvarchar(50), {0}, 2)"),
    "date": Reading(pa.date32(), _ISO),
    "time": Reading(TIME, "CAST({0} AS nvarchar(40))"),
    "datetimeoffset": Reading(INSTANT, _ISO),
    "uniqueidentifier": Reading(TEXT, "LOWER(CAST({0} AS nchar(36)))"),
}


class SqlServer(Dialect):
    title = "SQL Server"
    sqlglot_name = "tsql"

    def tables_sql(self) -> str:
        return f"SELECT o.name, CASE o.type WHEN 'U' THEN 1 ELSE 0 END FROM sys.objects o WHERE {self._own}"

    def columns_sql(self, tables: Collection[str]) -> str:
        """A type that a user has named counts as the one that it stands for; 240 is every CLR type."""
        return f"""
            SELECT o.name, c.name,
                TYPE_NAME(CASE WHEN c.system_type_id = 240 OR c.user_type_id < 256
                    THEN c.user_type_id ELSE c.system_type_id END),
                c.precision, c.scale, c.is_nullable, NULLIF(k.key_ordinal, 0)
            FROM sys.objects o
            JOIN sys.columns c ON c.object_id = o.object_id
            LEFT JOIN sys.indexes i
                ON i.object_id = o.object_id AND i.is_primary_key = 1 AND i.is_disabled = 0
            LEFT JOIN sys.index_columns k
                ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.column_id = c.column_id
            WHERE {self._own} AND {self.among("o.name", tables)}
            ORDER BY o.name, c.column_id"""

    def reading(self, column: Declared) -> Reading | None:
        if column.native in ("decimal", "numeric"):
            return Reading(number_type(column.precision, column.scale), "CAST({0} AS nvarchar(50))")
        return _READINGS.get(column.native)

    def moment(self, value: date, column: Declared) -> str:
        """These two types read ISO dates in the same way under every language."""
        return f"CAST('{value}' AS {'datetimeoffset' if column.native == 'datetimeoffset' else 'datetime2'})"

    def text(self, value: str) -> str:
        return f"N{super().text(value)}"

    @property
    def _own(self) -> str:
        schema = self.text(self.schema)
        return f"o.schema_id = SCHEMA_ID({schema}) AND o.type IN ('U', 'V') AND o.is_ms_shipped = 0"

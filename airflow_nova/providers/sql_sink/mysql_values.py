"""MySQL's type for each of Arrow's, and values as SQL literals."""

from __future__ import annotations

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.errors import DataError
from airflow_nova.providers.sink_values import text
from airflow_nova.providers.sink_values.casts import refuse
from airflow_nova.providers.sink_values.json_text import to_json
from airflow_nova.providers.sink_values.kinds import is_bytes, is_text
from airflow_nova.providers.sql_sink.dialect import Column, Limits, fraction_pattern

NATIVE_TYPE = b"mysql"
_PLAIN = {
    pa.bool_(): "tinyint(1)",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.date32(): "date",
    pa.time64("us"): "time(6)",
    pa.timestamp("us"): "datetime(6)",
    pa.timestamp("us", "UTC"): "datetime(6)",  # TIMESTAMP holds only the years 1970 to 2038.
}
_WIDTH = r"(\(\d+\))?"
# The catalog shows `?` for a character of a label that it cannot spell.
_LABEL = r"'(?:[^'\\?]|'')*'"
# The types that may stand in for a plain one. A source's word for a type goes into DDL only through these.
_NATIVE = {
    pa.int32(): f"(tiny|small|medium)int{_WIDTH}( unsigned)?|year(\\(4\\))?",
    pa.int64(): rf"int{_WIDTH} unsigned|bit\(\d+\)",
    pa.decimal128(20, 0): rf"bigint{_WIDTH} unsigned|bit\(64\)",
    pa.decimal128(13, 6): f"time{_WIDTH}",
    pa.timestamp("us"): f"datetime{_WIDTH}",
    pa.timestamp("us", "UTC"): f"timestamp{_WIDTH}",
    text.TEXT: rf"(var)?char\(\d+\)|(enum|set)\({_LABEL}(,{_LABEL})*\)|json|decimal\(\d+,\d+\)",
    pa.large_binary(): r"(var)?binary\(\d+\)",
}
_SIZED = re.compile(r"(?:var)?(char|binary)\((\d+)\)")
_UNBOUNDED = re.compile("(tiny|medium|long)?(text|blob)")
_KEY_BYTES = 3072
_SMALL_KEY_PART_BYTES = 32
_ROW_BYTES = 60_000
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\0": "\\0"}


def columns(schema: pa.Schema, key: Sequence[str], collation: str) -> list[Column]:
    long_parts = sum(is_text(f.type) or is_bytes(f.type) for f in schema if f.name in key)
    part_bytes = (_KEY_BYTES - _SMALL_KEY_PART_BYTES * (len(key) - long_parts)) // max(long_parts, 1)
    room, found = _ROW_BYTES - _KEY_BYTES, []
    for field in schema:
        sql = _native_type(field)
        if field.name in key:
            # Older servers would set a NOT NULL TIMESTAMP to the time of each update.
            if not sql or sql.startswith("timestamp") or _declared_bytes(sql) > part_bytes:
                sql = _plain_type(field, part_bytes)
        elif not sql or _declared_bytes(sql) > room:
            sql = _plain_type(field, None)
        else:
            room -= _declared_bytes(sql)
        has_collation = re.match("(var)?char|longtext|enum|set", sql)
        found.append(Column(field.name, field.type, f"{sql} COLLATE {collation}" if has_collation else sql))
    return found


def _native_type(field: pa.Field) -> str | None:
    native = (field.metadata or {}).get(NATIVE_TYPE, b"").decode()
    return native if field.type in _NATIVE and re.fullmatch(_NATIVE[field.type], native) else None


def _declared_bytes(sql: str) -> int:
    sized = _SIZED.match(sql)
    return int(sized[2]) * (4 if sized[1] == "char" else 1) if sized else 0


def _plain_type(field: pa.Field, key_bytes: int | None) -> str:
    kind = field.type
    if types.is_nested(kind):
        return "json"
    if types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if is_text(kind):
        return "longtext" if key_bytes is None else f"varchar({key_bytes // 4})"
    if is_bytes(kind):
        return "longblob" if key_bytes is None else f"varbinary({key_bytes})"
    if kind not in _PLAIN:
        raise DataError(f"column {field.name}: Nova does not load {kind} into MySQL; give it `types`")
    return _PLAIN[kind]


def fits_index(key: Sequence[Column]) -> bool:
    size = sum(_declared_bytes(column.sql) or _SMALL_KEY_PART_BYTES for column in key)
    return size <= _KEY_BYTES and not any(_UNBOUNDED.match(column.sql) for column in key)


def prefix_length(column: Column, parts: int) -> int | None:
    """How much of a column to index, if the whole might not fit."""
    share = _KEY_BYTES // parts
    return share // 4 if _UNBOUNDED.match(column.sql) or _declared_bytes(column.sql) > share else None


def limits(column: Column) -> Limits:
    sql = column.sql
    if sized := re.match(r"(var)?char\((\d+)\)", sql):
        return Limits(int(sized[2]), None if sized[1] else "(.*[^ ])?")
    if sized := re.match(r"binary\((\d+)\)", sql):
        return Limits(pattern=f"(..){{{sized[1]}}}")
    if sql.startswith(("enum(", "set(")):
        labels = [re.escape(found.replace("''", "'")) for found in re.findall(r"'((?:[^']|'')*)'", sql)]
        in_order = "".join(f"({label}(,|$))?" for label in labels)
        return Limits(pattern="|".join(labels) if sql.startswith("enum") else in_order)
    if sql.startswith("year"):
        return Limits(pattern=r"0|\d{4}")
    if digits := re.fullmatch(r"(?:datetime|timestamp|time)(?:\(([0-5])\))?", sql):
        return Limits(pattern=fraction_pattern(int(digits[1] or 0)))
    if digits := re.match(r"(?:float|double)\(\d+,(\d+)\)", sql):
        return Limits(pattern=fraction_pattern(int(digits[1])))
    return Limits()


def spell(values: pa.Array, column: Column) -> pa.Array:
    kind = values.type
    if types.is_floating(kind):
        refuse(pc.invert(pc.is_finite(values)), "is not a number that MySQL has")
    if is_bytes(kind):
        literals = text.joined("X'", text.encoded(values, "hex"), "'")
    elif types.is_decimal(kind) and column.sql.startswith("time"):
        literals = text.joined("SEC_TO_TIME(", text.spelled(values), ")")
    elif types.is_nested(kind) or is_text(kind) or types.is_temporal(kind):
        spelled = to_json(values) if types.is_nested(kind) else text.spelled(values)
        literals = text.joined("'", text.escaped(spelled, _ESCAPES), "'")
    else:
        literals = text.spelled(values)
    return literals.fill_null("NULL")

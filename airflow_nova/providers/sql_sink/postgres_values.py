"""Postgres's type for each of Arrow's, and values in COPY's text format."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.errors import DataError
from airflow_nova.providers.sink_values import text
from airflow_nova.providers.sink_values.casts import Unfit
from airflow_nova.providers.sink_values.json_text import to_json
from airflow_nova.providers.sink_values.kinds import element_type, is_bytes, is_list, is_text
from airflow_nova.providers.sql_sink.dialect import Column, Limits, fraction_pattern

_SIZE = r"(\(\d+(,\d+)?\))?"
_UNIT = "(year|month|day|hour|minute|second)"
_PLAIN = {
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "double precision",
    pa.date32(): "date",
    pa.time64("us"): "time without time zone",
    pa.timestamp("us"): "timestamp without time zone",
    pa.timestamp("us", "UTC"): "timestamp with time zone",
}
# The types that may stand in for a plain one. A source's word for a type goes into DDL only through these.
_NATIVE = {
    "integer": "smallint",
    "time without time zone": f"time{_SIZE} without time zone",
    "timestamp without time zone": f"timestamp{_SIZE} without time zone",
    "timestamp with time zone": f"timestamp{_SIZE} with time zone",
    "text": (
        f"(character|bit)( varying)?{_SIZE}|numeric{_SIZE}|time{_SIZE} with time zone"
        f"|interval( {_UNIT}( to {_UNIT})?)?{_SIZE}|uuid|jsonb?|inet|cidr|macaddr8?|tsvector|tsquery"
        "|point|line|lseg|path|polygon|circle|(int4|int8|num|ts|tstz|date)range"
    ),
}
NAME_BYTES = 63
_DAYS_IN_400_YEARS = 146_097
_COPY_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_ELEMENT_ESCAPES = {"\\": "\\\\", '"': '\\"'}


def sql_type(field: pa.Field, native: str) -> str:
    element, depth = field.type, 0
    while is_list(element):
        element, depth = element.value_type, depth + 1
    if types.is_nested(element):
        return "jsonb"
    plain, brackets = _plain_type(field.name, element), "[]" * depth
    if re.fullmatch(f"({_NATIVE.get(plain, re.escape(plain))}){re.escape(brackets)}", native):
        return native
    # The rows of a Postgres array are all of one length, which only a Postgres source promises.
    return plain + brackets if depth < 2 or native else "jsonb"


def _plain_type(column: str, kind: pa.DataType) -> str:
    if types.is_decimal(kind):
        return f"numeric({kind.precision},{kind.scale})"
    if is_text(kind) or is_bytes(kind):
        return "text" if is_text(kind) else "bytea"
    if kind not in _PLAIN:
        raise DataError(f"column {column}: Nova does not load {kind} into Postgres; give it `types`")
    return _PLAIN[kind]


def limits(column: Column) -> Limits:
    sql = column.sql.replace("[]", "")
    if sized := re.fullmatch(r"character(?: varying)?\((\d+)\)", sql):
        return Limits(length=int(sized[1]))
    if sql in ("name", '"char"'):
        return Limits(pattern=rf"[\x01-\x7f]{{0,{NAME_BYTES if sql == 'name' else 1}}}")
    if column.is_own and not is_text(element_type(column.type)) and sql.startswith("numeric"):
        return Limits()  # The cast has checked it.
    if digits := re.match(r"(?:time|interval)[a-z ]*\(([0-5])\)|numeric\(\d+,(\d+)\)", sql):
        return Limits(pattern=fraction_pattern(int(digits[1] or digits[2])))
    return Limits()


def spell(values: pa.Array, column: Column) -> pa.Array:
    is_json = types.is_nested(values.type) and not column.sql.endswith("[]")
    return text.escaped(to_json(values) if is_json else _spelled(values), _COPY_ESCAPES).fill_null("\\N")


def _spelled(values: pa.Array) -> pa.Array:
    kind = values.type
    if is_list(kind):
        return text.listed(values, _spelled if is_list(kind.value_type) else _quoted, "NULL", "{}")
    if is_bytes(kind):
        return text.joined("\\x", text.encoded(values, "hex"))
    if types.is_date(kind) or types.is_timestamp(kind):
        return _moments(values)
    spelled = text.spelled(values)
    if is_text(kind) and b"\0" in text.content_of(spelled):
        raise Unfit("has a NUL character, which Postgres cannot store in text")
    return spelled


def _quoted(values: pa.Array) -> pa.Array:
    return text.joined('"', text.escaped(_spelled(values), _ELEMENT_ESCAPES), '"')


def _moments(values: pa.Array) -> pa.Array:
    """The session's zone is UTC."""
    is_far = text.is_far(values).fill_null(False)
    if not is_far.true_count:
        return text.spelled(values)
    step = text.DAY_MICROSECONDS if types.is_date(values.type) else 1
    far = [_far_moment(count * step) for count in text.ticks(values.filter(is_far)).to_pylist()]
    near = text.spelled(pc.if_else(is_far, None, values))
    return pc.replace_with_mask(near, is_far, pa.array(far, text.TEXT))


def _far_moment(microseconds: int) -> str:
    """The calendar repeats every 400 years, so any date has a twin that Python can spell."""
    cycles, rest = divmod(microseconds, _DAYS_IN_400_YEARS * text.DAY_MICROSECONDS)
    twin = datetime(1970, 1, 1) + timedelta(microseconds=rest)
    year, tail = twin.year + 400 * cycles, f"{twin:%m-%d %H:%M:%S.%f}"
    return f"{year:04}-{tail}" if year > 0 else f"{1 - year:04}-{tail} BC"

"""Values as JSON, and back.

What a JSON number or a reader of one could change is a string: decimals, NaN and the infinities. Times are
in ISO 8601, bytes in base64, and a map is a list of objects with `key` and `value`.
"""

from __future__ import annotations

import json

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.providers.sink_values.kinds import is_bytes, is_list, is_text
from airflow_nova.providers.sink_values.text import TEXT, encoded, escaped, joined, listed, spelled

_ESCAPES = {each: json.dumps(each)[1:-1] for each in ("\\", '"', *map(chr, range(32)))}
_NOT_FINITE = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}


def to_json(values: pa.Array) -> pa.Array:
    kind = values.type
    if types.is_map(kind):
        return to_json(values.cast(_entries_type(kind)))
    if is_list(kind):
        return listed(values, to_json, "null", "[]")
    if types.is_struct(kind):
        members = (
            joined(f"{json.dumps(field.name, ensure_ascii=False)}:", to_json(child).fill_null("null"))
            for field, child in zip(kind, values.flatten(), strict=True)
        )
        return pc.if_else(values.is_valid(), joined("{", joined(*members, separator=","), "}"), None)
    text = encoded(values, "base64") if is_bytes(kind) else spelled(values)
    if types.is_floating(kind) and not pc.all(pc.is_finite(values)).as_py():
        for arrows, ours in _NOT_FINITE.items():
            text = pc.if_else(pc.equal(text, arrows), pa.scalar(ours, TEXT), text)
    if types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind):
        return text
    if types.is_timestamp(kind):
        text = joined(pc.replace_substring(text, " ", "T"), "Z" if kind.tz else "")
    return joined('"', escaped(text, _ESCAPES) if is_text(kind) else text, '"')


def from_json(array: bytes, kind: pa.DataType) -> pa.Array:
    """`array` is one JSON array of values."""
    return _typed(pa.array(json.loads(array, parse_int=str, parse_float=str), _text_type(kind)), kind)


def _entries_type(kind: pa.MapType) -> pa.DataType:
    return pa.large_list(pa.struct({"key": kind.key_type, "value": kind.item_type}))


def _text_type(kind: pa.DataType) -> pa.DataType:
    if types.is_map(kind):
        return _text_type(_entries_type(kind))
    if is_list(kind):
        return pa.large_list(_text_type(kind.value_type))
    if types.is_struct(kind):
        return pa.struct({field.name: _text_type(field.type) for field in kind})
    return kind if types.is_boolean(kind) else TEXT


def _typed(text: pa.Array, kind: pa.DataType) -> pa.Array:
    if types.is_map(kind):
        keys, items = _typed(text.values, _entries_type(kind).value_type).flatten()
        offsets = text.offsets.cast(pa.int32())
        return pa.MapArray.from_arrays(offsets, keys, items, type=kind, mask=text.is_null())
    if is_list(kind):
        values = _typed(text.values, kind.value_type)
        return pa.LargeListArray.from_arrays(text.offsets, values, mask=text.is_null()).cast(kind)
    if types.is_struct(kind):
        children = [_typed(child, field.type) for field, child in zip(kind, text.flatten(), strict=True)]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=text.is_null())
    if is_bytes(kind):
        import polars as pl

        return pl.Series(text).str.decode("base64").to_arrow().cast(kind)
    if types.is_time(kind):
        text = joined("1970-01-01T", text).cast(pa.timestamp("us"))
    return text.cast(kind)

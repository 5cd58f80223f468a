"""A result's rows as JSON values, spelt as Trino's protocol spells them, a column at a time."""

from __future__ import annotations

import base64
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.engine import Column

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_TYPE_PARTS = re.compile(r'"[^"]*"|[(),]|[^"(),]+')
_FIELD_NAME = re.compile(r'(?:(?:"[^"]*")+|\w+) (?!day to|year to|with time)', re.IGNORECASE)
# Arrow writes smaller decimals with an exponent.
_MOST_PLAIN_SCALE = 6


def json_rows(batch: pa.RecordBatch, columns: Sequence[Column]) -> list[list[Any]]:
    """`columns` adds what Arrow's types do not say, such as a timestamp's precision."""
    values = [_values(array, column.type) for array, column in zip(batch.columns, columns, strict=True)]
    return list(map(list, zip(*values, strict=True)))


def csv_text(rows: Iterable[Sequence[Any]], line_end: str) -> str:
    """Null is an empty cell; a boolean, array or object is its JSON text."""
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(
        [_text(value) if isinstance(value, list | dict | bool) else value for value in row] for row in rows
    )
    return text.getvalue()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _values(array: pa.Array, kind: str) -> list[Any]:
    import pyarrow as pa

    is_a, arrow = pa.types, array.type
    if is_a.is_dictionary(arrow):
        return _values(array.dictionary_decode(), kind)
    if isinstance(arrow, pa.UuidType):
        return _each(str, array.to_pylist())
    if isinstance(arrow, pa.BaseExtensionType):
        return _values(array.storage, kind)
    if is_a.is_floating(arrow):
        return _floats(array)
    if is_a.is_decimal(arrow):
        return _decimals(array)
    if is_a.is_temporal(arrow):
        from airflow_nova.runtime.spelt_times import spelt_times

        return spelt_times(array, kind)
    if is_a.is_nested(arrow):
        return _nested(array, _inner_types(kind))
    values: list[Any] = array.to_pylist()
    if "binary" in str(arrow):
        return _each(lambda value: base64.b64encode(value).decode(), values)
    return values


def _each(spell: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    return [None if value is None else spell(value) for value in values]


def _floats(array: pa.Array) -> list[Any]:
    import pyarrow.compute as pc

    # Through text, a real keeps its own shortest digits: 0.1, not 0.10000000149.
    doubles = array if array.type.bit_width == 64 else array.cast("string").cast("double")
    values: list[Any] = doubles.to_pylist()
    for index in pc.indices_nonzero(pc.invert(pc.is_finite(doubles))).to_pylist():
        values[index] = _NOT_FINITE[str(values[index])]
    return values


def _decimals(array: pa.Array) -> list[Any]:
    from decimal import Decimal

    texts: list[Any] = array.cast("string").to_pylist()
    if array.type.scale <= _MOST_PLAIN_SCALE:
        return texts
    return [f"{Decimal(text):f}" if text and "E" in text else text for text in texts]


def _nested(array: pa.Array, kinds: list[str]) -> list[Any]:
    import pyarrow as pa

    values: Iterable[Any]
    if pa.types.is_struct(array.type):
        fields = zip_longest(array.flatten(), map(_without_name, kinds), fillvalue="")
        values = map(list, zip(*(_values(field, kind) for field, kind in fields), strict=True))
    elif pa.types.is_map(array.type):
        key_kind, item_kind = kinds or ("", "")
        array = array.view(pa.list_(array.type.field(0)))
        keys, items = array.flatten().flatten()
        pairs = list(zip(map(_text, _values(keys, key_kind)), _values(items, item_kind), strict=True))
        values = map(dict, _split(pairs, array))
    else:
        values = _split(_values(array.flatten(), "".join(kinds)), array)
    if not array.null_count:
        return list(values)
    return [
        value if valid else None for value, valid in zip(values, array.is_valid().to_pylist(), strict=True)
    ]


def _split(items: list[Any], lists: pa.Array) -> list[list[Any]]:
    import pyarrow.compute as pc

    ends = accumulate((length or 0 for length in pc.list_value_length(lists).to_pylist()), initial=0)
    return [items[start:end] for start, end in pairwise(ends)]


def _inner_types(kind: str) -> list[str]:
    """`map(date, array(real))` gives `date` and `array(real)`."""
    inner, depth = [""], 0
    for part in _TYPE_PARTS.findall(kind.partition("(")[2][:-1]):
        depth += (part == "(") - (part == ")")
        if part == "," and not depth:
            inner.append("")
        else:
            inner[-1] += part
    return [text.strip() for text in inner if text]


def _without_name(field: str) -> str:
    name = _FIELD_NAME.match(field)
    return field[name.end() :] if name else field

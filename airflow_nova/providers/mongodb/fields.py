"""A collection's columns follow from what is declared, and never from the documents that it has today."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
from bson import DatetimeMS, Decimal128, Int64, ObjectId, json_util
from bson.binary import UuidRepresentation
from bson.codec_options import DatetimeConversion

from airflow_nova.providers.column_options import arrow_type
from airflow_nova.providers.text_values import Unfit
from airflow_nova.providers.warehouses.dialect import INSTANT, TEXT
from airflow_nova.providers.warehouses.values import converted

ID, REST = "_id", "document"
JSON, ANY_ID = "json", "id"
"""Types beside those of `types`: Extended JSON, and the text of an `_id` of whatever class."""
EXTENDED_JSON = json_util.RELAXED_JSON_OPTIONS.with_options(
    uuid_representation=UuidRepresentation.STANDARD,
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
    tz_aware=True,
)
_OF_BSON = {
    **dict.fromkeys(("string", "objectId", "decimal"), "varchar"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
    "int": "integer",
    "long": "bigint",
    "double": "double",
    "date": "timestamp with time zone",
}
_LAST_MOMENT = 2**63 // 1000
_TEXTS = (str, ObjectId, UUID, Decimal128)


def validated_fields(options: Mapping[str, Any]) -> dict[str, str]:
    """From the `$jsonSchema` of a collection's validator."""
    fields = {}
    for name, rule in options.get("validator", {}).get("$jsonSchema", {}).get("properties", {}).items():
        named = rule.get("bsonType", rule.get("type", ""))
        kinds = {
            _OF_BSON.get(each, JSON)
            for each in ([named] if isinstance(named, str) else named)
            if each != "null"
        }
        fields[name] = (
            "bigint" if kinds == {"integer", "bigint"} else kinds.pop() if len(kinds) == 1 else JSON
        )
    return fields


def type_of(declared: str) -> pa.DataType:
    return TEXT if declared in (JSON, ANY_ID, "varchar") else arrow_type(declared)


def column(values: Sequence[Any], declared: str) -> pa.Array:
    """Raises Unfit."""
    kind = type_of(declared)
    if declared in (JSON, ANY_ID):
        plain = _TEXTS if declared == ANY_ID else ()
        texts = [None if v is None else str(v) if type(v) in plain else as_json(v) for v in values]
        return pa.array(texts, TEXT)
    classes = set(map(type, values)) - {type(None)}
    if strangers := classes - _classes_of(kind):
        raise Unfit(next(index for index, value in enumerate(values) if type(value) in strangers))
    if classes == {DatetimeMS}:
        return _moments(pa.array([None if value is None else int(value) for value in values]), kind)
    if pa.types.is_floating(kind):
        return _floats(values, kind)
    return converted(pa.array(values, pa.int64()) if classes <= {int, Int64} else values, kind)


def as_json(value: Any) -> str:
    return json_util.dumps(value, json_options=EXTENDED_JSON, ensure_ascii=False)


def _classes_of(kind: pa.DataType) -> set[type]:
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return {DatetimeMS}
    if kind == TEXT:
        return set(_TEXTS)
    if pa.types.is_time(kind):
        return {str}
    if pa.types.is_floating(kind):
        return {int, Int64, float}
    return {bool} if pa.types.is_boolean(kind) else {int, Int64, float, Decimal128}


def _moments(milliseconds: pa.Array, kind: pa.DataType) -> pa.Array:
    _refuse(pc.or_(pc.greater(milliseconds, _LAST_MOMENT), pc.less(milliseconds, -_LAST_MOMENT)))
    exact = milliseconds.cast(pa.timestamp("ms", "UTC")).cast(INSTANT)
    moments = exact.cast(kind)
    if pa.types.is_date(kind):
        _refuse(pc.not_equal(moments.cast(INSTANT), exact))
    return moments


def _floats(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    floats = pa.array([None if value is None else float(value) for value in values], kind)
    # A NaN equals nothing, not even itself.
    _refuse(
        pa.array([a != b and a == a for a, b in zip(values, floats.to_pylist(), strict=True)], pa.bool_())
    )
    return floats


def _refuse(unfit: pa.Array) -> None:
    if (index := pc.index(unfit, True).as_py()) >= 0:
        raise Unfit(index)

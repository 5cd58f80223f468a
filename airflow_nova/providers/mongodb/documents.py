"""Rows as BSON documents, and back. A value arrives exactly, or the load fails."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal, DecimalException
from typing import Any

import pyarrow as pa
from bson import Decimal128, Int64

from airflow_nova.errors import DataError


def to_documents(batch: pa.RecordBatch, table: str) -> list[dict[str, Any]]:
    columns = []
    for field, values in zip(batch.schema, batch.columns, strict=True):
        try:
            is_plain = field.type in (pa.string(), pa.large_string(), pa.int32(), pa.float64(), pa.bool_())
            columns.append(values.to_pylist() if is_plain else list(map(to_bson, values.to_pylist())))
        except OverflowError:
            raise DataError(
                f"{table}, column {field.name}: a date lies outside the years 1 to 9999; make it a varchar"
            ) from None
        except ValueError as error:
            raise DataError(
                f"{table}, column {field.name}: {error}; round it, or make it a varchar"
            ) from None
    return [dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True)]


def to_bson(value: Any) -> Any:
    match value:
        case int() if not isinstance(value, bool):
            return Int64(value)
        case Decimal():
            try:
                return Decimal128(value)
            except DecimalException:
                raise ValueError("a number has more than the 34 digits that MongoDB keeps") from None
        case datetime():
            if value.microsecond % 1000:
                raise ValueError("a timestamp is finer than the milliseconds that MongoDB keeps")
            return value
        case date():
            return datetime.combine(value, time(), UTC)
        case time():
            return value.isoformat()
        case list() | tuple():
            return list(map(to_bson, value))
        case dict():
            return {key: to_bson(inner) for key, inner in value.items()}
    return value


def to_batch(documents: Sequence[dict[str, Any]], schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch(
        [pa.array([_from_bson(each.get(f.name), f.type) for each in documents], f.type) for f in schema],
        schema=schema,
    )


def _from_bson(value: Any, kind: pa.DataType) -> Any:
    match value:
        case Decimal128():
            return value.to_decimal()
        case datetime() if pa.types.is_date(kind):
            return value.date()
        case str() if pa.types.is_time(kind):
            return time.fromisoformat(value)
        case list() | dict() if pa.types.is_struct(kind):
            return {field.name: _from_bson(dict(value).get(field.name), field.type) for field in kind}
        case list() if pa.types.is_map(kind):
            return [(_from_bson(key, kind.key_type), _from_bson(item, kind.item_type)) for key, item in value]
        case list():
            return [_from_bson(item, kind.value_type) for item in value]
    return value

"""A result's rows as JSON values, spelt as Trino's protocol spells them."""

from __future__ import annotations

import base64
import math
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


def json_rows(batch: pa.RecordBatch) -> list[list[Any]]:
    columns = [
        [_json_value(value) for value in column.to_pylist(maps_as_pydicts="strict")] for column in batch
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def _json_value(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case float():
            return value
        case Decimal():
            return f"{value:f}"
        case datetime():
            return value.replace(tzinfo=None).isoformat(sep=" ") + (
                f" {value.tzname()}" if value.tzinfo else ""
            )
        case bytes():
            return base64.b64encode(value).decode()
        case list():
            return [_json_value(item) for item in value]
        case dict():
            return {str(_json_value(key)): _json_value(item) for key, item in value.items()}
    return str(value)

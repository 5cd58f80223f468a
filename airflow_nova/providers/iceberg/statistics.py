"""A Parquet footer's statistics, in the form that Iceberg's manifests hold."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_BOUND_LENGTH = 16
_PACKING = {"BOOLEAN": "<?", "INT32": "<i", "INT64": "<q", "FLOAT": "<f", "DOUBLE": "<d"}
_LAST_BEFORE_SURROGATES = "\ud7ff"


def file_statistics(footer: pq.FileMetaData, schema: pa.Schema) -> dict[str, Any]:
    """Arguments for `DataFile.from_args`.

    pyiceberg's own collector passes over a row group that has no minimum (a long text does that), which
    gives bounds that hide rows, and it fails on dates outside Python's range.
    """
    groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
    sizes, counts, nulls, lower, upper = {}, {}, {}, {}, {}
    leaves = [(leaf, leaf is field) for field in schema for leaf in _leaves(field)]
    for position, (leaf, is_top_level) in enumerate(leaves):
        field_id = int(leaf.metadata[b"PARQUET:field_id"])
        chunks = [group.column(position) for group in groups]
        sizes[field_id] = sum(chunk.total_compressed_size for chunk in chunks)
        if not is_top_level:
            continue
        counts[field_id] = footer.num_rows
        statistics = [chunk.statistics for chunk in chunks]
        if not all(each is not None and each.has_null_count for each in statistics):
            continue
        nulls[field_id] = sum(each.null_count for each in statistics)
        filled = [each for each in statistics if each.num_values]
        if filled and all(each.has_min_max for each in filled):
            lower[field_id], high = _bounds(filled, leaf.type)
            if high is not None:
                upper[field_id] = high
    first_chunks = [group.column(0) for group in groups]
    return {
        "record_count": footer.num_rows,
        "column_sizes": sizes,
        "value_counts": counts,
        "null_value_counts": nulls,
        "lower_bounds": lower,
        "upper_bounds": upper,
        "split_offsets": [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in first_chunks],
    }


def _leaves(field: pa.Field) -> Iterator[pa.Field]:
    if not field.type.num_fields:
        yield field
    for index in range(field.type.num_fields):
        yield from _leaves(field.type.field(index))


def _bounds(statistics: list[pq.Statistics], kind: pa.DataType) -> tuple[bytes, bytes | None]:
    values = [raw for each in statistics for raw in (each.min_raw, each.max_raw)]
    if pa.types.is_decimal(kind):
        unscaled = [raw if isinstance(raw, int) else int.from_bytes(raw, signed=True) for raw in values]
        return _decimal_bytes(min(unscaled)), _decimal_bytes(max(unscaled))
    low, high = min(values), max(values)
    if packing := _PACKING.get(statistics[0].physical_type):
        return struct.pack(packing, low), struct.pack(packing, high)
    if pa.types.is_large_string(kind):
        return low.decode()[:_BOUND_LENGTH].encode(), _text_ceiling(high.decode())
    if pa.types.is_large_binary(kind):
        return low[:_BOUND_LENGTH], high if len(high) <= _BOUND_LENGTH else None
    return low, high


def _decimal_bytes(unscaled: int) -> bytes:
    magnitude = ~unscaled if unscaled < 0 else unscaled
    return unscaled.to_bytes(magnitude.bit_length() // 8 + 1, signed=True)


def _text_ceiling(text: str) -> bytes | None:
    """A short text that sorts at or after `text`."""
    if len(text) <= _BOUND_LENGTH:
        return text.encode()
    for end in reversed(range(_BOUND_LENGTH)):
        if text[end] < _LAST_BEFORE_SURROGATES:
            return (text[:end] + chr(ord(text[end]) + 1)).encode()
    return None

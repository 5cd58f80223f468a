"""Compares a window of a cursor load with the same window of its table."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.runtime.ingest.choices import not_in
from airflow_nova.runtime.ingest.scratch import Mask, Spool


def greatest_in(spool: Spool, cursor: str) -> int | None:
    tops = (pc.max(_numbers(batch[cursor])).as_py() for batch in spool.batches())
    return max((int(top) for top in tops if top is not None), default=None)


def not_appended(spool: Spool, held: Spool, cursor: str, late_columns: Mapping[str, int | None]) -> Mask:
    """A row that was appended before a column came has NULL there, and still stands for the source's."""
    fresh = not_in(spool, held, counting=True)
    late = [name for name in late_columns if name in held.schema.names]
    if not (late and held.rows and fresh.any()):
        return fresh
    spare = not_in(held, spool, counting=True)
    for first in reversed(range(len(late))):
        earlier = spare & _lacking(held, late[first:], cursor, late_columns[late[first]])
        columns = [name for name in held.schema.names if name not in late[first:]]
        spare = (spare & ~earlier) | not_in(
            held, spool, counting=True, columns=columns, among=(earlier, fresh)
        )
        fresh = not_in(spool, held, counting=True, columns=columns, among=(fresh, earlier))
    return fresh


def _lacking(held: Spool, columns: list[str], cursor: str, until: int | None) -> Mask:
    def flags(batch: pa.RecordBatch) -> Mask:
        is_old = batch[cursor].is_null()
        if until is not None:
            is_old = pc.less_equal(_numbers(batch[cursor]), until).fill_null(True)
        tests = [is_old, *(batch[name].is_null() for name in columns)]
        return np.logical_and.reduce([test.to_numpy(zero_copy_only=False) for test in tests])

    return np.concatenate([flags(batch) for batch in held.batches()])


def _numbers(values: pa.Array) -> pa.Array:
    """As a watermark holds them."""
    if pa.types.is_date(values.type):
        values = values.cast(pa.timestamp("us"))
    return values.view(pa.int64()) if pa.types.is_timestamp(values.type) else values

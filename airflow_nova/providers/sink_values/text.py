"""Spells a column's values as text. NULL stays NULL throughout."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.providers.sink_values.casts import refuse

TEXT = pa.large_string()
DAY_MICROSECONDS = 86_400_000_000
EPOCH = date(1970, 1, 1)


def spelled(values: pa.Array) -> pa.Array:
    """For text, booleans, numbers and times. A timestamp is in UTC, and does not say so."""
    if types.is_decimal(values.type):
        import polars as pl

        return pl.Series(values).cast(pl.String).to_arrow()  # Arrow would write 1E-8.
    if types.is_floating(values.type):
        # The digits that give the same number to a reader who takes it for a double.
        values = values.cast(pa.float64())
    if types.is_date(values.type) or types.is_timestamp(values.type):
        refuse(is_far(values), f"lies outside the years 1 to {date.max.year}")
    if types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us"))
    return values.cast(TEXT)


def ticks(moments: pa.Array) -> pa.Array:
    """Since 1970: a date's days, or a timestamp's microseconds."""
    if types.is_date(moments.type):
        return moments.cast(pa.int32())
    return moments.cast(pa.timestamp("us")).cast(pa.int64())


def is_far(moments: pa.Array) -> pa.Array:
    day, counts = 1 if types.is_date(moments.type) else DAY_MICROSECONDS, ticks(moments)
    first, past_last = (date.min - EPOCH).days * day, ((date.max - EPOCH).days + 1) * day
    return pc.or_(pc.less(counts, first), pc.greater_equal(counts, past_last))


def encoded(values: pa.Array, encoding: Literal["hex", "base64"]) -> pa.Array:
    import polars as pl

    return pl.Series(values.cast(pa.large_binary())).bin.encode(encoding).to_arrow()


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    texts = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*texts)


def listed(lists: pa.Array, spell: Callable[[pa.Array], pa.Array], null: str, brackets: str) -> pa.Array:
    """Each list's elements, with commas between them."""
    lists = pa.concat_arrays([lists.cast(pa.large_list(lists.type.value_type))])  # Sheds what a slice hides.
    texts = spell(lists.values).fill_null(null)
    regrouped = pa.LargeListArray.from_arrays(lists.offsets, texts, mask=lists.is_null())
    return joined(brackets[0], pc.binary_join(regrouped, pa.scalar(",", TEXT)), brackets[1])


def escaped(text: pa.Array, escapes: Mapping[str, str]) -> pa.Array:
    """The escape character itself must come first."""
    content = content_of(text)
    for old, new in escapes.items():
        if old.encode() in content:
            text = pc.replace_substring(text, old, new)
    return text


def offsets_of(text: pa.Array) -> np.ndarray:
    return np.frombuffer(text.buffers()[1], np.int64, len(text) + 1, text.offset * 8)


def content_of(text: pa.Array) -> bytes:
    """All the values, one after the other."""
    if not len(text):
        return b""
    offsets = offsets_of(text)
    return text.buffers()[2][offsets[0] : offsets[-1]].to_pybytes()

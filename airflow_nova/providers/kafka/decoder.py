"""Turns messages into rows. Each message gives one row, or one reason why it cannot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.column_options import arrow_type
from airflow_nova.providers.files.chunk import Spelling, null_where
from airflow_nova.providers.files.column_types import type_name
from airflow_nova.providers.kafka.field_types import exact_or_null, first_type
from airflow_nova.providers.kafka.messages import KEY, MESSAGES, VALUE
from airflow_nova.providers.kafka.records import Records, key_as_object
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import snake_case

MAX_COLUMNS = 1000
REASON = "reason"
REJECTED = MESSAGES.append(pa.field(REASON, pa.large_string()))
_MAX_NAME_LENGTH = 255
_CHUNK_CELLS = 1 << 21

_column_of = lru_cache(4 * MAX_COLUMNS)(snake_case)


class Decoded(NamedTuple):
    rows: pa.RecordBatch
    """With the columns known so far. A tombstone's row holds its key."""
    messages: pa.RecordBatch
    """The one behind each row."""
    rejected: pa.RecordBatch


class Decoder:
    """`types` starts as the table's and the declared ones, and gains a column with its first value."""

    def __init__(self, held: pa.Schema | None, options: TableOptions, key: Sequence[str]) -> None:
        self._excluded = {*map(snake_case, options.exclude or ())}
        self._declared = {snake_case(name): arrow_type(kind) for name, kind in options.types.items()}
        self._key = key
        types = {f.name.lower(): pa.string() if f.type == pa.large_string() else f.type for f in held or ()}
        self.types = {
            name: kind for name, kind in (types | self._declared).items() if name not in self._excluded
        }

    def decode(self, messages: pa.RecordBatch) -> Iterator[Decoded]:
        records = self._parsed(messages)
        width = len(self.types.keys() | map(_column_of, records.fields)) + len(records.fields)
        # Sparse messages would otherwise make a chunk far larger than its text.
        step = max(_CHUNK_CELLS // (width or 1), 1)
        if len(messages) <= step:
            try:
                text = records.columns(_column_of)
            except RecursionError:  # Shallow enough for the parser, but not for what follows it.
                if len(messages) == 1:
                    records.refuse(0, "not JSON: it is nested too deeply")
                    yield self._typed(messages, records, {})
                    return
                step = len(messages) // 2
            else:
                yield self._typed(messages, records, text)
                return
        del records
        for start in range(0, len(messages), step):
            yield from self.decode(messages.slice(start, step))

    def _parsed(self, messages: pa.RecordBatch) -> Records:
        texts = messages[VALUE].to_pylist()
        tombstones = pc.indices_nonzero(messages[VALUE].is_null())
        for index, key in zip(
            tombstones.to_pylist(), messages[KEY].take(tombstones).to_pylist(), strict=True
        ):
            texts[index] = key_as_object(key, self._key, _column_of)
        records = Records(texts)
        if not self._key:
            records.refuse_where(messages[VALUE].is_null(), "a tombstone, and an append deletes nothing")
        new = [field for field in records.fields if _column_of(field) not in self.types]
        records.refuse_having(
            [field for field in new if not _is_name(field)], "the field {} cannot name a column"
        )
        if len(self.types) + len(new) > MAX_COLUMNS:
            self._refuse_past_limit(records)
        return records

    def _refuse_past_limit(self, records: Records) -> None:
        admitted = set(self.types)
        for index, record in enumerate(records.items):
            new = {*map(_column_of, record)} - admitted - self._excluded
            if new and len(admitted) + len(new) > MAX_COLUMNS:
                records.refuse(index, f"its fields would give the table over {MAX_COLUMNS:,} columns")
            else:
                admitted |= new

    def _typed(
        self, messages: pa.RecordBatch, records: Records, text: dict[str, tuple[pa.Array, Spelling]]
    ) -> Decoded:
        size, columns = len(messages), {}
        for name in self._key:
            is_missing = text[name][0].is_null() if name in text else pa.repeat(True, size)
            records.refuse_where(is_missing, f"no key: {name} is missing or null")
        # Known columns first, so that no new one takes its type from a message that is kept aside.
        for name in sorted(text, key=lambda name: name not in self.types):
            values, spelling = text[name]
            if name not in self.types and name not in self._excluded:
                self._add_column(
                    name, values, spelling, pc.and_(records.is_sound, messages[VALUE].is_valid())
                )
            if kind := self.types.get(name):
                columns[name] = exact_or_null(values, kind, rounds=name in self._declared)
                is_misfit = pc.and_(values.is_valid(), columns[name].is_null())
                records.refuse_where(is_misfit, f"column {name}: the value does not fit {type_name(kind)}")
        if not self.types:
            records.refuse_where(messages[VALUE].is_valid(), "it has no value, and the table no column yet")
        is_sound = records.is_sound
        rows = pa.record_batch(
            [columns[name] if name in columns else pa.nulls(size, kind) for name, kind in self.types.items()],
            schema=pa.schema(self.types),
        )
        reasons = pa.array([reason for _, reason in sorted(records.reasons.items())], pa.large_string())
        rejected = messages.filter(pc.invert(is_sound)).append_column(REASON, reasons)
        return Decoded(rows.filter(is_sound) if self.types else rows, messages.filter(is_sound), rejected)

    def _add_column(self, name: str, values: pa.Array, spelling: Spelling, counts: pa.Array) -> None:
        values = null_where(pc.invert(counts), values)
        if values.null_count < len(values):
            self.types[name] = first_type(values, spelling)


def _is_name(field: str) -> bool:
    column = _column_of(field)
    return 0 < len(column) <= _MAX_NAME_LENGTH and not column.startswith("_nova_")

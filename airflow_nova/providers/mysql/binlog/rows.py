"""Turns the row events of one table into batches of changes, working on all the events at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.change_log import COMMITTED_AT, OP, POSITION
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.mysql.binlog.cells import Spans, decode
from airflow_nova.providers.mysql.binlog.charsets import Charsets
from airflow_nova.providers.mysql.binlog.table_maps import Cell
from airflow_nova.providers.mysql.buffers import Buffer, Numbers, to_arrow
from airflow_nova.providers.mysql.catalog import Definition
from airflow_nova.providers.mysql.columns import TEXT, Column, natural_type, plan_column
from airflow_nova.providers.mysql.values import typed_batch
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import snake_case

INSERT, UPDATE, DELETE = range(3)
BATCH_VALUES = 2**21
# Columns that the server adds for some indexes.
_HIDDEN = ("DB_ROW_HASH_", "!hidden!")
_OPERATIONS = ("insert", "update", "delete")
_LOGGED_AS_BINARY = ("uuid", "inet4", "inet6")


class Transaction(NamedTuple):
    position: str
    committed_at: int


class RowEvent(NamedTuple):
    layout: Layout
    operation: int
    images: bytes
    """Rows, one after another. An update has each row as it was and then as it is."""
    transaction: Transaction


class Layout:
    """One logged form of a table, whose columns may since have changed."""

    def __init__(
        self, table: str, label: str, cells: Sequence[Cell], now: Definition, options: TableOptions
    ) -> None:
        self.table, self._label, self._cells = table, label, list(cells)
        self.bitmap_size = (len(cells) + 7) // 8
        self.all_columns = 2 ** len(cells) - 1
        self.zero_dates: Counter[str] = Counter()
        current = {attribute.name: attribute for attribute in now.attributes}
        chosen = choose_columns(label, list(current), options)
        named = {snake_case(name) for name in options.key or ()}
        self._key = now.key or [name for name in current if snake_case(name) in named]
        self._columns: dict[int, Column] = {}
        for index, cell in enumerate(cells):
            is_left_out = cell.name not in chosen if cell.name in current else cell.name.startswith(_HIDDEN)
            if is_left_out:
                continue
            attribute = current.get(cell.name, cell.attribute)
            if cell.type == "binary" and attribute.type in _LOGGED_AS_BINARY:
                self._cells[index] = replace(cell, type=attribute.type)
            logged = self._cells[index].attribute
            if natural_type(logged) == natural_type(attribute):
                logged = logged._replace(native=attribute.native)
            self._columns[index] = plan_column(logged, chosen.get(cell.name))

    def batches(self, events: Sequence[RowEvent], charsets: Charsets) -> Iterator[pa.RecordBatch]:
        buffer = Buffer(event.images for event in events)
        limits = np.cumsum([0, *(len(event.images) for event in events)])
        images = self._find_images(buffer, limits[:-1], limits[1:])
        owners = np.searchsorted(limits, images, side="right") - 1
        operations = np.array([event.operation for event in events])[owners]

        # An update's old row is of use only where the key changed. It is then a delete before an insert.
        old = np.flatnonzero(operations == UPDATE)[::2]
        is_moved = self._keys_differ(buffer, images[old], images[old + 1])
        operations[old[is_moved]], operations[old[is_moved] + 1] = DELETE, INSERT
        images, owners, operations = (
            np.delete(each, old[~is_moved]) for each in (images, owners, operations)
        )

        positions, times = zip(*(event.transaction for event in events), strict=True)
        about_events = {
            POSITION: pa.array(positions, TEXT),
            COMMITTED_AT: pa.array(times, pa.timestamp("us", "UTC")),
        }
        start = 0
        while start < len(images):
            stop = min(start + max(BATCH_VALUES // len(self._cells), 1), len(images))
            if stop < len(images) and operations[stop - 1] == DELETE and operations[stop] == INSERT:
                stop += 1
            batch = self._decode(buffer, images[start:stop], charsets)
            batch = batch.append_column(
                OP, pa.array(_OPERATIONS, TEXT).take(to_arrow(operations[start:stop]))
            )
            for name, values in about_events.items():
                batch = batch.append_column(name, values.take(to_arrow(owners[start:stop])))
            yield batch
            start = stop

    def _walk(self, buffer: Buffer, images: Numbers) -> Iterator[Spans]:
        """Each column's values in the rows that start at `images`."""
        at = images + self.bitmap_size
        for index, cell in enumerate(self._cells):
            if index % 8 == 0:
                null_bits = buffer.bytes[images + index // 8]
            is_null = null_bits & 1 << index % 8 != 0
            if cell.prefix:
                begins = np.where(is_null, at, at + cell.prefix)
                at = np.where(is_null, at, begins + buffer.little(at, cell.prefix))
            else:
                begins, at = at, np.where(is_null, at, at + cell.size)
            yield Spans(begins, at, is_null)

    def _find_images(self, buffer: Buffer, at: Numbers, limits: Numbers) -> Numbers:
        """Where each row starts. Each turn steps over one row of every event that has one left."""
        found = []
        while (has_more := at < limits).any():
            at, limits = at[has_more], limits[has_more]
            found.append(at)
            for spans in self._walk(buffer, at):
                at = spans.ends
                if (at > limits).any():
                    raise DataError(
                        f"{self._label}: a logged row does not match its columns; load it without CDC"
                    )
        return np.sort(np.concatenate(found)) if found else at[:0]

    def _keys_differ(self, buffer: Buffer, old: Numbers, new: Numbers) -> Numbers:
        differ, left = np.zeros(len(old), bool), set(self._key)
        for cell, before, after in zip(
            self._cells, self._walk(buffer, old), self._walk(buffer, new), strict=True
        ):
            if cell.name in left:
                unequal = pc.not_equal(buffer.cut(*before[:2]), buffer.cut(*after[:2]))
                differ |= np.from_dlpack(unequal.cast(pa.uint8())).astype(bool) | (
                    before.is_null != after.is_null
                )
                left.remove(cell.name)
            if not left:
                break
        return differ

    def _decode(self, buffer: Buffer, images: Numbers, charsets: Charsets) -> pa.RecordBatch:
        raw = [
            decode(buffer, spans, self._cells[index], charsets)
            for index, spans in enumerate(self._walk(buffer, images))
            if index in self._columns
        ]
        return typed_batch(self._label, list(self._columns.values()), self._key, raw, self.zero_dates)

"""One table's changes that have been read from a log and are not yet committed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.change_log import COMMITTED_AT, OP, POSITION
from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.providers.sink import DELETED
from airflow_nova.runtime.ingest.checkpoint import Position, Progress
from airflow_nova.runtime.ingest.choices import fields_of, last_of_each_key
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.history import AT, GONE, History
from airflow_nova.runtime.ingest.job import checked_key
from airflow_nova.runtime.ingest.reads import commit_keeping_dropped
from airflow_nova.runtime.ingest.scratch import ROW, Mask, Scratch, listed
from airflow_nova.runtime.ingest.unchanged import SEQUENCE, filled_rows

EVENT_FIELDS = [
    pa.field(OP, pa.large_string()),
    pa.field(POSITION, pa.large_string()),
    pa.field(COMMITTED_AT, pa.timestamp("us", "UTC")),
]
# A left-out value is large, so few rows make a batch.
_FILLED_BATCH_ROWS = 256


class Pending:
    def __init__(self, destination: Destination, scratch: Scratch) -> None:
        self._destination = destination
        self._columns = fields_of(destination.schema, destination.schema.names)
        self._spool = scratch.spool(pa.schema([*self._columns, *EVENT_FIELDS]))
        self._left_out: dict[str, list[np.ndarray]] = {}
        self._truncates: list[int] = []

    @property
    def rows(self) -> int:
        return self._spool.rows

    def add(self, batch: pa.RecordBatch, left_out: Mapping[str, pa.Array] | None = None) -> None:
        """The batch has some of the table's columns, and the event's."""
        destination = self._destination
        for column, flags in (left_out or {}).items():
            if len(rows := np.flatnonzero(flags.to_numpy(zero_copy_only=False))):
                self._left_out.setdefault(column, []).append(rows + self.rows)
        batch = conform(batch, self._spool.schema, destination.name)
        self._spool.add(
            checked_key(batch, destination.key if destination.write == "merge" else (), destination.name)
        )
        destination.show_progress(self.rows)

    def truncate(self, position: str, committed_at: int) -> None:
        self._truncates.append(self.rows)
        event = pa.record_batch([["truncate"], [position], [committed_at]], pa.schema(EVENT_FIELDS))
        self._spool.add(conform(event, self._spool.schema, self._destination.name))

    def append(self, progress: Progress, sequence: int) -> None:
        """Commits every change as a row, numbered on from `sequence`."""
        schema = self._spool.schema.append(pa.field(SEQUENCE, pa.int64()))
        batches = (
            batch.drop_columns(ROW).append_column(SEQUENCE, pc.add(batch[ROW], sequence + 1))
            for batch in self._whole(np.ones(self.rows, np.bool_))
        )
        self._destination.commit(batches, "append", progress, schema=schema)

    def merge(self, progress: Progress) -> None:
        """Commits what the changes come to: for each key its last row, or that it is gone."""
        destination = self._destination
        since = np.arange(self.rows) > max(self._truncates, default=-1)
        last = last_of_each_key(self._spool, destination.key, among=since) if self.rows else since
        marked = (
            (batch.select(self._columns.names), pc.equal(batch[OP], "delete")) for batch in self._whole(last)
        )
        if self._truncates:
            destination.commit((rows.filter(pc.invert(gone)) for rows, gone in marked), "replace", progress)
            return
        batches = (rows.append_column(DELETED, gone) for rows, gone in marked)
        if destination.dropped_fields:
            net = self._spool.scratch.spool(self._columns.append(pa.field(DELETED, pa.bool_())), batches)
            commit_keeping_dropped(destination, net, None, "merge", progress)
        else:
            destination.commit(batches, "merge", progress)

    def add_to(self, history: History, skipped: int, position: Position) -> None:
        """`skipped` changes are in the history already, from a run that was killed between the commits."""
        is_new = np.arange(self.rows) >= skipped
        wanted = is_new.copy()
        wanted[self._truncates] = False
        rows = self._filled(wanted) if self._left_out else f"SELECT * FROM {self._spool.view(chosen=wanted)}"
        events = f"SELECT *, {OP} = 'delete' AS {GONE}, {COMMITTED_AT} AS {AT} FROM ({rows})"
        truncates = None
        if (is_truncate := is_new & ~wanted).any():
            view = self._spool.view([COMMITTED_AT], is_truncate)
            truncates = f"SELECT {ROW}, {COMMITTED_AT} AS {AT} FROM {view}"
        history.add_changes(self._spool, events, truncates, position)

    def _whole(self, wanted: Mask) -> Iterator[pa.RecordBatch]:
        """The wanted rows and their ROW, in any order. Only those that lack a value pass through SQL."""
        lacking = np.zeros(self.rows, np.bool_)
        for rows in chain.from_iterable(self._left_out.values()):
            lacking[rows] = True
        lacking &= wanted
        # Planned now, as it reads the destination, which a write must not find busy.
        filled = self._filled(lacking) if lacking.any() else None
        schema = self._spool.schema.append(pa.field(ROW, pa.int64()))
        sql = f"SELECT {listed(schema.names)} FROM ({filled})"
        return chain(
            self._spool.numbered(self._spool.schema.names, wanted & ~lacking),
            self._spool.scratch.query(sql, schema, _FILLED_BATCH_ROWS) if filled else (),
        )

    def _filled(self, wanted: Mask) -> str:
        masks = {column: np.zeros(self.rows, np.bool_) for column in self._left_out}
        for column, rows in self._left_out.items():
            masks[column][np.concatenate(rows)] = True
        return filled_rows(self._destination, self._spool, masks, wanted)

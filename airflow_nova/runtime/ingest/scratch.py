"""Holds rows on disk while SQL decides what becomes of them, so that memory does not grow with them."""

from __future__ import annotations

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.resources.names import quote_identifier

if TYPE_CHECKING:
    from airflow_nova.providers.embedded.session import Session

ROW = "_nova__row"
"""In a spool's view: each row's number, from 0. No name in snake case has two underscores in a row."""
Mask = NDArray[np.bool_]
_BATCH_BYTES = 8 * 2**20


def listed(columns: Iterable[str], relation: str = "") -> str:
    return ", ".join(f"{relation}{relation and '.'}{quote_identifier(column)}" for column in columns)


def all_same(columns: Iterable[str], left: str, right: str) -> str:
    """A join's condition, in which NULL matches NULL."""
    names = map(quote_identifier, columns)
    return " AND ".join(f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in names)


class Scratch(ExitStack):
    """Its file has no name, so a killed load leaves nothing behind."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self.size = 0

    def spool(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch] = ()) -> Spool:
        spool = Spool(self, schema)
        for batch in batches:
            spool.add(batch)
        return spool

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self.session.run(sql)

    def query(self, sql: str, schema: pa.Schema, batch_rows: int = 2**14) -> Iterator[pa.RecordBatch]:
        """The columns are taken in order. Run no other SQL until the last batch."""
        with self.session.stream(sql, schema.names, batch_rows) as batches:
            for batch in batches:
                yield conform(batch, schema, "rows")

    def mask(self, sql: str, rows: int) -> Mask:
        """True at the row numbers that `sql` selects."""
        chosen = np.zeros(rows, np.bool_)
        for batch in self.query(sql, pa.schema([(ROW, pa.int64())]), 2**17):
            chosen[batch[0].to_numpy()] = True
        return chosen

    def view(self, rows: object) -> str:
        name = f"v{uuid.uuid4().hex}"
        self.session.register(name, rows)
        return name

    def keep(self, content: pa.Buffer) -> tuple[int, int]:
        self._file.write(content)
        self._file.flush()
        self.size += content.size
        return self.size - content.size, content.size

    def fetch(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset)

    @cached_property
    def session(self) -> Session:
        from airflow_nova.providers.embedded.session import LoadSession

        session = LoadSession(self._folder)
        self.callback(session.close)
        return session

    @cached_property
    def _file(self) -> IO[bytes]:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self.enter_context(tempfile.TemporaryFile(dir=self._folder))


class Spool:
    def __init__(self, scratch: Scratch, schema: pa.Schema) -> None:
        self.scratch = scratch
        self.schema = schema
        self.rows = 0
        self._places: list[tuple[int, int]] = []

    def add(self, batch: pa.RecordBatch) -> None:
        """It has the spool's schema."""
        step = max(batch.num_rows * _BATCH_BYTES // max(batch.nbytes, 1), 1)
        for start in range(0, batch.num_rows, step):
            self._places.append(self.scratch.keep(batch.slice(start, step).serialize()))
        self.rows += batch.num_rows

    def batches(self, chosen: Mask | None = None) -> Iterator[pa.RecordBatch]:
        first = 0
        for place in self._places:
            batch = pa.ipc.read_record_batch(pa.py_buffer(self.scratch.fetch(*place)), self.schema)
            first += batch.num_rows
            yield batch if chosen is None else batch.filter(chosen[first - batch.num_rows : first])

    def numbered(self, columns: Sequence[str], chosen: Mask | None) -> Iterator[pa.RecordBatch]:
        first = 0
        for batch in self.batches():
            end = first + batch.num_rows
            numbered = batch.select(columns).append_column(ROW, pa.arange(first, end))
            yield numbered if chosen is None else numbered.filter(chosen[first:end])
            first = end

    def view(self, columns: Sequence[str] | None = None, chosen: Mask | None = None) -> str:
        """The name under which SQL finds these columns and `ROW`."""
        return self.scratch.view(_Numbered(self, self.schema.names if columns is None else columns, chosen))


class _Numbered:
    """Each reader starts anew, as a query may read a view more than once."""

    def __init__(self, spool: Spool, columns: Sequence[str], chosen: Mask | None) -> None:
        self._spool, self._columns, self._chosen = spool, list(dict.fromkeys(columns)), chosen

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        fields = [*map(self._spool.schema.field, self._columns), pa.field(ROW, pa.int64())]
        batches = self._spool.numbered(self._columns, self._chosen)
        return pa.RecordBatchReader.from_batches(pa.schema(fields), batches).__arrow_c_stream__()

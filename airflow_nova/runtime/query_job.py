"""One statement, in a worker of the server's pool. Rows leave as JSON, which the server only passes on."""

from __future__ import annotations

import os
import shutil
import time
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import psutil

from airflow_nova.governance.access import Identity
from airflow_nova.providers.engine import Answer, Column
from airflow_nova.resources.lineage import Step
from airflow_nova.runtime.lineage import Recorder
from airflow_nova.runtime.rows import json_rows
from airflow_nova.runtime.worker_process import on_stop
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.runtime.lakehouse import GuardedEngine

CHUNK_ROWS = 1000
MOST_BYTES = 64 * 2**20
_PIECE_BYTES = 4 * 2**20
_WORKERS_FOLDER = "workers"


class Request(NamedTuple):
    settings: Settings
    identity: Identity
    source: str
    memory_limit: str
    sql: str
    most_rows: int
    grant: str | None = None
    warehouse: str | None = None


class Chunk(NamedTuple):
    columns: list[Column]
    row_count: int
    rows: bytes
    """JSON arrays, with commas between them."""


class Summary(NamedTuple):
    """The last item of a statement that succeeded."""

    columns: list[Column]
    truncated: bool
    engine_id: str | None
    stats: dict[str, Any]
    cpu_ms: int
    written_rows: int | None
    tables_read: list[str]
    tables_written: list[str]
    lineage: list[Step]


def run_query(request: Request) -> Iterator[Chunk | Summary]:
    engine, recorder = _warm_engine(
        request.settings, request.identity, request.source, request.memory_limit, request.warehouse
    )
    on_stop(engine.cancel)
    cpu_before = time.process_time()
    tables = _tables(request.sql)
    with engine.granted(request.grant).execute(request.sql) as answer:
        rows = _Rows(answer, request.most_rows)
        yield from rows.chunks()
    yield Summary(
        answer.columns,
        rows.truncated,
        answer.query_id,
        dict(answer.stats),
        round((time.process_time() - cpu_before) * 1000),
        answer.written.rows if answer.written else None,
        *tables,
        recorder.take(),
    )


def remove_dead_workers_files(settings: Settings) -> None:
    for folder in (settings.scratch_dir / _WORKERS_FOLDER).glob("[0-9]*"):
        if not psutil.pid_exists(int(folder.name)):
            shutil.rmtree(folder, ignore_errors=True)


class _WorkerSettings(Settings):
    @property
    def scratch_dir(self) -> Path:
        """Its own, so that what a killed worker had spilled can be told from what others still need."""
        return super().scratch_dir / _WORKERS_FOLDER / str(os.getpid())


@lru_cache(maxsize=4)
def _warm_engine(
    settings: Settings, identity: Identity, source: str, memory_limit: str, warehouse: str | None
) -> tuple[GuardedEngine, Recorder]:
    from airflow_nova.runtime.lakehouse import open_engine

    recorder = Recorder(keeps_reads=False)
    own = _WorkerSettings(**asdict(settings))
    return open_engine(own, identity, source, memory_limit, recorder, warehouse), recorder


def _tables(sql: str) -> tuple[list[str], list[str]]:
    """Those that the statement names: read, and written."""
    from airflow_nova.resources.statements import kinds, read_statement, table_name, tables_in

    statement = read_statement(sql)
    read = sorted({str(table_name(table)) for table in tables_in(statement)})
    if isinstance(statement, kinds.Targeted) and statement.verb != "browse" and statement.name.table:
        return read, [str(statement.name)]
    return read, []


class _Rows:
    """The start of an answer that fits the limits on rows and bytes."""

    def __init__(self, answer: Answer, most_rows: int) -> None:
        self._answer = answer
        self._rows_left = most_rows
        self._bytes_left = MOST_BYTES
        self.truncated = False

    def chunks(self) -> Iterator[Chunk]:
        pending: list[bytes] = []
        for piece in self._pieces():
            kept = self._fitting(piece)
            pending += kept
            while len(pending) >= CHUNK_ROWS:
                yield Chunk(self._answer.columns, CHUNK_ROWS, b",".join(pending[:CHUNK_ROWS]))
                del pending[:CHUNK_ROWS]
            if len(kept) < piece.num_rows:
                self.truncated = True
                break
        if pending:
            yield Chunk(self._answer.columns, len(pending), b",".join(pending))

    def _pieces(self) -> Iterator[pa.RecordBatch]:
        """A batch of wide rows may hold far more than an answer can."""
        for batch in self._answer.batches:
            step = max(1, batch.num_rows // (batch.get_total_buffer_size() // _PIECE_BYTES + 1))
            for start in range(0, batch.num_rows, step):
                yield batch.slice(start, step)

    def _fitting(self, piece: pa.RecordBatch) -> list[bytes]:
        rows = json_rows(piece.slice(0, self._rows_left), self._answer.columns)
        encoded = list(map(msgspec.json.encode, rows))
        sizes = list(accumulate(map(len, encoded), initial=0))
        count = bisect_right(sizes, self._bytes_left) - 1
        self._rows_left -= count
        self._bytes_left -= sizes[count]
        return encoded[:count]

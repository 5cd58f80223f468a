"""A DuckDB database that can open a statement's files and nothing else."""

from __future__ import annotations

import re
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import explain_error, prepare
from airflow_nova.providers.engine import cancelled

_BATCH_ROWS = 16_384
_LOAD_MEMORY = "350MB"
# DuckDB's default is 80% of the machine's or container's memory; this makes it a quarter.
_SHARE_OF_DEFAULT_MEMORY = 0.25 / 0.8
_REPEAT_INTERRUPT_SECONDS = 0.05
_STREAM_FAILURE = re.compile(r"reading the stream registered as '\w+' failed: (.*?)(?:\. Detail: .*)?$")


class Session:
    def __init__(
        self, paths: frozenset[str], scratch_dir: Path, memory_limit: str | None, *, for_write: bool
    ) -> None:
        self.paths = paths
        self._is_cancelled = False
        self._closed = threading.Event()
        self._connection, self._spill_dir = _connect(scratch_dir, for_write)
        self._connection.execute("SET memory_limit = ?", [memory_limit or self._default_memory_limit()])
        if paths:
            self._connection.execute("SET allowed_paths = ?", [sorted(paths)])
        self._connection.execute("SET enable_external_access = false; SET lock_configuration = true")

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        with self._engine_errors():
            return self._connection.execute(sql).fetchall()

    def register(self, name: str, rows: object) -> None:
        """Make a view of Arrow data."""
        with self._engine_errors():
            self._connection.register(name, rows)

    def drop_view(self, name: str) -> None:
        with self._engine_errors():
            self._connection.unregister(name)
            self._connection.execute(f"DROP VIEW IF EXISTS {name}")

    @contextmanager
    def stream(
        self, sql: str, names: list[str] | None = None, batch_rows: int = _BATCH_ROWS
    ) -> Iterator[pa.RecordBatchReader]:
        with self._engine_errors():
            reader = self._connection.sql(sql).to_arrow_reader(batch_rows)
        schema = pa.schema(map(pa.Field.with_name, reader.schema, names or reader.schema.names))
        is_open = True

        def batches() -> Iterator[pa.RecordBatch]:
            while is_open:
                with self._engine_errors():
                    batch = next(reader, None)
                if batch is None:
                    return
                yield batch.rename_columns(schema.names)
            raise SqlError("The statement has ended; read its rows inside the `with` block.")

        try:
            yield pa.RecordBatchReader.from_batches(schema, batches())
        finally:
            is_open = False
            reader.close()

    @property
    def has_spilled(self) -> bool:
        return self._spill_dir.exists()

    def cancel(self) -> None:
        self._is_cancelled = True
        threading.Thread(target=self._interrupt_until_closed, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._connection.close()
        shutil.rmtree(self._spill_dir, ignore_errors=True)

    def _interrupt_until_closed(self) -> None:
        # DuckDB forgets an interrupt that arrives just before a query starts.
        while not self._closed.is_set():
            with suppress(duckdb.ConnectionException):
                self._connection.interrupt()
            self._closed.wait(_REPEAT_INTERRUPT_SECONDS)

    def _default_memory_limit(self) -> str:
        [(default,)] = self.run("SELECT current_setting('memory_limit')")
        amount, unit = default.split()
        return f"{float(amount) * _SHARE_OF_DEFAULT_MEMORY:.3f} {unit}"

    @contextmanager
    def _engine_errors(self) -> Iterator[None]:
        if self._is_cancelled:
            raise cancelled()
        try:
            yield
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if self._is_cancelled:
                raise cancelled() from None
            # An error in the middle of a stream comes through Arrow, as text.
            engine_error = error if isinstance(error, duckdb.Error) else duckdb.Error(str(error))
            message = _STREAM_FAILURE.sub(
                r"A table's file could not be read: \1", explain_error(engine_error)
            )
            raise SqlError(message) from None


class LoadSession(Session):
    """For SQL that Nova wrote itself, so it may open any file.

    All of a process's share one database: opening one costs more than merging a small table does, and one
    memory limit then bounds the whole load.
    """

    def __init__(self, scratch_dir: Path) -> None:
        self._is_cancelled = False
        self._connection = _database_for_loads(scratch_dir).cursor()
        prepare(self._connection)

    def close(self) -> None:
        self._connection.close()


@lru_cache(maxsize=1)
def _database_for_loads(scratch_dir: Path) -> duckdb.DuckDBPyConnection:
    connection, _ = _connect(scratch_dir, for_write=True)
    connection.execute("SET memory_limit = ?", [_LOAD_MEMORY])
    return connection


def _connect(scratch_dir: Path, for_write: bool) -> tuple[duckdb.DuckDBPyConnection, Path]:
    scratch_dir.mkdir(parents=True, exist_ok=True)
    # DuckDB creates this folder when it first spills.
    spill_dir = scratch_dir / f"sql-{uuid.uuid4().hex}"
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "temp_directory": str(spill_dir),
            # Keeps a UUID from arriving as text.
            "arrow_lossless_conversion": for_write,
            "arrow_large_buffer_size": for_write,
        }
    )
    prepare(connection)
    return connection, spill_dir

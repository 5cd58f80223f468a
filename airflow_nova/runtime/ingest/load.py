"""Loads each chosen table in one commit."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.providers.registry import open_source
from airflow_nova.providers.source import Source, TableRead
from airflow_nova.resources.ingest import Ingest, SourceOptions
from airflow_nova.resources.names import lake_names
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.ingest.job import Job, describe
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.runtime.ingest.tables import ChosenTable, choose_tables
from airflow_nova.runtime.port import TaskPort

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.iceberg import Lake

log = logging.getLogger(__name__)


def run_ingest(
    spec: Ingest,
    *,
    lake: Lake,
    port: TaskPort,
    bundle_files: Mapping[str, Path],
    write_id: str,
    landed: Collection[str] = (),
) -> list[TableResult]:
    """Returns a result for each table that is not in `landed`; a table that fails has its `error` set.

    Raises, before anything is written, when the source cannot be opened or `tables` does not fit it.
    """

    def load(table: ChosenTable) -> tuple[int, int]:
        name = str(table.destination)
        with source.read(table.source_name, table.options) as read:
            schema = _lake_schema(table, read)
            with lake.write(table.destination, schema, spec.write, write_id) as write:
                if write.already_committed:
                    return 0, 0
                job = Job(read.parts, schema.names, write.target)
                files = pool.run(job, lambda rows: port.progress(name, rows, read.estimated_rows))
                write.commit(files)
        return sum(file.record_count for file in files), sum(file.file_size_in_bytes for file in files)

    def attempt(table: ChosenTable) -> TableResult:
        name, started = str(table.destination), time.monotonic()
        try:
            rows, size = load(table)
        except Exception as error:
            if not isinstance(error, NovaError):
                log.exception("Loading %s failed", name)
            return TableResult(table=name, seconds=time.monotonic() - started, error=describe(error))
        return TableResult(table=name, rows=rows, bytes=size, seconds=time.monotonic() - started)

    with _open(spec.source, port, bundle_files) as source, closing(WorkerPool()) as pool:
        return [attempt(t) for t in choose_tables(spec, source) if str(t.destination) not in landed]


def _lake_schema(table: ChosenTable, read: TableRead) -> pa.Schema:
    import pyarrow as pa

    names = lake_names(read.schema.names, f"columns of {table.source_name}")
    return pa.schema(field.with_name(name) for field, name in zip(read.schema, names, strict=True))


def _open(
    options: SourceOptions, port: TaskPort, bundle_files: Mapping[str, Path]
) -> AbstractContextManager[Source]:
    connection = None if options.connection is None else port.connection(options.connection)
    if options.files is None:
        assert connection is not None
        return open_source(connection, options)

    from airflow_nova.providers.files import FileSource, folder_files

    if connection is None:
        return nullcontext(FileSource(bundle_files, options))
    if connection.type != "folder":
        raise ConfigError(
            f"`files` needs a folder connection, but {connection.name} is of type {connection.type}; "
            "remove `files` to read its tables"
        )
    return nullcontext(FileSource(folder_files(Path(connection.config["path"]), options.files), options))

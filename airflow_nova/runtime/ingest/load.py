"""Loads each chosen table in one commit."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_nova.errors import NovaError
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.ingest.job import Job, describe
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.runtime.ingest.sources import open_load_source
from airflow_nova.runtime.ingest.tables import ChosenTable, choose_tables, lake_schema
from airflow_nova.runtime.lineage import Recorder
from airflow_nova.runtime.lineage.loads import load_steps
from airflow_nova.runtime.port import TaskPort

if TYPE_CHECKING:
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
    recorder: Recorder | None = None,
) -> list[TableResult]:
    """Returns a result for each table that is not in `landed`; a table that fails has its `error` set.

    Raises, before anything is written, when the source cannot be opened or `tables` does not fit it.
    """
    recording = (recorder or Recorder()).recording

    def load(table: ChosenTable) -> tuple[int, int]:
        name = str(table.destination)
        with source.read(table.source_name, table.options) as read:
            schema = lake_schema(table, read)
            columns = zip(read.schema.names, schema.names, strict=True)
            with (
                recording(lambda: load_steps(spec, table.source_name, table.destination, columns)),
                lake.write(table.destination, schema, spec.write, write_id) as write,
            ):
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

    connection = None if spec.source.connection is None else port.connection(spec.source.connection)
    with open_load_source(spec.source, connection, bundle_files) as source, closing(WorkerPool()) as pool:
        return [attempt(t) for t in choose_tables(spec, source) if str(t.destination) not in landed]

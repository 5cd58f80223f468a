"""Runs loads in this process, and reads what they wrote without Nova's own readers."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pyiceberg.catalog.sql import SqlCatalog

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.run import Run
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.load import run_ingest
from airflow_nova.settings import Settings

_RUNS = itertools.count()


@dataclass
class Port:
    given: Connection | None
    on_progress: object = None
    reports: list = field(default_factory=list)
    sink: Connection | None = None

    def connection(self, name):
        return self.sink if name == "sink" else self.given

    def progress(self, *report):
        self.reports.append(report)
        if self.on_progress:
            self.on_progress()

    def table_done(self, result):
        pass


def ingest(
    port, tables="*", write=None, source=None, to=None, bundle_files=None, write_id=None, landed=(), reload=()
):
    spec = {
        "from": source or {"connection": "shop"},
        "to": {"schema": "raw", **(to or {})},
        "tables": tables,
        "write": write,
    }
    run = Run(f"run-{next(_RUNS)}", datetime.now(UTC), reload=reload)
    context = TaskContext(Settings.load(), run, port, bundle_files or {}, write_id or run.id, MACHINE_OWNER)
    return run_ingest(Ingest.model_validate(spec), context, landed)


def lake_table(name):
    catalog = SqlCatalog("warehouse", uri=f"sqlite:///{Settings.load().lake_dir}/catalog.db")
    return catalog.load_table(("raw", name))


def lake_rows(*columns, table="t"):
    """Sorted tuples, with NULL first."""
    rows = lake_table(table).scan().to_arrow().select(columns).to_pylist()
    return sorted((tuple(row.values()) for row in rows), key=lambda row: [(v is not None, v) for v in row])


def commits(table="t"):
    return len(lake_table(table).snapshots())

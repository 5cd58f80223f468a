"""What a bundle's task has around it when it runs in this process, and not under Airflow."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from airflow_nova.cli.progress import ProgressBars
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.objects import open_local_records
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.connection import Connection, environment_variable, from_environment
from airflow_nova.resources.object_keys import run_key
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.local_port import LocalPort
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.control.audit import Audit
    from airflow_nova.control.store import Store


class LocalTasks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def refuse_production_tables(self, bundle: str, pipelines: list[BundlePipeline]) -> None:
        """A bundle may go on from its own deployed runs, but not write what another one owns."""
        if not self._has_store:
            return

        from airflow_nova.control.pipelines import live_pipelines
        from airflow_nova.control.production_tables import ProductionTables

        with self._store[0].read() as session:
            deployed = session.scalars(live_pipelines()).all()
        others = (row for row in deployed if not (row.deployment and row.deployment["bundle"] == bundle))
        writes = {table for pipeline in pipelines for table in pipeline.plan.use.writes}
        ProductionTables(others, may_name=lambda _: True).refuse(writes)

    @contextmanager
    def context_in(self, run: Run, pipeline: BundlePipeline, task: Task) -> Iterator[TaskContext]:
        header = pipeline.header
        key = run_key(header.owner_group, header.name, run.id, task.name)
        objects = open_local_records(self._settings)
        with ProgressBars("rows") as bars:
            group = header.owner_group
            port = LocalPort(
                objects, key, partial(self._connection, group), partial(self._notebook, group), bars.show
            )
            yield TaskContext(self._settings, run, port, pipeline.files, key, MACHINE_OWNER)

    def _connection(self, group: str, name: str) -> Connection:
        if environment_variable(name) in os.environ or not self._has_store:
            return from_environment(name)

        from airflow_nova.control.connections import Connections

        return Connections(self._settings, *self._store).resolve(group, name)

    def _notebook(self, group: str, name: str, version: str) -> bytes:
        from airflow_nova.control.notebooks import Notebooks

        return Notebooks(self._settings, *self._store).content(group, name, version)

    @property
    def _has_store(self) -> bool:
        return bool(self._settings.store_url) or self._settings.store_path.exists()

    @cached_property
    def _store(self) -> tuple[Store, Audit]:
        from airflow_nova.control.audit import Audit
        from airflow_nova.control.store import open_store

        store = open_store(self._settings)
        return store, Audit(store)

"""Runs a bundle's tasks one after another, with no scheduler and no retries."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from airflow_nova.cli.output import print_task
from airflow_nova.cli.progress import ProgressBars
from airflow_nova.errors import ConfigError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.objects import open_local_records
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.connection import Connection, environment_variable, from_environment
from airflow_nova.resources.object_keys import run_key
from airflow_nova.resources.order import OrderError, Upstream, in_order, infer_upstream
from airflow_nova.resources.problems import closest
from airflow_nova.resources.results import TaskResult
from airflow_nova.resources.run import Run, due_on
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.local_port import LocalPort
from airflow_nova.runtime.tasks import run_task
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.control.audit import Audit
    from airflow_nova.control.store import Store


def choose_pipelines(
    pipelines: list[BundlePipeline], only: str | None, task: str | None, params: Mapping[str, str]
) -> list[BundlePipeline]:
    if only is not None:
        _require("pipeline", only, [pipeline.header.name for pipeline in pipelines])
        pipelines = [pipeline for pipeline in pipelines if pipeline.header.name == only]
    if task is not None:
        _require("task", task, [each.name for pipeline in pipelines for each in pipeline.tasks])
        pipelines = [pipeline for pipeline in pipelines if task in pipeline.plan.upstream]
    for name in params:
        _require("parameter", name, [each for pipeline in pipelines for each in pipeline.header.params])
    return pipelines


def _require(what: str, name: str, known: list[str]) -> None:
    if name not in known:
        raise ConfigError(f"no {what} is named {name}; {closest(name, dict.fromkeys(known))}")


def _run_in_order(upstream: Upstream, run: Callable[[str], bool], prefix: str = "") -> bool:
    failed: set[str] = set()
    for name in in_order(upstream):
        if blocker := next((other for other in upstream[name] if other in failed), None):
            print(f"{prefix}{name}: skipped, as it needs {blocker}")
        if blocker or not run(name):
            failed.add(name)
    return not failed


class LocalRun:
    def __init__(
        self,
        settings: Settings,
        day: date | None,
        params: Mapping[str, str],
        only_task: str | None,
        reload: Sequence[str] = (),
    ) -> None:
        self._settings = settings
        self._started = datetime.now(UTC)
        self._day = day
        self._params = params
        self._only_task = only_task
        self._reload = reload
        self.results: dict[str, TaskResult] = {}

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

    def run(self, pipelines: list[BundlePipeline]) -> bool:
        """Whether every task succeeded. A pipeline that reads another's tables runs after it."""
        by_name = {pipeline.header.name: pipeline for pipeline in pipelines}
        try:
            upstream = infer_upstream(
                {name: p.plan.use for name, p in by_name.items()}, {}, listed_order=False
            )
        except OrderError:
            upstream = {name: [] for name in by_name}  # On a server, each has a schedule of its own.
        return _run_in_order(upstream, lambda name: self._run_pipeline(by_name[name]))

    def unused_reloads(self) -> list[str]:
        tables = (table for result in self.results.values() for table in result.tables if table.source)
        known = {name for t in tables for name in (t.source, t.table, t.table.rpartition(".")[2])}
        return [name for name in self._reload if name not in known]

    def _run_pipeline(self, pipeline: BundlePipeline) -> bool:
        header = pipeline.header
        tasks = {task.name: task for task in pipeline.tasks}
        upstream = {self._only_task: []} if self._only_task else pipeline.plan.upstream
        return _run_in_order(upstream, lambda name: self._run_task(pipeline, tasks[name]), f"{header.name}.")

    def _run_task(self, pipeline: BundlePipeline, task: Task) -> bool:
        started = time.monotonic()
        with self.context_of(pipeline, task) as context:
            result = run_task(task, context)
        self.results[title := f"{pipeline.header.name}.{task.name}"] = result
        print_task(title, result, time.monotonic() - started)
        return result.error is None

    @contextmanager
    def context_of(self, pipeline: BundlePipeline, task: Task) -> Iterator[TaskContext]:
        header = pipeline.header
        run = Run(
            id=f"local__{self._started.isoformat()}",
            due=due_on(self._day, header.schedule) if self._day else self._started,
            schedule=header.schedule,
            params={name: self._params.get(name, default) for name, default in header.params.items()},
            reload=self._reload,
        )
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

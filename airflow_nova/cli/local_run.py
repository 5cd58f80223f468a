"""Runs a bundle's tasks one after another, with no scheduler and no retries."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime

from airflow_nova.cli.local_tasks import LocalTasks
from airflow_nova.cli.output import print_task
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.order import OrderError, Upstream, in_order, infer_upstream
from airflow_nova.resources.results import TaskResult
from airflow_nova.resources.run import Run, due_on
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.tasks import run_task
from airflow_nova.settings import Settings


def _run_in_order(upstream: Upstream, run: Callable[[str], bool], prefix: str = "") -> bool:
    failed: set[str] = set()
    for name in in_order(upstream):
        if blocker := next((other for other in upstream[name] if other in failed), None):
            print(f"{prefix}{name}: skipped, as it needs {blocker}")
        if blocker or not run(name):
            failed.add(name)
    return not failed


class LocalRun(LocalTasks):
    def __init__(
        self,
        settings: Settings,
        day: date | None,
        params: Mapping[str, str],
        only_task: str | None,
        reload: Sequence[str] = (),
    ) -> None:
        super().__init__(settings)
        self._started = datetime.now(UTC)
        self._day = day
        self._params = params
        self._only_task = only_task
        self._reload = reload
        self.results: dict[str, TaskResult] = {}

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

    def context_of(self, pipeline: BundlePipeline, task: Task) -> AbstractContextManager[TaskContext]:
        header = pipeline.header
        run = Run(
            id=f"local__{self._started.isoformat()}",
            due=due_on(self._day, header.schedule) if self._day else self._started,
            schedule=header.schedule,
            params={name: self._params.get(name, default) for name, default in header.params.items()},
            reload=self._reload,
        )
        return self.context_in(run, pipeline, task)

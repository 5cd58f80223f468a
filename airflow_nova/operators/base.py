"""Hands a task from Airflow to the runtime."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, AirflowTaskTerminated

from airflow_nova.errors import TaskError
from airflow_nova.operators.assets import announce, is_echo, outlet_of, pipeline_asset, written_asset
from airflow_nova.operators.interruption import cancelling_on_stop
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.problems import validated
from airflow_nova.resources.run_request import RunScope
from airflow_nova.resources.task import Task

if TYPE_CHECKING:
    from airflow.sdk import Context


class NovaOperator(BaseOperator):
    manifest: Manifest | None = None
    """Set by the DAG factory. Without it the task is part of a hand-written DAG."""

    def __init__(self, *, work: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Airflow's task ids allow more than a bundle's names do.
        self.work = validated(Task, {"name": "task", **work}, self.task_id)
        self._outlet = outlet_of(self.dag_id)
        self.outlets = [*self.outlets, self._outlet]

    def execute(self, context: Context) -> dict[str, int] | None:
        """Returns the rows written to each table, if any."""
        if self.manifest and (reason := self._reason_to_skip(context)):
            self.log.info("Skipped: %s", reason)
            raise AirflowSkipException(reason)

        from airflow_nova.operators.server_port import ServerPort
        from airflow_nova.operators.task_context import deployed_context, hand_written_context
        from airflow_nova.runtime.tasks import run_task

        surroundings = (
            deployed_context(self.manifest, context)
            if self.manifest
            else hand_written_context(self.work, context)
        )
        port = surroundings.port
        steps = surroundings.recorder.steps
        reporting = (
            port.reporting(steps) if isinstance(port, ServerPort) and self.work.ingest else nullcontext()
        )
        with reporting, cancelling_on_stop(lambda: surroundings.engine.cancel()):
            result = run_task(self.work, surroundings)
        for line in result.summary():
            self.log.info("%s", line)
        if result.error is not None:
            raise (TaskError if result.retryable else AirflowFailException)(result.error)
        changed = [written_asset(table.table) for table in result.tables if not table.is_unchanged]
        if self.manifest and isinstance(port, ServerPort) and port.completed_run:
            changed.append(pipeline_asset(self.manifest.pipeline.name))
        announce(context, self._outlet, changed)
        return {table.table: table.rows for table in result.tables} or None

    def _reason_to_skip(self, context: Context) -> str | None:
        chosen = RunScope.of(context["dag_run"].conf).tasks
        if chosen is not None and self.task_id not in chosen:
            return "this run is for other tasks"
        if is_echo(context):
            return "the pipeline's own work started this run, which would never end"
        return None

    def on_kill(self) -> None:
        # Airflow calls this from its signal handler, so raising unwinds the query, load or kernel.
        raise AirflowTaskTerminated("the task was stopped")

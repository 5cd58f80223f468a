"""Builds what a task may use from Airflow's context."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import Connection as AirflowConnection
from airflow.sdk.exceptions import AirflowNotFoundException
from pydantic import ValidationError

from airflow_nova.errors import ConfigError
from airflow_nova.governance.access import MACHINE_OWNER, Identity
from airflow_nova.operators.server_port import ServerPort
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.providers.objects import open_local_records, open_objects
from airflow_nova.providers.objects.uploads import UploadedFiles
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.object_keys import run_key
from airflow_nova.resources.patterns import find_files
from airflow_nova.resources.run import Run
from airflow_nova.resources.run_request import RunScope, params_of
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.local_port import LocalPort

if TYPE_CHECKING:
    from airflow.sdk import Context

log = logging.getLogger("airflow.task")
_PROGRESS_SECONDS = 10
# No group can have this name.
_HAND_WRITTEN = "_airflow"


def deployed_context(manifest: Manifest, context: Context) -> TaskContext:
    settings, pipeline = airflow_settings(), manifest.pipeline
    run = _run(context, pipeline.schedule, pipeline.params)
    return TaskContext(
        settings=settings,
        run=run,
        port=ServerPort(pipeline.name, context, _ProgressLog()),
        files=UploadedFiles(open_objects(settings), pipeline.owner_group, pipeline.files),
        write_id=f"{manifest.pipeline_id}/{run.id}/{context['ti'].task_id}",
        identity=Identity.of_pipelines(pipeline.owner_group),
    )


def hand_written_context(task: Task, context: Context) -> TaskContext:
    """Airflow's connections instead of a group's, and files beside the DAG's own."""
    settings, instance = airflow_settings(), context["ti"]
    name = instance.task_id if (instance.map_index or 0) <= 0 else f"{instance.task_id}.{instance.map_index}"
    key = run_key(_HAND_WRITTEN, instance.dag_id, instance.run_id, name)
    folder = Path(context["dag"].folder)
    files = {task.notebook.file: folder / task.notebook.file} if task.notebook and task.notebook.file else {}
    if task.ingest and task.ingest.source.files and not task.ingest.source.connection:
        files = find_files(folder, task.ingest.source.files)
    recipe_files = task.recipe.file_patterns if task.recipe else []
    for pattern in filter(None, [task.source_code, *recipe_files]):
        files |= find_files(folder, pattern)
    return TaskContext(
        settings=settings,
        run=_run(context, _cron_schedule(context["dag"].timetable), context["params"]),
        port=LocalPort(
            open_local_records(settings),
            key,
            _airflow_connection,
            _no_published_notebook,
            _ProgressLog(),
        ),
        files=files,
        write_id=key,
        identity=MACHINE_OWNER,
    )


def _run(context: Context, schedule: Schedule | None, defaults: Mapping[str, object]) -> Run:
    dag_run = context["dag_run"]
    params = params_of(defaults, dag_run.conf)
    scope = RunScope.of(dag_run.conf)
    due = scope.due or dag_run.logical_date or dag_run.run_after
    return Run(dag_run.run_id, due, schedule, params, scope.reload or ())


def _cron_schedule(timetable: Any) -> Schedule | None:
    try:
        return Schedule(cron=timetable.expression, timezone=str(timetable.timezone))
    except (AttributeError, ValidationError):
        return None  # Not a cron that Nova can follow: dates are in UTC, and there is no `${run.start}`.


def _airflow_connection(name: str) -> Connection:
    try:
        found = AirflowConnection.get(name)
    except AirflowNotFoundException:
        raise ConfigError(f"Airflow has no connection {name}; add it under Admin, Connections") from None
    place = {"host": found.host, "port": found.port, "database": found.schema}
    extra = {key: value for key, value in found.extra_dejson.items() if isinstance(value, str | int)}
    return Connection.from_fields(
        name,
        found.conn_type or "generic",
        {**place, "user": found.login, "password": found.password, **extra},
    )


def _no_published_notebook(name: str, version: str) -> bytes:
    raise ConfigError(
        f"{name} belongs to a group, and a hand-written DAG has none; give the notebook as `file`"
    )


class _ProgressLog:
    def __init__(self) -> None:
        self._logged_at = time.monotonic()

    def __call__(self, table: str, rows: int, estimated_rows: int | None) -> None:
        if time.monotonic() - self._logged_at >= _PROGRESS_SECONDS:
            self._logged_at = time.monotonic()
            log.info(
                "%s: %s rows so far%s",
                table,
                f"{rows:,}",
                f" of about {estimated_rows:,}" if estimated_rows else "",
            )

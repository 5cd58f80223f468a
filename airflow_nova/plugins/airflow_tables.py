"""What Airflow's REST API lacks or is too slow for. Its tables are not stable, so no service reads them."""

from __future__ import annotations

import json
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.api.common.delete_dag import delete_dag
from airflow.configuration import conf
from airflow.exceptions import AirflowException, DagNotFound
from airflow.models.dag import DagModel
from airflow.models.dagbag import DagPriorityParsingRequest
from airflow.models.dagrun import DagRun, DagRunNote
from airflow.models.errors import ParseImportError
from airflow.models.task_state_store import TaskStateStoreModel
from airflow.models.taskinstance import TaskInstance
from airflow.utils.log.task_log_address import prepare_task_log_contexts, render_task_log_filename
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import aliased

from airflow_nova.control.scheduler import DagState, RunningTask
from airflow_nova.dag_factory.bundle import BUNDLE_NAME, dag_file
from airflow_nova.errors import ConflictError, NotFoundError
from airflow_nova.operators.server_port import TOKEN_STATE_KEY
from airflow_nova.plugins.airflow_fan_outs import IS_DECLARED, IS_SHOWN, is_named
from airflow_nova.plugins.airflow_session import airflow_session
from airflow_nova.resources.fan_out import Instance
from airflow_nova.resources.pipeline import dag_id, pipeline_name
from airflow_nova.resources.run_request import RunScope
from airflow_nova.resources.run_views import ListedRun, RunPage, RunView, TaskView

_CLEARING_UP = timedelta(minutes=1)


def run_view(run: Mapping[Any, Any]) -> RunView:
    """From a run under the names of Airflow's REST API."""
    start, end = (
        datetime.fromisoformat(at) if isinstance(at, str) else at
        for at in (run["start_date"], run["end_date"])
    )
    return RunView(
        run_id=run["dag_run_id"],
        state=run["state"] or "",
        type=run["run_type"],
        logical_date=run["logical_date"] or RunScope.lenient(run["conf"]).due,
        started_at=start,
        ended_at=end,
        duration_seconds=(end - start).total_seconds() if start and end else None,
        triggered_by=run["triggered_by"],
        note=run["note"],
    )


def _runs() -> Select[*tuple[Any, ...]]:
    return select(
        DagRun.id,
        DagRun.dag_id,
        DagRun.conf,
        DagRun.run_id.label("dag_run_id"),
        DagRun.state.label("state"),
        DagRun.run_type,
        DagRun.logical_date,
        DagRun.start_date,
        DagRun.end_date,
        DagRun.triggered_by,
        DagRunNote.content.label("note"),
    ).outerjoin(DagRunNote, DagRunNote.dag_run_id == DagRun.id)


def _tasks(pipeline: str, run_id: str, *conditions: ColumnElement[bool]) -> list[TaskView]:
    task = TaskInstance
    query = (
        select(
            task.task_id,
            task.map_index,
            func.coalesce(task.state, "").label("state"),
            task.try_number,
            task.start_date.label("started_at"),
            task.end_date.label("ended_at"),
            task.duration.label("duration_seconds"),
            task.operator,
        )
        .where(task.dag_id == dag_id(pipeline), task.run_id == run_id, *conditions)
        .order_by(task.start_date.is_(None), task.start_date, task.task_id, task.map_index)
    )
    with airflow_session() as session:
        found = [dict(row) for row in session.execute(query).mappings()]
    return [TaskView(task_id=str(Instance(row.pop("task_id"), row.pop("map_index"))), **row) for row in found]


def _can_be_stored(name: str) -> bool:
    """Postgres refuses even to look for a NUL, which an address can hold."""
    return "\0" not in name


def log_folder() -> Path:
    return Path(conf.get_mandatory_value("logging", "base_log_folder"))


class AirflowTables:
    def recent_runs(self, pipeline: str, most: int) -> list[RunView]:
        query = _runs().where(DagRun.dag_id == dag_id(pipeline)).order_by(DagRun.id.desc()).limit(most)
        with airflow_session() as session:
            return [run_view(run) for run in session.execute(query).mappings()]

    def runs_page(
        self, pipelines: Collection[str], state: str | None, most: int, cursor: str | None
    ) -> RunPage:
        ids = select(DagRun.id).where(DagRun.dag_id.in_([dag_id(name) for name in pipelines]))
        ids = ids.where(DagRun.state == state) if state else ids
        ids = ids.where(DagRun.id < int(cursor)) if cursor else ids
        with airflow_session() as session:
            # The ids alone are in an index, so only one page of rows is read.
            page = session.scalars(ids.order_by(DagRun.id.desc()).limit(most + 1)).all()
            found = session.execute(_runs().where(DagRun.id.in_(page[:most])).order_by(DagRun.id.desc()))
            runs = [
                ListedRun(pipeline=pipeline_name(run["dag_id"]), **dict(run_view(run)))
                for run in found.mappings()
            ]
        return RunPage(runs=runs, next_cursor=str(page[most - 1]) if len(page) > most else None)

    def run(self, pipeline: str, run_id: str) -> RunView:
        query = _runs().where(DagRun.dag_id == dag_id(pipeline), DagRun.run_id == run_id)
        with airflow_session() as session:
            if _can_be_stored(run_id) and (run := session.execute(query).mappings().first()):
                return run_view(run)
        raise NotFoundError("no such run")

    def tasks(self, pipeline: str, run_id: str) -> list[TaskView]:
        return _tasks(pipeline, run_id, IS_SHOWN)

    def unsuccessful_tasks(self, pipeline: str, run_id: str) -> list[TaskView]:
        is_unsuccessful = func.coalesce(TaskInstance.state, "").not_in(("success", "removed"))
        return _tasks(pipeline, run_id, IS_DECLARED, is_unsuccessful)

    def log_path(self, pipeline: str, run_id: str, task: str, attempt: int) -> Path:
        """Where the log is if the attempt ran on this machine."""
        query = select(TaskInstance).filter_by(dag_id=dag_id(pipeline), run_id=run_id, try_number=attempt)
        with airflow_session() as session:
            instance = session.scalar(
                query.where(is_named(task)).execution_options(include_all_attempts=True)
            )
            if instance is None:
                raise NotFoundError("no such attempt")
            context = prepare_task_log_contexts([instance], session=session)[instance.id]
            return log_folder() / render_task_log_filename(instance, attempt, context=context)

    def reload(self, pipelines: Collection[str]) -> None:
        for name in pipelines:
            # The same request may be waiting already.
            with suppress(IntegrityError), airflow_session() as session:
                session.add(DagPriorityParsingRequest(BUNDLE_NAME, dag_file(name)))

    def dags(self, pipelines: Collection[str]) -> dict[str, DagState]:
        names = {dag_file(name): name for name in pipelines}
        wanted = (
            DagModel.bundle_name == BUNDLE_NAME,
            DagModel.dag_id.in_([dag_id(name) for name in pipelines]),
        )
        # One step in an index for each pipeline, however many runs it has.
        history = aliased(DagRun)
        newest = select(func.max(history.id)).where(history.dag_id == DagModel.dag_id).scalar_subquery()
        last = _runs().where(DagRun.id.in_(select(newest).select_from(DagModel).where(*wanted)))
        with airflow_session() as session:
            last_runs = {run["dag_id"]: run_view(run) for run in session.execute(last).mappings()}
            models = session.execute(
                select(
                    DagModel.dag_id,
                    DagModel.is_stale,
                    DagModel.bundle_version,
                    DagModel.last_parsed_time,
                    DagModel.is_paused,
                    DagModel.next_dagrun_create_after,
                ).where(*wanted)
            )
            states = {
                pipeline_name(dag): DagState(
                    not stale, release, parsed_at, paused, None, due, last_runs.get(dag)
                )
                for dag, stale, release, parsed_at, paused, due in models
            }
            errors = select(ParseImportError).filter_by(bundle_name=BUNDLE_NAME)
            for error in session.scalars(errors):
                if name := names.get(error.filename or ""):
                    cause = (error.stacktrace or "").strip().rpartition("\n")[2]
                    last_run = last_runs.get(dag_id(name))
                    states[name] = DagState(False, None, error.timestamp, error=cause, last_run=last_run)
        return states

    def forget(self, pipeline: str) -> None:
        try:
            with suppress(DagNotFound), airflow_session() as session:
                delete_dag(dag_id(pipeline), session=session)
        except AirflowException as error:
            raise ConflictError(
                f"a deleted pipeline named {pipeline} is still running; wait for it"
            ) from error
        # A later run with the same id would continue the old run's log.
        shutil.rmtree(log_folder() / f"dag_id={dag_id(pipeline)}", ignore_errors=True)

    def running_task(self, pipeline: str, run_id: str, task: str) -> RunningTask | None:
        if not _can_be_stored(pipeline + run_id + task):
            return None
        state = TaskStateStoreModel
        just_failed = (TaskInstance.state == "failed") & (
            TaskInstance.end_date > datetime.now(UTC) - _CLEARING_UP
        )
        query = (
            select(state.value, DagRun.bundle_version, TaskInstance.try_number, TaskInstance.state)
            .select_from(TaskInstance)
            .where(TaskInstance.dag_id == dag_id(pipeline), TaskInstance.run_id == run_id)
            .where(is_named(task), (TaskInstance.state == "running") | just_failed)
            .join(TaskInstance.dag_run)
            .join(state, (state.dag_run_id == DagRun.id) & (state.key == TOKEN_STATE_KEY))
            .where(state.task_id == TaskInstance.task_id, state.region_id == TaskInstance.region_id)
            .where(state.region_index == TaskInstance.region_index)
            .join(DagModel, (DagModel.dag_id == DagRun.dag_id) & (DagModel.bundle_name == BUNDLE_NAME))
        )
        with airflow_session() as session:
            found = session.execute(query).first()
        return found and RunningTask(
            json.loads(found.value), found.bundle_version, found.try_number, found.state == "failed"
        )

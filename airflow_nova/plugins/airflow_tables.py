"""What Airflow's REST API lacks or is too slow for. Its tables are not stable, so only this reads them."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from airflow.api.common.delete_dag import delete_dag
from airflow.api_fastapi.app import get_auth_manager
from airflow.exceptions import AirflowException, DagNotFound
from airflow.models.dag import DagModel
from airflow.models.dagbag import DagPriorityParsingRequest
from airflow.models.dagrun import DagRun, DagRunNote
from airflow.models.errors import ParseImportError
from airflow.models.task_state_store import TaskStateStoreModel
from airflow.models.taskinstance import TaskInstance
from airflow.providers.fab.auth_manager.models import User
from airflow.utils.session import create_session
from sqlalchemy import Select, func, select
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.orm import Session, aliased

from airflow_nova.control.scheduler import DagState, RunningTask
from airflow_nova.dag_factory.bundle import BUNDLE_NAME, dag_file
from airflow_nova.errors import ConflictError, NotSignedInError, UnavailableError
from airflow_nova.operators.server_port import TOKEN_STATE_KEY
from airflow_nova.resources.pipeline import dag_id, pipeline_name
from airflow_nova.resources.run_views import RunView

_TOKEN_SECONDS = 120


@contextmanager
def _session() -> Iterator[Session]:
    try:
        with create_session(scoped=False) as session:
            yield session
    except OperationalError as error:
        raise UnavailableError("the scheduler's database did not answer") from error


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
        logical_date=run["logical_date"],
        started_at=start,
        ended_at=end,
        duration_seconds=(end - start).total_seconds() if start and end else None,
        triggered_by=run["triggered_by"],
        note=run["note"],
    )


def _runs() -> Select[Any]:
    return select(
        DagRun.dag_id,
        DagRun.run_id.label("dag_run_id"),
        DagRun.state.label("state"),
        DagRun.run_type,
        DagRun.logical_date,
        DagRun.start_date,
        DagRun.end_date,
        DagRun.triggered_by,
        DagRunNote.content.label("note"),
    ).outerjoin(DagRunNote, DagRunNote.dag_run_id == DagRun.id)


class AirflowTables:
    def token_for(self, username: str) -> str:
        with _session() as session:
            user = session.scalars(select(User).filter_by(username=username)).unique().one_or_none()
            if user is None:
                raise NotSignedInError("your account no longer exists")
            return get_auth_manager().generate_api_jwt(user, expiration_time_in_seconds=_TOKEN_SECONDS)

    def recent_runs(self, pipeline: str, most: int) -> list[RunView]:
        query = _runs().where(DagRun.dag_id == dag_id(pipeline)).order_by(DagRun.id.desc()).limit(most)
        with _session() as session:
            return [run_view(run) for run in session.execute(query).mappings()]

    def reload(self, pipelines: Collection[str]) -> None:
        for name in pipelines:
            # The same request may be waiting already.
            with suppress(IntegrityError), _session() as session:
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
        with _session() as session:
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
            with suppress(DagNotFound), _session() as session:
                delete_dag(dag_id(pipeline), session=session)
        except AirflowException as error:
            raise ConflictError(
                f"a deleted pipeline named {pipeline} is still running; wait for it"
            ) from error

    def running_task(self, pipeline: str, run_id: str, task: str) -> RunningTask | None:
        state = TaskStateStoreModel
        query = (
            select(state.value, DagRun.bundle_version, TaskInstance.try_number)
            .select_from(TaskInstance)
            .where(TaskInstance.dag_id == dag_id(pipeline), TaskInstance.run_id == run_id)
            .where(TaskInstance.task_id == task, TaskInstance.state == "running")
            .join(TaskInstance.dag_run)
            .join(
                state,
                (state.dag_run_id == DagRun.id) & (state.task_id == task) & (state.key == TOKEN_STATE_KEY),
            )
            .join(DagModel, (DagModel.dag_id == DagRun.dag_id) & (DagModel.bundle_name == BUNDLE_NAME))
        )
        with _session() as session:
            found = session.execute(query).first()
        return found and RunningTask(json.loads(found.value), found.bundle_version, found.try_number)

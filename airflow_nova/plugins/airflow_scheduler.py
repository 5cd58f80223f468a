"""The scheduler protocol on Airflow's tables. They are no stable interface, so only this reads them."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from airflow.api.common.delete_dag import delete_dag
from airflow.exceptions import AirflowException, DagNotFound
from airflow.models.dag import DagModel
from airflow.models.dagbag import DagPriorityParsingRequest
from airflow.models.dagrun import DagRun
from airflow.models.errors import ParseImportError
from airflow.models.task_state_store import TaskStateStoreModel
from airflow.models.taskinstance import TaskInstance
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.orm import Session
from starlette.types import Scope

from airflow_nova.control.scheduler import DagState, RunningTask
from airflow_nova.dag_factory.bundle import BUNDLE_NAME, dag_file
from airflow_nova.errors import ConflictError, UnavailableError
from airflow_nova.operators.server_port import TOKEN_STATE_KEY
from airflow_nova.resources.pipeline import dag_id


@contextmanager
def _session() -> Iterator[Session]:
    try:
        with create_session(scoped=False) as session:
            yield session
    except OperationalError as error:
        raise UnavailableError("the scheduler's database did not answer") from error


class AirflowScheduler:
    def attach(self, lifespan: Scope) -> None:
        """Called on the API server's event loop, once Airflow's app has started."""

    def reload(self, pipelines: Collection[str]) -> None:
        for name in pipelines:
            # The same request may be waiting already.
            with suppress(IntegrityError), _session() as session:
                session.add(DagPriorityParsingRequest(BUNDLE_NAME, dag_file(name)))

    def dags(self, pipelines: Collection[str]) -> dict[str, DagState]:
        names = {dag_file(name): name for name in pipelines}
        with _session() as session:
            models = session.execute(
                select(
                    DagModel.relative_fileloc,
                    DagModel.is_stale,
                    DagModel.bundle_version,
                    DagModel.last_parsed_time,
                    DagModel.is_paused,
                ).where(DagModel.bundle_name == BUNDLE_NAME, DagModel.relative_fileloc.in_(names))
            )
            states = {
                names[file]: DagState(not stale, release, parsed_at, paused)
                for file, stale, release, parsed_at, paused in models
            }
            errors = select(ParseImportError).filter_by(bundle_name=BUNDLE_NAME)
            for error in session.scalars(errors.where(ParseImportError.filename.in_(names))):
                cause = (error.stacktrace or "").strip().rpartition("\n")[2]
                states[names[error.filename]] = DagState(False, None, error.timestamp, error=cause)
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

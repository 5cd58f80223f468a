"""Runs as Airflow's tables hold them, for the store to follow."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime
from urllib.parse import quote
from uuid import UUID

from airflow.configuration import conf
from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.models.taskinstance import TaskInstance
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import aliased

from airflow_nova.control.scheduler import ENDED_TASK_STATES, RunFacts, RunMark, TaskFacts
from airflow_nova.operators import IngestOperator
from airflow_nova.operators.settings import server_url
from airflow_nova.plugins.airflow_fan_outs import IS_DECLARED
from airflow_nova.plugins.airflow_session import airflow_session
from airflow_nova.resources.pipeline import dag_id, pipeline_name
from airflow_nova.resources.run_request import RunScope
from airflow_nova.resources.run_views import ACTIVE_STATES, RunOutcome

_IN_RUN = (TaskInstance.dag_id == DagRun.dag_id) & (TaskInstance.run_id == DagRun.run_id)
_IS_LOAD = TaskInstance.operator == IngestOperator.__name__
_IS_NOVA = DagRun.dag_id.startswith(dag_id(""), autoescape=True)
_HAS_ENDED = DagRun.state.not_in(ACTIVE_STATES)


def _stamp(state: str, ended_at: datetime | None, loads_changed_at: datetime | None) -> str:
    return f"{state} {ended_at} {loads_changed_at}"


def _is(pipeline: str, run_id: str) -> ColumnElement[bool]:
    return (DagRun.dag_id == dag_id(pipeline)) & (DagRun.run_id == run_id)


def _marks(*conditions: ColumnElement[bool]) -> list[RunMark]:
    loads_changed_at = select(func.max(TaskInstance.updated_at)).where(_IN_RUN, _IS_LOAD).scalar_subquery()
    query = select(
        DagRun.dag_id,
        DagRun.run_id,
        func.coalesce(DagRun.updated_at, DagRun.run_after),
        DagRun.state,
        DagRun.end_date,
        loads_changed_at,
    ).where(_IS_NOVA, *conditions)
    with airflow_session() as session:
        marks = [
            RunMark(pipeline_name(dag), run_id, _stamp(state, ended_at, loads), changed_at)
            for dag, run_id, changed_at, state, ended_at, loads in session.execute(query)
        ]
    return sorted(marks, key=lambda mark: mark.changed_at)


def _end_tasks(state: str, *conditions: ColumnElement[bool]) -> None:
    # Airflow's API knows only the tasks of a DAG's latest version, and would overwrite a success.
    is_unfinished = func.coalesce(TaskInstance.state, "").not_in(ENDED_TASK_STATES)
    tasks = update(TaskInstance).where(is_unfinished, *conditions)
    with airflow_session() as session:
        session.execute(tasks.values(state=state, end_date=datetime.now(UTC)))


class AirflowRuns:
    def active_runs(self, pipeline: str | None) -> list[RunMark]:
        # The runs of a deleted DAG stay active for good.
        is_loaded = (
            select(DagModel.dag_id).where(DagModel.dag_id == DagRun.dag_id, ~DagModel.is_stale).exists()
        )
        wanted = [is_loaded] if pipeline is None else [is_loaded, DagRun.dag_id == dag_id(pipeline)]
        # Airflow has a small index for each of the states.
        return [mark for state in ACTIVE_STATES[::-1] for mark in _marks(DagRun.state == state, *wanted)]

    def run_states(self, pipelines: Collection[str], most: int) -> dict[str, list[RunOutcome]]:
        # A few steps in an index for each pipeline, however many runs it has.
        history = aliased(DagRun)
        latest = select(history.id).where(history.dag_id == DagModel.dag_id).order_by(history.id.desc())
        query = (
            select(DagModel.dag_id, DagRun.run_id, DagRun.state.label("state"))
            .join_from(DagModel, DagRun, DagRun.id.in_(latest.limit(most).correlate(DagModel)))
            .where(DagModel.dag_id.in_([dag_id(name) for name in pipelines]))
        )
        found: dict[str, list[RunOutcome]] = {}
        with airflow_session() as session:
            for dag, run_id, state in session.execute(query.order_by(DagRun.id.desc())):
                found.setdefault(pipeline_name(dag), []).append(RunOutcome(run_id=run_id, state=state or ""))
        return found

    def runs_changed(self, since: datetime) -> list[RunMark]:
        return _marks(DagRun.updated_at >= since)

    def run_facts(self, pipeline: str, run_id: str) -> RunFacts | None:
        # One statement, so that the run and its tasks are of the same moment.
        query = (
            select(
                DagRun.state.label("state"),
                DagRun.bundle_version,
                DagRun.run_type,
                DagRun.run_after,
                DagRun.queued_at,
                DagRun.start_date,
                DagRun.end_date,
                _IS_LOAD.label("is_load"),
                TaskInstance.updated_at,
                TaskInstance.id,
                TaskInstance.task_id,
                TaskInstance.state.label("task_state"),
                TaskInstance.try_number,
                TaskInstance.start_date.label("task_start"),
                TaskInstance.end_date.label("task_end"),
            )
            .select_from(DagRun)
            .outerjoin(TaskInstance, _IN_RUN & IS_DECLARED & (_IS_LOAD | _HAS_ENDED))
            .where(_is(pipeline, run_id))
        )
        with airflow_session() as session:
            rows = session.execute(query).all()
            given = session.scalar(select(DagRun.conf).where(_is(pipeline, run_id)))
        if not rows:
            return None
        run = rows[0]
        loads_changed_at = max((row.updated_at for row in rows if row.is_load), default=None)
        return RunFacts(
            stamp=_stamp(run.state, run.end_date, loads_changed_at),
            state=run.state,
            release=run.bundle_version,
            scope=RunScope.lenient(given),
            conf=given,
            fire=run.run_after if run.run_type == "scheduled" else None,
            requested_at=run.queued_at or run.run_after,
            started_at=run.start_date,
            ended_at=run.end_date,
            tasks={
                row.task_id: TaskFacts(
                    str(row.id), row.task_state, row.try_number, row.task_start, row.task_end
                )
                for row in rows
                if row.id
            },
        )

    def end_attempt(self, attempt_id: str) -> None:
        _end_tasks("failed", TaskInstance.id == UUID(attempt_id))

    def skip_tasks(self, pipeline: str, run_id: str) -> None:
        _end_tasks("skipped", TaskInstance.dag_id == dag_id(pipeline), TaskInstance.run_id == run_id)

    def requeue(self, pipeline: str, run_id: str) -> None:
        with airflow_session() as session:
            if run := session.scalar(select(DagRun).where(_is(pipeline, run_id), _HAS_ENDED)):
                run.state = "queued"

    def discard(self, pipeline: str, run_id: str) -> None:
        with airflow_session() as session:
            if run := session.scalar(select(DagRun).where(_is(pipeline, run_id), _HAS_ENDED)):
                session.delete(run)

    def page_url(self, pipeline: str, run_id: str | None = None, task: str | None = None) -> str:
        base_url = conf.get("api", "base_url", fallback=None) or "/"
        steps = [
            "dags",
            dag_id(pipeline),
            *(["runs", run_id] if run_id else []),
            *(["tasks", task] if task else []),
        ]
        site = server_url() if base_url.startswith("/") else base_url
        return "/".join([site.rstrip("/"), *(quote(step, safe="") for step in steps)])

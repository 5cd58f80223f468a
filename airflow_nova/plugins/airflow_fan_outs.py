"""The helpers of loads that fan out, as Airflow's tables hold them."""

from __future__ import annotations

import hmac
from collections.abc import Sequence

from airflow.configuration import conf
from airflow.models.taskinstance import TaskInstance
from sqlalchemy import ColumnElement, select

from airflow_nova.control.scheduler import ENDED_TASK_STATES
from airflow_nova.plugins.airflow_session import airflow_session
from airflow_nova.resources.fan_out import MARK, Instance, helpers_of
from airflow_nova.resources.pipeline import dag_id

IS_DECLARED = ~TaskInstance.task_id.contains(MARK)
"""A task of the pipeline itself. Only these decide how a run ends."""
IS_SHOWN = IS_DECLARED | (TaskInstance.map_index >= 0)


def is_named(task: str) -> ColumnElement[bool]:
    task_id, map_index = Instance.parse(task)
    return (TaskInstance.task_id == task_id) & (TaskInstance.map_index == map_index)


def with_helpers(pipeline: str, run_id: str, tasks: Sequence[str]) -> list[str | Instance]:
    """What to clear for these to run again. A helper that has not ended goes on with the next attempt."""
    query = select(TaskInstance.task_id, TaskInstance.map_index).where(
        TaskInstance.dag_id == dag_id(pipeline),
        TaskInstance.run_id == run_id,
        TaskInstance.task_id.in_([helpers_of(task) for task in tasks]),
        TaskInstance.state.in_(ENDED_TASK_STATES),
    )
    with airflow_session() as session:
        ended = session.execute(query).all()
    return [*tasks, *(task if index < 0 else Instance(task, index) for task, index in ended)]


class AirflowFanOuts:
    def attempt_of(self, pipeline: str, run_id: str, task: str) -> tuple[str, str | None] | None:
        query = select(TaskInstance.id, TaskInstance.state).filter_by(dag_id=dag_id(pipeline), run_id=run_id)
        with airflow_session() as session:
            found = session.execute(query.where(is_named(task))).first()
        return (str(found.id), found.state) if found else None

    def running_attempts(self, pipeline: str, load: str) -> list[str]:
        query = select(TaskInstance.id).filter_by(dag_id=dag_id(pipeline), state="running")
        with airflow_session() as session:
            return [
                *map(str, session.scalars(query.where(TaskInstance.task_id.in_([load, helpers_of(load)]))))
            ]

    def derived_key(self, purpose: str) -> bytes:
        secret = conf.get_mandatory_value("api", "secret_key")
        return hmac.digest(secret.encode(), f"nova {purpose}".encode(), "sha256")

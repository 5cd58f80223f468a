"""Removes an old run of a pipeline from Airflow, with its task logs."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.models.taskinstance import TaskInstance
from airflow.utils.log.task_log_address import prepare_task_log_contexts, render_task_log_filename
from sqlalchemy import select

from airflow_nova.dag_factory.bundle import BUNDLE_NAME
from airflow_nova.plugins.airflow_session import airflow_session
from airflow_nova.plugins.airflow_tables import log_folder
from airflow_nova.resources.pipeline import dag_id
from airflow_nova.resources.run_views import ACTIVE_STATES


class AirflowRetention:
    def expire(self, pipeline: str, run_id: str, ended_before: datetime) -> bool:
        identity = {"dag_id": dag_id(pipeline), "run_id": run_id}
        # Someone's own DAG may have taken the id of a deleted pipeline.
        is_nova = DagRun.dag_id.in_(select(DagModel.dag_id).filter_by(bundle_name=BUNDLE_NAME))
        attempts = select(TaskInstance).filter_by(**identity).execution_options(include_all_attempts=True)
        with airflow_session() as session:
            run = session.scalar(
                select(DagRun).filter_by(**identity).where(is_nova).with_for_update(of=DagRun)
            )
            if run is None:
                return True
            if run.state in ACTIVE_STATES or (run.end_date or run.run_after) >= ended_before:
                return False
            instances = session.scalars(attempts).all()
            contexts = prepare_task_log_contexts(instances, session=session)
            logs = [
                render_task_log_filename(each, each.try_number, context=contexts[each.id])
                for each in instances
            ]
            session.delete(run)
            session.flush()
            # Before the commit, as nothing would name the files after it.
            for log in logs:
                _remove_log(Path(log))
        return True


def _remove_log(log: Path) -> None:
    root = log_folder()
    (root / log).unlink(missing_ok=True)
    # Up to the first folder that holds something else.
    with suppress(OSError):
        for folder in log.parents[:-1]:
            (root / folder).rmdir()

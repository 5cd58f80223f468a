"""Airflow's cluster policy hooks. Every Airflow process loads this as it starts, so it imports little."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow.policies import hookimpl

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance


@hookimpl
def task_instance_mutation_hook(task_instance: TaskInstance, dag_run: DagRun | None) -> None:
    """A DAG's own worker settings are fixed when it is parsed, so a run's are put in here."""
    if dag_run is None or not dag_run.conf:
        return
    from airflow_nova.dag_factory.pods import executor_config
    from airflow_nova.resources.pipeline import dag_id
    from airflow_nova.resources.run_request import RunScope

    if dag_run.dag_id.startswith(dag_id("")) and (workers := RunScope.lenient(dag_run.conf).workers):
        task_instance.executor_config = executor_config(workers)

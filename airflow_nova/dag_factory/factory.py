"""A manifest becomes a DAG. The same manifest always gives the same DAG."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, AssetAny, AssetOrTimeSchedule, AssetTriggeredTimetable, Param
from airflow.sdk.configuration import conf
from pydantic import ValidationError

from airflow_nova.dag_factory.pods import executor_config
from airflow_nova.dag_factory.timetable import NovaTimetable
from airflow_nova.errors import ConfigError
from airflow_nova.operators import (
    IngestOperator,
    NotebookOperator,
    OptimizeOperator,
    QualityOperator,
    RecipeOperator,
    SqlOperator,
    pipeline_asset,
    table_asset,
)
from airflow_nova.operators.base import NovaOperator
from airflow_nova.operators.fan_out import HelperOperator
from airflow_nova.resources.fan_out import helpers_of
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.pipeline import dag_id
from airflow_nova.resources.problems import problems_of
from airflow_nova.resources.task import Task

_OVERLAPPING_RUNS = 16
_HELPER_RETRIES = 2
_HELPER_BACKOFF = timedelta(seconds=5)


def build_dag(published: Any) -> DAG:
    try:
        manifest = Manifest.model_validate(published)
    except ValidationError as error:
        causes = (
            published if isinstance(published, str) else "; ".join(map(str, problems_of(error, Manifest)))
        )
        raise ConfigError(f"this pipeline does not compile: {causes}") from None
    pipeline, options = manifest.pipeline, manifest.pipeline.options
    timeout = pipeline.timeout_minutes
    with DAG(
        dag_id(pipeline.name),
        dag_display_name=pipeline.name,
        description=pipeline.description or None,
        # Airflow starts a new DAG version only when it sees a difference, and it does not see statements.
        doc_md=f"Version {manifest.version} of the Nova pipeline `{pipeline.name}`.",
        schedule=_timetable(manifest),
        catchup=False,
        is_paused_upon_creation=False,
        disable_bundle_versioning=False,
        max_active_tasks=_most_tasks(manifest),
        max_active_runs=_OVERLAPPING_RUNS if options.concurrency == "Allow" else 1,
        dagrun_timeout=timedelta(minutes=timeout) if timeout else None,
        params={name: Param(value, type=["string", "null"]) for name, value in pipeline.params.items()},
        tags=["stardelt", "pipeline"],
        default_args={
            "owner": pipeline.owner_group,
            # A backfill of chosen tasks skips the others, which still keep the chosen ones in order.
            "trigger_rule": "none_failed",
            "retries": options.retries,
            "retry_delay": timedelta(minutes=options.backoff_minutes),
            "executor_config": executor_config(pipeline.workers),
        },
    ) as dag:
        operators = {task.name: _operator(task, manifest) for task in pipeline.tasks}
        for task in pipeline.tasks:
            upstream = [operators[other] for other in manifest.upstream.get(task.name, ())]
            operators[task.name].set_upstream(upstream)
            if task.ingest and task.ingest.fan_out > 1:
                _helpers(task.name, task.ingest.fan_out - 1).set_upstream(upstream)
    return dag


def _most_tasks(manifest: Manifest) -> int:
    """Helpers come on top of the installation's limit for one run."""
    helpers = sum(task.ingest.fan_out - 1 for task in manifest.pipeline.tasks if task.ingest)
    return conf.getint("core", "max_active_tasks_per_dag") + helpers


def _helpers(load: str, count: int) -> Any:
    """They run beside the load, and nothing waits for them."""
    from airflow.providers.standard.operators.empty import EmptyOperator

    helpers = HelperOperator.partial(
        task_id=helpers_of(load),
        # The run cannot end while one waits for its retry.
        retries=_HELPER_RETRIES,
        retry_delay=_HELPER_BACKOFF,
        # Where slots are short, the load gets one first.
        priority_weight=0,
        weight_rule="absolute",
    ).expand(number=list(range(count)))
    # A run fails if a task without a later one does, and a load does without a helper that has failed.
    helpers.set_downstream(EmptyOperator(task_id=f"{helpers_of(load)}s_done", trigger_rule="all_done"))
    return helpers


def _timetable(manifest: Manifest) -> Any:
    schedule, trigger = manifest.pipeline.schedule, manifest.pipeline.trigger
    clock: Any = NovaTimetable(schedule, manifest.schedule_since) if schedule and schedule.enabled else None
    if not (trigger and trigger.enabled):
        return clock
    assets = AssetAny(
        *map(table_asset, sorted(set(trigger.tables))), *map(pipeline_asset, sorted(set(trigger.pipelines)))
    )
    # Batched, a load of ten tables starts one run and not ten.
    if clock is None:
        return AssetTriggeredTimetable(assets, batch_asset_events=True)
    return AssetOrTimeSchedule(assets=assets, timetable=clock, batch_asset_events=True)


def _operator(task: Task, manifest: Manifest) -> NovaOperator:
    operator: NovaOperator
    if task.ingest:
        # A log of changes has one reader at a time, also where runs may overlap.
        at_once = 1 if task.ingest.is_cdc else None
        operator = IngestOperator(task_id=task.name, ingest=task.ingest, max_active_tis_per_dag=at_once)
    elif task.quality:
        operator = QualityOperator(task_id=task.name, checks=task.quality)
    elif task.recipe:
        operator = RecipeOperator(task_id=task.name, recipe=task.recipe)
    elif task.optimize:
        operator = OptimizeOperator(task_id=task.name, tables=task.optimize)
    elif task.notebook:
        operator = NotebookOperator(task_id=task.name, notebook=task.notebook)
    else:
        assert task.sql is not None
        operator = SqlOperator(task_id=task.name, sql=task.sql, into=task.into)
    operator.manifest = manifest
    return operator

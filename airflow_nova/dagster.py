"""A bundle as Dagster's jobs and schedules. Its tasks run as they do under `nova run`."""

from __future__ import annotations

from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from airflow_nova.cli.local_tasks import LocalTasks
from airflow_nova.cli.options import local_user
from airflow_nova.errors import ConfigError, NotConfiguredError
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.pipeline import Pipeline, PipelineHeader, dag_id
from airflow_nova.resources.run import Run, due_on
from airflow_nova.resources.schedule import Schedule, parse_cron
from airflow_nova.resources.task import Task
from airflow_nova.runtime.tasks import run_task
from airflow_nova.settings import Settings

try:
    import dagster as dg
except ImportError:
    raise NotConfiguredError('Dagster is not installed; run `pip install "airflow-nova[dagster]"`') from None

_DUE_TAG = "nova/due"
_RESOURCE = "nova"
_EVERY_VALUE = parse_cron("* * * * *")
_UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def nova_definitions(bundle: str | Path, target: str | None = None) -> dg.Definitions:
    """A job for each pipeline, with an op for each task. `target` defaults to the first development one."""
    loaded = Bundle(Path(bundle).resolve())
    [resolved] = loaded.resolve([loaded.target_name(target)], local_user())
    _require_distinct_names(resolved.pipelines)
    in_development = loaded.spec.bundle.name if resolved.target.mode == "development" else None
    jobs, schedules = [], []
    for pipeline in resolved.pipelines:
        jobs.append(job := _job(pipeline, in_development))
        if schedule := resolved.as_deployed(pipeline).header.schedule:
            schedules.append(_schedule(job, schedule))
    return dg.Definitions(jobs=jobs, schedules=schedules)


def _op_name(pipeline: BundlePipeline, task: str) -> str:
    """Dagster takes no dashes, and wants each op's name to be the only one among all jobs."""
    return f"{pipeline.header.name}__{task}".replace("-", "_")


def _require_distinct_names(pipelines: list[BundlePipeline]) -> None:
    names = Counter(_op_name(pipeline, task.name) for pipeline in pipelines for task in pipeline.tasks)
    for name, count in names.items():
        if count > 1:
            raise ConfigError(f"{count} tasks would be Dagster's op {name}; rename one")


def _job(pipeline: BundlePipeline, in_development: str | None) -> dg.JobDefinition:
    header = pipeline.header
    needs = {
        _op_name(pipeline, name): {
            "after": dg.MultiDependencyDefinition(
                [dg.DependencyDefinition(_op_name(pipeline, other)) for other in upstream]
            )
        }
        for name, upstream in pipeline.plan.upstream.items()
        if upstream
    }
    graph = dg.GraphDefinition(
        name=dag_id(header.name).replace("-", "_"),
        node_defs=[_op(pipeline, task, in_development) for task in pipeline.tasks],
        dependencies=needs,
    )
    choices = {
        "date": dg.Field(str, is_required=False, description="The run's date, as YYYY-MM-DD."),
        "params": {name: dg.Field(str, default_value=value) for name, value in header.params.items()},
    }
    minutes = Pipeline.model_construct(**dict(header), tasks=pipeline.tasks).timeout_minutes
    return graph.to_job(
        description=header.description or None,
        resource_defs={_RESOURCE: dg.make_values_resource(**choices)},
        op_retry_policy=dg.RetryPolicy(header.options.retries, delay=60 * header.options.backoff_minutes),
        tags={"dagster/max_runtime": 60 * minutes} if minutes else None,
    )


def _op(pipeline: BundlePipeline, task: Task, in_development: str | None) -> dg.OpDefinition:
    """`in_development` is the bundle's name, if its target is a development one."""

    @dg.op(
        name=_op_name(pipeline, task.name),
        ins={"after": dg.In(dg.Nothing)} if pipeline.plan.upstream[task.name] else None,
        out=dg.Out(dg.Nothing),
        required_resource_keys={_RESOURCE},
        tags={"kind": task.kind},
    )
    def execute(context) -> None:  # type: ignore[no-untyped-def]  # Dagster refuses a postponed annotation.
        local = LocalTasks(Settings.load())
        if in_development:
            local.refuse_production_tables(in_development, [pipeline])
        with local.context_in(_run_of(context, pipeline.header), pipeline, task) as surroundings:
            result = run_task(task, surroundings)
        for line in result.summary():
            context.log.info("%s", line)
        if result.error is not None:
            raise dg.Failure(result.error, allow_retries=result.retryable)
        context.add_output_metadata({table.table: table.rows for table in result.tables})

    return execute


def _run_of(context: dg.OpExecutionContext, header: PipelineHeader) -> Run:
    """A re-execution is the run that it repeats, so it has the same date and appends nothing twice."""
    choices: dict[str, Any] = getattr(context.resources, _RESOURCE)
    first = context.run.root_run_id or context.run.run_id
    if fire := context.run.tags.get(_DUE_TAG):
        run_id, due = f"dagster__{fire}", datetime.fromisoformat(fire)
    else:
        record = context.instance.get_run_record_by_id(first)
        if record is None:
            raise dg.Failure(
                f"the run {first} that this repeats was deleted; launch a new one", allow_retries=False
            )
        run_id, due = f"dagster__{first}", record.create_timestamp.replace(tzinfo=UTC)
    if "date" in choices:
        try:
            due = due_on(date.fromisoformat(choices["date"]), header.schedule)
        except ValueError:
            message = f"date: found {choices['date'][:80]!r}; use YYYY-MM-DD"
            raise dg.Failure(message, allow_retries=False) from None
        run_id = f"dagster__{first}"
    return Run(id=run_id, due=due, schedule=header.schedule, params=choices["params"])


def _schedule(job: dg.JobDefinition, schedule: Schedule) -> dg.ScheduleDefinition:
    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # Where clocks change, Dagster ticks by another rule. A tick counts as the fire of its wall time.
        tick = context.scheduled_execution_time.astimezone(schedule.zone)
        fires = {fire.astimezone(schedule.zone).time(): fire for fire in schedule.fires_on(tick.date())}
        if (fire := fires.get(tick.time())) is None:
            return dg.SkipReason("The clocks skipped the time of this run.")
        runs = dg.RunsFilter(job_name=job.name, tags={_DUE_TAG: fire.isoformat()})
        if context.instance.get_runs_count(runs):
            return dg.SkipReason("The clocks repeat the time of a run that has started.")
        runs = dg.RunsFilter(job_name=job.name, statuses=_UNFINISHED)
        if schedule.overlap == "skip" and context.instance.get_runs_count(runs):
            return dg.SkipReason("The run before is still going.")
        return dg.RunRequest(tags={_DUE_TAG: fire.isoformat()})

    # Written out, as the two read steps, names and Sundays differently.
    fields = zip(parse_cron(schedule.cron), _EVERY_VALUE, strict=True)
    return dg.ScheduleDefinition(
        job=job,
        cron_schedule=" ".join(
            "*" if values == every else ",".join(map(str, values)) for values, every in fields
        ),
        execution_timezone=schedule.timezone,
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus["RUNNING" if schedule.enabled else "STOPPED"],
    )

"""Runs one attempt of one task, the same way under Airflow and under `nova run`."""

from airflow_nova.errors import CommitUnknownError, NovaError
from airflow_nova.providers.storage_faults import reporting_storage_faults
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.into import Into
from airflow_nova.resources.results import TableResult, TaskResult
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext


def run_task(task: Task, context: TaskContext) -> TaskResult:
    """A failure that Nova can explain is in the result. Anything else is raised."""
    landed = context.port.begin()
    try:
        with reporting_storage_faults():
            result = _run(task, context, landed)
    except NovaError as error:
        result = TaskResult(
            error=str(error), retryable=not isinstance(error, CommitUnknownError), tables=landed
        )
    result = result.model_copy(update={"lineage": context.recorder.take()})
    context.port.finish(result)
    return result


def _run(task: Task, context: TaskContext, landed: list[TableResult]) -> TaskResult:
    # Each kind imports its own heavy libraries, and only those.
    if task.ingest:
        return _ingest(task.ingest, context, landed)
    if task.notebook:
        from airflow_nova.runtime.notebook import run_notebook

        return run_notebook(task.notebook, context)
    if task.quality:
        from airflow_nova.runtime.quality import run_checks

        return run_checks(task.quality, context)
    if task.recipe:
        from airflow_nova.runtime.recipe import run_recipe

        return run_recipe(task.recipe, context)
    if task.optimize:
        from airflow_nova.runtime.upkeep import run_upkeep

        return run_upkeep(
            [context.text(pattern) for pattern in task.optimize], context.settings, context.identity
        )
    assert task.sql is not None
    return _sql(context.sql(task.sql), task.into, context)


def _sql(sql: str, into: Into | None, context: TaskContext) -> TaskResult:
    if into is None:
        with context.engine.execute(sql, write_id=context.write_id) as answer:
            written = answer.written
            for _ in answer.batches:
                pass  # A query can fail on its last row.
    else:
        filled = {"table": str(context.table(into.table)), "where": into.where and context.sql(into.where)}
        written = context.engine.write_into(sql, into.model_copy(update=filled), write_id=context.write_id)
    return TaskResult(tables=[TableResult(table=str(written.table), rows=written.rows)] if written else [])


def _ingest(ingest: Ingest, context: TaskContext, landed: list[TableResult]) -> TaskResult:
    from airflow_nova.runtime.ingest.load import run_ingest

    earlier = {table.table: table for table in landed}
    loaded = {
        table.table: table.after(earlier.get(table.table)) for table in run_ingest(ingest, context, earlier)
    }
    return TaskResult.of_tables([*(earlier | loaded).values()])

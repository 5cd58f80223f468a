"""All that is known of one run, for a page that follows it."""

from airflow_nova.resources.base import Model
from airflow_nova.resources.progress import RunStatus
from airflow_nova.resources.results import TaskResult
from airflow_nova.resources.run_views import RunView, TaskView


class TableProgress(Model):
    name: str
    """In the source."""
    status: RunStatus
    rows: int
    """Read so far while it runs, and landed afterwards."""
    bytes: int
    error: str | None


class LoadReport(Model):
    id: str
    """The route run, which the ingestion API pauses, resumes and cancels."""
    status: RunStatus
    tables: list[TableProgress]


class TaskReport(TaskView):
    kind: str | None
    """None for the helper of a load, whose failure does not fail the run."""
    upstream: list[str]
    attempts: int
    """How many have started."""
    result: TaskResult | None
    """Of its last attempt, if that has ended by itself."""
    load: LoadReport | None


class RunReport(Model):
    run: RunView
    version: int | None
    """The one that it runs."""
    latest_version: int
    params: dict[str, str]
    """The pipeline's parameters, with the values that they have in this run."""
    tasks: list[TaskReport]

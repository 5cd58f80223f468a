"""The port of a deployed task: HTTP to the Nova server, under a token that lasts as long as the attempt."""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.sdk.log import mask_secret
from tenacity import retry, retry_if_exception, stop_after_delay, wait_exponential

from airflow_nova.client import ApiError, Client
from airflow_nova.errors import UnavailableError
from airflow_nova.operators.progress_reports import ProgressReports
from airflow_nova.operators.settings import server_url
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.fan_out import Instance, Roster
from airflow_nova.resources.lineage import Step
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.progress import Progress
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TableResult, TaskResult

if TYPE_CHECKING:
    from airflow.sdk import Context

TOKEN_STATE_KEY = "nova_token_digest"
# Long enough for the API server to restart: a task's work should not be redone for want of a report.
_PATIENCE_SECONDS = 120
_REPORT_SECONDS = 5


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, UnavailableError) or (isinstance(error, ApiError) and error.status >= 502)


patiently = retry(
    retry=retry_if_exception(_is_outage),
    wait=wait_exponential(max=10),
    stop=stop_after_delay(_PATIENCE_SECONDS),
    reraise=True,
)


class ServerPort:
    def __init__(
        self, pipeline: str, context: Context, show_progress: Callable[[str, int, int | None], None]
    ) -> None:
        token = secrets.token_urlsafe(32)
        context["task_state_store"].set(TOKEN_STATE_KEY, digest_of(token.encode()))
        self._client = Client(server_url(), token)
        instance = context["ti"]
        self.attempt_id = str(instance.id)
        task = Instance(instance.task_id, -1 if instance.map_index is None else instance.map_index)
        self._path = f"/api/tasks/{pipeline}/{quote(context['run_id'], safe='')}/{task}"
        self._show_progress = show_progress
        self._reports: ProgressReports | None = None
        self.completed_run = False

    @contextmanager
    def reporting(self, steps: Sequence[Step]) -> Iterator[None]:
        """Inside this the server hears of each table as it goes, and at its end that the work has stopped."""
        self._reports = ProgressReports(self._report, steps)
        with closing(self._reports):
            yield

    def begin(self) -> list[TableResult]:
        return [TableResult.model_validate(table) for table in self._send("POST", "begin")]

    def connection(self, name: str) -> Connection:
        connection = Connection.model_validate(self._send("GET", "connection", params={"name": name}))
        for value in connection.secret.values():
            mask_secret(value)
        return connection

    def roster(self) -> Roster:
        return Roster.model_validate(self._send("GET", "roster"))

    def progress(self, table: str, rows: int, estimated_rows: int | None) -> None:
        self._show_progress(table, rows, estimated_rows)
        if self._reports:
            self._reports.reading(table, rows)

    def table_done(self, result: TableResult) -> None:
        if self._reports:
            self._reports.done(result)

    def published_notebook(self, name: str, version: str) -> bytes:
        # The server knows which one the task is pinned to.
        return json.dumps(self._send("GET", "notebook")).encode()

    def pinned_recipe(self, pin: str) -> RecipeTask:
        return RecipeTask.model_validate(self._send("POST", "recipe", params={"pin": pin}))

    def keep_notebook(self, content: bytes) -> str:
        return str(self._send("PUT", "notebook", content=content))

    def finish(self, result: TaskResult) -> None:
        self.completed_run = self._send("PUT", "result", content=result.model_dump_json().encode())

    def _report(self, progress: Progress) -> None:
        content = progress.model_dump_json().encode()
        self._client.request("POST", f"{self._path}/progress", content=content, timeout=_REPORT_SECONDS)

    @patiently
    def _send(self, method: str, route: str, **options: Any) -> Any:
        response = self._client.request(method, f"{self._path}/{route}", **options)
        return response.json() if response.content else None

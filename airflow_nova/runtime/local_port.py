"""The port of a task that no Nova server started: under `nova run`, or in a hand-written DAG."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from airflow_nova.errors import ConfigError
from airflow_nova.providers.objects import Objects
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TableResult, TaskResult


@dataclass
class LocalPort:
    objects: Objects
    key: str
    """Where this task's records go, less the extension."""
    find_connection: Callable[[str], Connection]
    find_notebook: Callable[[str, str], bytes]
    show_progress: Callable[[str, int, int | None], None]

    def begin(self) -> list[TableResult]:
        earlier = self.objects.read_if_exists(self.result_key)
        return TaskResult.model_validate_json(earlier).kept_on_retry if earlier else []

    def connection(self, name: str) -> Connection:
        return self.find_connection(name)

    def progress(self, table: str, rows: int, estimated_rows: int | None) -> None:
        self.show_progress(table, rows, estimated_rows)

    def table_done(self, result: TableResult) -> None:
        """No one watches a local load but through `progress`."""

    def published_notebook(self, name: str, version: str) -> bytes:
        return self.find_notebook(name, version)

    def pinned_recipe(self, pin: str) -> RecipeTask:
        raise ConfigError("a project's recipe is kept by a Nova server; deploy the pipeline and run it there")

    def keep_notebook(self, content: bytes) -> str:
        key = f"{self.key}.ipynb"
        self.objects.write(key, [content])
        return self.objects.address(key)

    def finish(self, result: TaskResult) -> None:
        self.objects.write(self.result_key, [result.model_dump_json(indent=2).encode()])

    @property
    def result_key(self) -> str:
        return f"{self.key}.json"

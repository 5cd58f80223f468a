"""A task's one way to reach whoever started it."""

from typing import Protocol

from airflow_nova.resources.connection import Connection
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TableResult, TaskResult


class TaskPort(Protocol):
    def begin(self) -> list[TableResult]:
        """Announce this attempt. Returns the tables that a partly failed attempt before it has landed."""

    def connection(self, name: str) -> Connection: ...

    def progress(self, table: str, rows: int, estimated_rows: int | None) -> None:
        """`rows` is the count so far. Cheap enough to call for every batch."""

    def table_done(self, result: TableResult) -> None:
        """A table has landed or failed. `finish` reports it again, unless the attempt is killed first."""

    def published_notebook(self, name: str, version: str) -> bytes: ...

    def pinned_recipe(self, pin: str) -> RecipeTask:
        """The recipe of the commit that this run of a project's task is pinned to."""

    def keep_notebook(self, content: bytes) -> str:
        """Store the executed notebook, and say where."""

    def finish(self, result: TaskResult) -> None: ...

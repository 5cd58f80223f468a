"""A task's one way to reach whoever started it."""

from typing import Protocol

from airflow_nova.resources.connection import Connection


class TaskPort(Protocol):
    def connection(self, name: str) -> Connection: ...

    def progress(self, table: str, rows: int, estimated_rows: int | None) -> None:
        """`rows` is the count so far. Cheap enough to call for every batch."""

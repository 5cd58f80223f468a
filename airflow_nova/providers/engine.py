"""What tasks and faces need from a SQL engine. Statements are always in Trino's dialect."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName

if TYPE_CHECKING:
    import pyarrow as pa


class Column(NamedTuple):
    name: str
    type: str
    """Trino's name for it, such as `decimal(10,2)` or `array(varchar)`."""


@dataclass(frozen=True)
class Written:
    table: TableName
    rows: int


@dataclass(frozen=True)
class Answer:
    columns: list[Column]
    batches: pa.RecordBatchReader
    written: Written | None = None


class Engine(Protocol):
    """`write_id` names one task of one run: rows are appended once under it, however often it is retried."""

    def execute(self, sql: str, *, write_id: str | None = None) -> AbstractContextManager[Answer]:
        """Run one statement. Its rows can be read until the context ends."""

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        """Write a query's rows in one commit."""

    def cancel(self) -> None:
        """Interrupt the statement in progress, from any thread."""

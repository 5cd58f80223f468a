"""What tasks and faces need from a SQL engine. Statements are always in Trino's dialect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from airflow_nova.errors import ConfigError, DataError, SqlError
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
    query_id: str | None = None
    """The engine's own, if it has one."""
    stats: Mapping[str, Any] = field(default_factory=dict)
    """The engine's own figures, complete once the rows have been read."""


def text_rows(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Answer:
    import pyarrow as pa

    columns = [pa.array([row[index] for row in rows], pa.string()) for index in range(len(titles))]
    return Answer([Column(title, "varchar") for title in titles], pa.table(columns, list(titles)).to_reader())


def no_rows() -> Answer:
    return text_rows([], [])


def row_count(written: Written) -> Answer:
    import pyarrow as pa

    return Answer([Column("rows", "bigint")], pa.table({"rows": [written.rows]}).to_reader(), written)


def cancelled() -> SqlError:
    return SqlError("The statement was cancelled.")


def no_snapshot(name: TableName, snapshot_id: int) -> SqlError:
    return SqlError(f'{name} has no snapshot {snapshot_id}; "{name.table}$snapshots" lists those it has.')


@contextmanager
def as_sql_errors() -> Iterator[None]:
    try:
        yield
    except SqlError:
        raise
    except (ConfigError, DataError) as error:
        raise SqlError(str(error)) from error


class Engine(Protocol):
    """`write_id` names one task of one run: rows are appended once under it, however often it is retried."""

    def execute(self, sql: str, *, write_id: str | None = None) -> AbstractContextManager[Answer]:
        """Run one statement. Its rows can be read until the context ends."""

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        """Write a query's rows in one commit."""

    def cancel(self) -> None:
        """Interrupt the statement in progress, from any thread."""

"""What a load needs from the system it reads."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from airflow_nova.resources.ingest import TableOptions

if TYPE_CHECKING:
    import pyarrow as pa

Part = Callable[[], Iterator["pa.RecordBatch"]]


@dataclass(frozen=True)
class TableRead:
    schema: pa.Schema
    """Columns under the source's own names, in Arrow types that Iceberg holds exactly."""
    parts: Sequence[Part]
    """Together they yield every row once. Each can be pickled, so it may run in another process."""
    estimated_rows: int | None = None
    key: Sequence[str] = ()
    """The columns of the source's primary key."""


class Source(Protocol):
    def discover(self) -> list[str]:
        """The tables that `"*"` stands for, under the source's own names."""

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        """Plan the read of one table. Its parts are valid until the context ends."""


@runtime_checkable
class Database(Source, Protocol):
    """Optional: a source with more to offer than `"*"`, such as views, and with tables that overlap."""

    def nameable(self) -> list[str]:
        """Everything that a load may ask for by name."""

    def select(self, tables: Collection[str]) -> None:
        """Told once, before the first read, which tables this load covers."""

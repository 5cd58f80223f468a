"""What a load needs from the system it reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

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


class Source(Protocol):
    def discover(self) -> list[str]:
        """The tables that `"*"` stands for, under the source's own names."""

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        """Plan the read of one table. Its parts are valid until the context ends."""

"""Sources that keep their own position, and find their columns in what they read."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from airflow_nova.providers.source import Source, TableRead
from airflow_nova.resources.ingest import TableOptions

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Held:
    """What the destination has already. Empty for a read from the start."""

    position: dict[str, Any] = field(default_factory=dict)
    schema: pa.Schema | None = None
    """Its columns, in snake case, for the new rows to fit."""


@dataclass(frozen=True)
class Increment:
    read: TableRead
    """It has no columns if there is no row to take them from. Its `key` may repeat: the last row wins."""
    position: dict[str, Any] = field(default_factory=dict)
    """Small JSON. It commits with these rows, and comes back in the next run's `Held`."""
    has_more: bool = False
    """A cap ended this read early. Only an incremental read may be capped."""
    overlaps: bool = False
    """Some rows may have come before. The load leaves out those that the destination has."""
    cursor: str | None = None
    """With `overlaps`: a column that narrows the search for those rows."""


@runtime_checkable
class Resumable(Source, Protocol):
    def scope(self, table: str) -> str:
        """The settings that choose the table's rows. Once it changes, an earlier position is void."""

    def read_from(self, table: str, options: TableOptions, held: Held) -> AbstractContextManager[Increment]:
        """The rows past `held.position`."""


@runtime_checkable
class Peekable(Source, Protocol):
    """Optional: a source whose `discover` asks no server, and whose `read` fetches every row at once."""

    def check(self, table: str) -> None:
        """Raises unless the table's first page can be had."""

    def peek(self, table: str, options: TableOptions, rows: int) -> AbstractContextManager[TableRead]:
        """The first rows alone, with the columns and types that those show."""


def glance(source: Source, table: str, options: TableOptions, rows: int) -> AbstractContextManager[TableRead]:
    """A read that costs little if no more than `rows` are taken from it."""
    return source.peek(table, options, rows) if isinstance(source, Peekable) else source.read(table, options)

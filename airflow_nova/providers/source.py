"""What a load needs from the system it reads."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from airflow_nova.resources.ingest import TableOptions

if TYPE_CHECKING:
    import pyarrow as pa

Part = Callable[[], Iterator["pa.RecordBatch"]]
Bound = int | date
"""An integer, a date or a datetime, which is aware if its column has a time zone."""


class Range(NamedTuple):
    """The rows with `low <= column < high`. With neither end, those where the column is not NULL."""

    column: str
    low: Bound | None = None
    high: Bound | None = None
    or_null: bool = False


@dataclass(frozen=True)
class TableRead:
    schema: pa.Schema
    """Columns under the source's own names, in Arrow types that Iceberg holds exactly.

    A field's metadata may give its native type under the connection's type, for a sink of the same kind.
    """
    parts: Sequence[Part]
    """Together they yield every row once. If there are several, each can be pickled for another process."""
    estimated_rows: int | None = None
    key: Sequence[str] = ()
    """The columns of the source's primary key."""
    open_writers: Collection[str] = ()
    """Ids of the transactions that may have written rows which this read does not see yet."""
    revision: str = ""
    """Differs once a schema change may have altered values, as dropping and adding a column does."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Every part in turn, in this process."""
        return (batch for part in self.parts for batch in part())


class SourceColumn(NamedTuple):
    name: str
    native_type: str
    logical_type: str
    """bool, int16, int32, int64, float32, float64, decimal, string, bytes, date, time, timestamp,
    timestamptz, json, uuid or array."""
    is_nullable: bool
    is_key: bool
    is_logged_whole: bool = False
    """Its table's log of changes has whole old rows, so they can be appended without a key."""


class Source(Protocol):
    def discover(self) -> list[str]:
        """The tables that `"*"` stands for, under the source's own names."""

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        """Plan the read of one table. Its parts are valid until the context ends."""


@runtime_checkable
class Database(Source, Protocol):
    """Optional: a source that has views beside its tables, knows their columns, and can read a range."""

    identity: str
    """The database and schema. The same through any address, and another for a restored dump."""

    def nameable(self) -> list[str]:
        """Everything that a load may ask for by name."""

    def select(self, tables: Collection[str]) -> None:
        """Told once, before the first read, which tables this load covers."""

    def describe(self, tables: Collection[str]) -> dict[str, list[SourceColumn]]:
        """Reads no rows, and takes one round trip however many tables there are."""

    def bounds(self, table: str, column: str) -> tuple[Bound, Bound] | None:
        """The least and greatest value of an integer, date or timestamp column; None if it has none."""

    def read(
        self, table: str, options: TableOptions, within: Range | None = None
    ) -> AbstractContextManager[TableRead]:
        """`estimated_rows` is of the whole table. `bounds` may be called while the context lasts."""


@runtime_checkable
class Divisible(Database, Protocol):
    """Optional: a database whose large tables are read by several processes."""

    part_modules: Sequence[str]
    """What a process imports to read a part."""

    def size(self, table: str) -> int:
        """About how many bytes the table has. Asks the database nothing."""


@runtime_checkable
class FileSet(Source, Protocol):
    """Optional: a source whose tables are made of files, so that each file can be loaded once."""

    def versions(self, table: str) -> Mapping[str, str]:
        """For each file of the table, by name, a text that changes when its content does."""

    def read_files(
        self, table: str, options: TableOptions, names: Collection[str]
    ) -> AbstractContextManager[TableRead]: ...

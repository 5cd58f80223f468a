"""What a load needs from the system it writes. Rows and their checkpoint commit together, or not at all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.source import Range, TableRead

if TYPE_CHECKING:
    import pyarrow as pa

Mode = Literal["replace", "append", "merge"]
DELETED = "_nova__deleted"
"""In a merge, a last, boolean column after the shape's: remove the row with this key, if there is one."""


class LostRaceError(UnavailableError):
    """Another load committed since the table was opened. Nothing was written; open it and read again."""


@dataclass(frozen=True)
class Shape:
    """`replace` gives the table exactly these columns. The other modes create it if need be, add columns,
    widen types, and fail on any other difference. A column that the shape lacks is NULL in new rows."""

    schema: pa.Schema
    """Under the destination's names. Every column may hold NULL, but for those of the key."""
    key: Sequence[str] = ()
    """No two rows of the table, or of one write, share it. Empty for an append."""
    partition_by: Sequence[str] | None = None
    """Iceberg's. None keeps what the table has."""


class Target(Protocol):
    """Can be pickled, and used by several processes at once."""

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[Any]:
        """Stages rows where no reader sees them, and returns pieces that can be pickled."""


@runtime_checkable
class SharedTarget(Target, Protocol):
    """Optional: a commit takes only the rows that its pieces name, so lost work can be done again."""

    def share(self, name: str) -> SharedTarget:
        """The same target, for rows that can be discarded on their own."""

    def discard(self) -> None:
        """Removes what was staged through it and its shares."""


class Write(Protocol):
    @property
    def target(self) -> Target: ...

    def commit(self, pieces: Sequence[Any], checkpoint: str) -> int:
        """Publishes the pieces, if any, with the checkpoint. Returns the bytes written.

        Raises LostRaceError unless the table still has the checkpoint that it was opened with and lacks
        this write's id, and CommitUnknownError if the reply is lost and a look does not settle it.
        """


@runtime_checkable
class DirectWrite(Write, Protocol):
    """Optional: a sink that can take rows from a source of its own kind without decoding them."""

    def pipe(self, read: TableRead) -> tuple[list[Any], int] | None:
        """Stages the whole read, whose columns are the shape's, in order. Returns the pieces and the
        number of rows, or None, with nothing read, if it cannot be done this way."""


class SinkTable(Protocol):
    """One table as it was when opened. Open it again after a commit."""

    @property
    def schema(self) -> pa.Schema | None:
        """None if there is no such table."""

    @property
    def checkpoint(self) -> str:
        """The text last committed; empty if there is none, or no table."""

    @property
    def is_rolled_back(self) -> bool:
        """Someone undid that commit, so the checkpoint is ahead of the rows."""

    def has_landed(self, write_id: str) -> bool: ...

    def rows(
        self, schema: pa.Schema, *, within: Range | None = None, keys: pa.Table | None = None
    ) -> Iterator[pa.RecordBatch]:
        """These columns, in these types, and NULL for one that the table lacks. Memory stays bounded.

        `keys` has some of the table's columns and no repeated row: only rows that match one are read.
        """

    def write(self, shape: Shape, mode: Mode, write_id: str | None = None) -> AbstractContextManager[Write]:
        """Without a commit the table stays as it was. What a killed write staged is cleared away later."""


class Sink(Protocol):
    identity: str
    """The database and schema, or the like. The same through any address, and free of secrets."""

    def name_of(self, table: str) -> str:
        """For results and messages: catalog.schema.table in the lake, else connection:schema.table."""

    def open(self, table: str) -> SinkTable: ...

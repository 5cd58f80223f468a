"""What a load needs from a log of changes: a database's own, or a topic's."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from airflow_nova.errors import NovaError
from airflow_nova.providers.source import Database, TableRead
from airflow_nova.resources.ingest import TableOptions

if TYPE_CHECKING:
    import pyarrow as pa

Position = str
"""A place between two transactions, in the source's own notation. Only the source compares them."""

OP = "_nova_op"
"""Text: insert, update or delete. A delete may hold only the key."""
POSITION = "_nova_position"
"""Text: where the change's transaction is in the log. For people to read."""
COMMITTED_AT = "_nova_committed_at"
"""Timestamp in microseconds, UTC."""
UNCHANGED = "_nova_unchanged:"
"""Before a column's name, boolean: the log left this value out, as it is the one the row had before.

Present only for columns that need it. On the insert that follows a key change's delete, it means the value
of the row that was just deleted.
"""


class Changes(NamedTuple):
    """In log order. An update of the key is a delete and, right after it in the same batch, an insert."""

    table: str
    batch: pa.RecordBatch
    """The columns as they were logged, less `exclude` and typed as a read types them, then those above."""


class Truncated(NamedTuple):
    table: str
    position: str
    committed_at: int
    """Microseconds since 1970, UTC."""


class Altered(NamedTuple):
    """A statement may have changed the table's rows without logging them. `revision` would not show it."""

    table: str
    gap: str | None = None
    """Why the log may lack some of the table's changes, where the cause is not a schema change."""


class Failed(NamedTuple):
    """Nothing more comes for this table. The others go on."""

    table: str
    error: NovaError


class Reached(NamedTuple):
    """Everything up to here has been yielded, and nothing after it."""

    position: Position


Event = Changes | Truncated | Altered | Failed | Reached


@dataclass(frozen=True)
class Follower:
    """Who reads a log, for the source to name and label what it keeps on their behalf."""

    name: str
    """Up to 24 lower-case letters and digits. Derived from the destination, so it outlives a killed run."""
    label: str
    """The destination, for people."""


class ChangeLog(Protocol):
    refused: Mapping[str, NovaError]
    """The tables that cannot be followed as they are, such as one without a key."""
    lost: Mapping[str, str]
    """The tables whose position the log no longer reaches, with the reason. A new snapshot mends them."""

    def snapshot(
        self, table: str, options: TableOptions
    ) -> AbstractContextManager[tuple[TableRead, Position]]:
        """The table exactly as it was at a position from which the log can be read."""

    def read(self, since: Mapping[str, Position]) -> Iterator[Event]:
        """Each table's changes after its own position, up to the log's end as it is when this is called.

        Memory does not grow with a transaction. `Reached` comes now and then, and always last. It is good
        for every table of `since`, so none comes before the furthest of their positions.
        """

    def is_far(self, saved: Position, reached: Position) -> bool:
        """Whether a table without changes should still save its position, to let the source drop log."""

    def acknowledge(self, positions: Collection[Position]) -> None:
        """The committed positions of all the tables. The log before the lowest is no longer needed."""

    def retained_bytes(self) -> int | None:
        """How much log the source keeps for this follower alone; None if it keeps none."""


@runtime_checkable
class LoggedDatabase(Database, Protocol):
    def follow(
        self, follower: Follower, tables: Mapping[str, TableOptions], saved: Mapping[str, Position]
    ) -> AbstractContextManager[ChangeLog]:
        """Checks the server's settings, naming the fix, and has it log changes to `tables` from now on.

        `saved` has the positions that the destination holds, for the tables that have one.
        """

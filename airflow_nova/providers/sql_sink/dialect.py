"""What differs between the databases."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from airflow_nova.errors import UnavailableError

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.sink_values.casts import Blame
    from airflow_nova.providers.source import Database, TableRead
    from airflow_nova.providers.sql_sink.plan import Plan

_LOCK_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    sql: str
    """Its type in a CREATE TABLE."""
    is_required: bool = False
    is_own: bool = True
    """Nova gave it this type. A column that someone else made or altered keeps the type they chose."""


class Limits(NamedTuple):
    """Beyond these a server would round, cut or pad a value, and say nothing."""

    length: int | None = None
    pattern: str | None = None
    """Matches the whole of each value's text, or its bytes in hex."""


@dataclass(frozen=True)
class Layout:
    """A table as the catalog describes it."""

    types: dict[str, str]
    required: set[str]
    key: list[str]
    is_referenced: bool
    """A foreign key is known to point at it."""
    may_be_referenced: bool
    number: int | None = None
    """Differs once the table is dropped and made again."""


class Dialect(Protocol):
    """One schema of one database. Can be pickled."""

    @property
    def schema(self) -> str: ...

    @property
    def type_key(self) -> bytes:
        """Where a source of the same kind puts a field's native type in its metadata."""

    def session(self, subject: str) -> AbstractContextManager[Session]:
        """What is not committed is undone. The driver's errors leave as Nova's, opening with `subject`."""

    def source(self) -> AbstractContextManager[Database]: ...

    def check_name(self, subject: str, name: str) -> None: ...

    def columns(self, schema: pa.Schema, key: Sequence[str]) -> list[Column]:
        """Those of a new table."""

    def limits(self, column: Column) -> Limits: ...

    def spell(self, values: pa.Array, column: Column) -> pa.Array:
        """The text that `Session.insert` takes."""


class Session(ABC):
    """Tables are named bare, and lie in the dialect's schema."""

    text_type: ClassVar[str]
    """Holds megabytes."""
    name_type: ClassVar[str]
    insert_option: ClassVar[str] = ""
    can_undo_ddl: ClassVar[bool]

    def __init__(self, schema: str, subject: str) -> None:
        self.schema, self.subject = schema, subject

    def table(self, name: str) -> str:
        return f"{self.quote(self.schema)}.{self.quote(name)}"

    def names(self, columns: Iterable[str]) -> str:
        return ", ".join(map(self.quote, columns))

    def definition(self, column: Column) -> str:
        return f"{self.quote(column.name)} {column.sql} {'NOT NULL' if column.is_required else 'NULL'}"

    def exists(self, rows: str) -> bool:
        """`rows` is what follows FROM."""
        return bool(self.fetch(f"SELECT 1 FROM {rows} LIMIT 1"))

    def lock(self, name: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.try_lock(name):
            if time.monotonic() > deadline:
                raise UnavailableError(f"{self.subject}: another load is still writing it; run again")
            time.sleep(_LOCK_POLL_SECONDS)

    def can_swap(self, table: str, stage: str) -> bool:
        """Whether nothing that hangs on the table would be lost if the stage took its place."""
        return False

    def seize(self, table: str, stage: str, *, is_frozen: bool) -> bool:
        """Locks the table for a swap, unless that would hold up or mislead a reader."""
        return False

    def pipe(self, read: TableRead, stage: str, columns: Sequence[Column]) -> tuple[int, int] | None:
        """Fills an empty stage with rows that every snapshot sees. Returns the rows and bytes."""
        return None

    @abstractmethod
    def quote(self, name: str) -> str: ...

    @abstractmethod
    def literal(self, text: str | None) -> str: ...

    @abstractmethod
    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def execute(self, sql: str) -> int:
        """Returns the number of rows that it wrote."""

    @abstractmethod
    def begin(self) -> None:
        """What follows takes effect at `commit`, together."""

    def commit(self) -> None:
        self.execute("COMMIT")

    @abstractmethod
    def try_lock(self, name: str) -> bool:
        """A lock that only loads respect. It lasts until the session ends, or on Postgres `commit`."""

    @abstractmethod
    def identity(self) -> str: ...

    @abstractmethod
    def create_schema(self) -> None:
        """If it is missing."""

    @abstractmethod
    def nova_tables(self) -> list[str]:
        """Those whose names start with `_nova_`."""

    @abstractmethod
    def layout(self, table: str) -> Layout | None: ...

    @abstractmethod
    def create(self, table: str, definitions: Sequence[str], *, is_scratch: bool = False) -> None: ...

    @abstractmethod
    def keep(self, table: str) -> None:
        """Makes a scratch table outlast a crash of the server."""

    @abstractmethod
    def insert(
        self, table: str, texts: Sequence[pa.Array], batch: pa.RecordBatch, blame: Blame
    ) -> tuple[int, int]:
        """`texts` spell each column of the table for the rows of `batch`. Returns the rows and bytes."""

    @abstractmethod
    def prepare_join(self, stage: str, key: Sequence[Column]) -> None: ...

    @abstractmethod
    def can_index(self, key: Sequence[Column]) -> bool: ...

    @abstractmethod
    def exactly(self, expression: str) -> str:
        """Text in a form that is compared byte by byte."""

    @abstractmethod
    def delete_matched(self, table: str, other: str, match: str) -> int: ...

    @abstractmethod
    def update_matched(self, table: str, other: str, match: str, values: dict[str, str]) -> None: ...

    @abstractmethod
    def alter(self, table: str, plan: Plan) -> None:
        """Drops the old key, and adds, drops and retypes columns."""

    @abstractmethod
    def swap(self, table: str, stage: str, *, exists: bool) -> None:
        """Gives the stage the table's name, in one step for readers."""

    def empty_copy(self, table: str, copy: str) -> None:
        """Only where DDL cannot be undone."""
        raise NotImplementedError


def fraction_pattern(digits: int) -> str:
    """Text with no more than this many digits after the point, but for zeros."""
    return rf"[^.eE]*(\.\d{{0,{digits}}}0*[A-Z]?)?"

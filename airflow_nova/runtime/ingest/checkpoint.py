"""What a destination table remembers of the loads that write it. The sink keeps it as text."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, JsonValue, ValidationError

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import WriteMode

Reading = Literal["full", "cursor", "files", "log", "topic"]
Position = dict[str, JsonValue]


class Origin(Model):
    connection: str = ""
    schema_name: str = Field(default="", alias="schema")
    database: str = ""
    """The source's own identity, if it has one."""
    table: str

    def is_like(self, other: Origin) -> bool:
        """A renamed connection, or a database restored behind the same one, is still the same load."""
        same_place = (self.connection, self.schema_name) == (other.connection, other.schema_name) or (
            bool(self.database) and self.database == other.database
        )
        return same_place and self.table == other.table

    def is_exactly(self, other: Origin) -> bool:
        """So that a position in one means the same in the other."""
        return self.is_like(other) and self.database == other.database

    def __str__(self) -> str:
        return (
            f"{self.schema_name}{self.schema_name and '.'}{self.table} of {self.connection or 'the bundle'}"
        )


class Progress(Model):
    """One load's fingerprint, and how far it has come."""

    origin: Origin
    reading: Reading
    write: WriteMode
    key: list[str] = Field(default=[])
    cursor: str | None = None
    filter: str = ""
    """A digest, as a filter may hold values that the table's readers must not see."""
    columns: dict[str, str] = Field(default={})
    """With their types; a `dropped` one has none."""
    revision: str = ""
    history: str | None = None
    shared: bool = False
    is_mirror: bool = False
    """The table holds nothing that a new read of the source would not bring."""
    position: Position = Field(default={})

    @property
    def is_plain_append(self) -> bool:
        return self.reading == "full" and self.write == "append"

    def tolerates(self, other: Progress) -> bool:
        """Whether both may write one table. Among full loads, an append can harm no other's rows."""
        if self.reading == other.reading == "full" and (self.is_plain_append or other.is_plain_append):
            return True
        return self.shared and other.shared

    def changes_since(self, saved: Progress) -> list[str]:
        """Those after which the saved position no longer says which rows the table has."""
        has_position = (self.reading, saved.reading) != ("full", "full")
        differs = {
            "source": has_position and not self.origin.is_exactly(saved.origin),
            "mode": (self.reading, self.write) != (saved.reading, saved.write),
            "key": self.key != saved.key,
            "cursor": self.cursor != saved.cursor,
            "filter": has_position and self.filter != saved.filter,
        }
        return [name for name, is_different in differs.items() if is_different]


class Receipt(Model):
    """Of a fan-out, whose task may die between a commit and telling the others of it."""

    load_id: str
    rows: int


class Checkpoint(Model):
    format: Literal[1]
    serial: int
    """Counts commits, so that of two runs that read the same rows only one can swap the text."""
    loads: list[Progress]
    receipt: Receipt | None = None

    @classmethod
    def parse(cls, text: str, table: str) -> Checkpoint:
        try:
            return cls.model_validate_json(text) if text else cls(format=1, serial=0, loads=[])
        except ValidationError:
            raise ConfigError(
                f"{table} has a checkpoint that this release cannot read; upgrade Nova, or drop the table"
            ) from None

    def after(self, progress: Progress, receipt: Receipt | None = None) -> str:
        keeps_others = progress.shared or progress.is_plain_append
        others = [load for load in self.loads if keeps_others and not load.origin.is_like(progress.origin)]
        following = Checkpoint(format=1, serial=self.serial + 1, loads=[*others, progress], receipt=receipt)
        return following.model_dump_json(exclude_defaults=True)

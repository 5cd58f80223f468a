"""What a task or a query did to tables, as it reports it."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, TypeAdapter

from airflow_nova.resources.base import Model
from airflow_nova.resources.names import TableName

# The namespace of a load's source as a task reports it. The server knows whose source it is, and names it.
OWN_SOURCE = "source:"


class Dataset(NamedTuple):
    namespace: str
    """`catalog.schema` in the lake, and `kind://group/place` outside it."""
    name: str
    """Empty for a whole schema."""

    @classmethod
    def of(cls, table: TableName) -> Dataset:
        return cls(f"{table.catalog}.{table.schema}", table.subject.table)

    @property
    def catalog(self) -> str | None:
        """None outside the lake."""
        start = self.namespace.partition(".")[0]
        return None if ":" in start else start


class Input(Model):
    dataset: Dataset
    columns: list[tuple[str, str]] = Field(default=[])
    """A column of this input, and a written column that is computed from it."""
    complete: bool = False
    """Whether every written column could be traced."""


class Read(Model):
    kind: Literal["read"] = "read"
    dataset: Dataset


class Write(Model):
    kind: Literal["write"] = "write"
    dataset: Dataset
    whole: bool
    """Whether it replaced all that the table held."""
    inputs: list[Input]


class Move(Model):
    """A table or a schema was renamed or, with no `to`, dropped."""

    kind: Literal["move"] = "move"
    dataset: Dataset
    to: Dataset | None = None


class ColumnMove(Model):
    """A column was renamed or, with no `to`, dropped."""

    kind: Literal["column"] = "column"
    dataset: Dataset
    column: str
    to: str | None = None


Step = Annotated[Read | Write | Move | ColumnMove, Field(discriminator="kind")]
STEPS = TypeAdapter(list[Step], config={"defer_build": True})

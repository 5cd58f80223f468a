"""One class per statement. Each says what it acts on, what right that takes, and where it reads tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from sqlglot import exp

from airflow_nova.resources.catalog import Verb
from airflow_nova.resources.names import TableName

Property = str | list[str]


@dataclass(frozen=True)
class Query:
    query: exp.Expr


@dataclass(frozen=True)
class ShowCatalogs:
    like: str | None


@dataclass(frozen=True)
class Explain:
    """Never runs the statement."""

    statement: Statement


@dataclass(frozen=True)
class Targeted:
    """For a schema, `name.table` is empty; for a catalog, `name.schema` too."""

    verb: ClassVar[Verb]
    name: TableName


@dataclass(frozen=True)
class ShowSchemas(Targeted):
    verb = "browse"
    like: str | None


@dataclass(frozen=True)
class ShowTables(Targeted):
    verb = "browse"
    like: str | None


@dataclass(frozen=True)
class Describe(Targeted):
    """Also SHOW COLUMNS."""

    verb = "browse"


@dataclass(frozen=True)
class ShowCreate(Targeted):
    verb = "browse"
    kind: Literal["table", "view"]


@dataclass(frozen=True)
class CreateSchema(Targeted):
    verb = "create"
    if_not_exists: bool


@dataclass(frozen=True)
class ColumnDefinition:
    name: str
    type: exp.DataType
    not_null: bool = False
    comment: str | None = None


@dataclass(frozen=True)
class CreateTable(Targeted):
    """Has `definitions`, or a `query` and perhaps new names for its `columns`."""

    verb = "create"
    or_replace: bool
    if_not_exists: bool
    definitions: list[ColumnDefinition] = field(default_factory=list)
    query: exp.Expr | None = None
    columns: list[str] = field(default_factory=list)
    with_data: bool = True
    comment: str | None = None
    properties: dict[str, Property] = field(default_factory=dict)


@dataclass(frozen=True)
class CreateView(Targeted):
    verb = "create"
    or_replace: bool
    query: exp.Expr
    sql: str
    """The query as its author wrote it."""
    comment: str | None


@dataclass(frozen=True)
class Insert(Targeted):
    verb = "write"
    columns: list[str]
    query: exp.Expr


@dataclass(frozen=True)
class ChangeRows(Targeted):
    """UPDATE, DELETE or MERGE. `node.this` is the table."""

    verb = "write"
    node: exp.Update | exp.Delete | exp.Merge


@dataclass(frozen=True)
class Comment(Targeted):
    verb = "write"
    kind: Literal["table", "view", "column"]
    column: str | None
    text: str | None


@dataclass(frozen=True)
class Drop(Targeted):
    verb = "manage"
    kind: Literal["schema", "table", "view"]
    if_exists: bool
    cascade: bool


@dataclass(frozen=True)
class Rename(Targeted):
    verb = "manage"
    kind: Literal["schema", "table", "view"]
    if_exists: bool
    to: TableName


@dataclass(frozen=True)
class AddColumn:
    column: ColumnDefinition
    if_not_exists: bool


@dataclass(frozen=True)
class DropColumn:
    column: str
    if_exists: bool


@dataclass(frozen=True)
class RenameColumn:
    column: str
    to: str
    if_exists: bool


@dataclass(frozen=True)
class SetColumnType:
    column: str
    type: exp.DataType


@dataclass(frozen=True)
class SetProperties:
    properties: dict[str, Property]


@dataclass(frozen=True)
class AlterTable(Targeted):
    verb = "manage"
    if_exists: bool
    change: AddColumn | DropColumn | RenameColumn | SetColumnType | SetProperties


@dataclass(frozen=True)
class RollBack(Targeted):
    """ALTER TABLE ... EXECUTE rollback_to_snapshot(id)"""

    verb = "manage"
    snapshot_id: int


EXPLAINABLE = (Query, Insert, ChangeRows, CreateTable)
Statement = Query | ShowCatalogs | Explain | Targeted

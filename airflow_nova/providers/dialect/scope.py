"""What names mean at one place in a query."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.types import Type
from airflow_nova.providers.dialect.values import Value
from airflow_nova.providers.engine import Column


class Relation(NamedTuple):
    name: str
    """The DuckDB view to read."""
    columns: list[Column]
    """The view's columns, in its order."""


class Output(NamedTuple):
    name: str | None
    type: Type


class Query(NamedTuple):
    sql: str
    """Its columns are named c0, c1..."""
    outputs: list[Output]


class Field(NamedTuple):
    name: str | None
    value: Value
    relation: tuple[str, ...] = ()
    """The alias, or the table's name in as many parts as were written."""

    def belongs_to(self, qualifier: tuple[str, ...]) -> bool:
        shared = min(len(qualifier), len(self.relation))
        return not qualifier or (shared == len(qualifier) and self.relation[-shared:] == qualifier)


@dataclass
class Statement:
    """What all the scopes of one translation share."""

    relation_of: Callable[[exp.Table], Relation]
    compile_query: Callable[[exp.Expr, Scope], Query]
    """Handed down, since queries hold expressions and expressions hold queries."""
    steps: int = 0


@dataclass
class Grouping:
    """The keys and aggregates of a SELECT. An inner query computes them for the outer one to read."""

    depth: int
    columns: dict[str, str] = field(default_factory=dict)
    """The name of each of the inner query's columns, by its SQL."""
    keys: dict[str, str] = field(default_factory=dict)
    """The name of each key, by the SQL that its expression has in the outer query."""
    loose: list[exp.Expr] = field(default_factory=list)
    """The columns that were used outside both keys and aggregates."""

    def add(self, sql: str) -> str:
        return self.columns.setdefault(sql, f"k{self.depth}_{len(self.columns)}")

    def read(self, name: str) -> str:
        return f"g{self.depth}.{name}"


@dataclass(frozen=True)
class Scope:
    statement: Statement
    parent: Scope | None = None
    depth: int = 0
    """Generated names include it, so none hides one of an outer query."""
    tables: Mapping[str, Query] = field(default_factory=dict)
    """Those named by WITH. Their `sql` is their generated name."""
    fields: tuple[Field, ...] = ()
    outputs: tuple[Field, ...] = ()
    """In ORDER BY, the query's own columns, which come before `fields`."""
    variables: Mapping[str, Value] = field(default_factory=dict)
    lambdas: int = 0
    grouping: Grouping | None = None
    """Where aggregates are allowed."""
    windows: Mapping[str, exp.Window] | None = None
    """Where window functions are allowed, the named windows."""

    def inner(self) -> Scope:
        return Scope(self.statement, self, self.depth + 1, self.tables)

    def seeing(self, fields: list[Field]) -> Scope:
        return replace(self, fields=tuple(fields))

    def find(self, qualifier: tuple[str, ...], name: str, node: exp.Expr) -> Value | None:
        if not qualifier and name in self.variables:
            return self.variables[name]
        for fields in (self.outputs, self.fields):
            found = [f.value for f in fields if f.name == name and f.belongs_to(qualifier)]
            if len(found) > 1:
                raise SqlError(f"The column '{name}' is ambiguous; put its table's name or alias before it.")
            if found and fields is self.fields:
                return self.use(found[0], node)
            if found and self.grouping is None and self.fields:
                raise SqlError(f"An aggregate in ORDER BY cannot use '{name}', a column of the result.")
            if found:
                return found[0]
        return self.parent.find(qualifier, name, node) if self.parent else None

    def use(self, column: Value, node: exp.Expr) -> Value:
        """A column of FROM, as this scope's expressions read it."""
        if self.grouping is None:
            return column
        if key := self.grouping.keys.get(column.sql):
            return Value(self.grouping.read(key), column.type)
        self.grouping.loose.append(node)
        return column

"""The steps that a statement will have taken if it succeeds."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from airflow_nova.resources.into import Into
from airflow_nova.resources.lineage import ColumnMove, Dataset, Input, Move, Read, Step, Write
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, read_query, read_statement

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake

log = logging.getLogger(__name__)
_MOST_CHARACTERS = 100_000


class Fill(NamedTuple):
    """A query and the columns that it fills, in order. With no `columns`, they have the query's names."""

    query: exp.Expr
    columns: list[str]


@dataclass(frozen=True)
class Tracer:
    lake: Lake
    sql: str
    """With its views written out."""
    tables: Collection[TableName]
    """All that it reads."""

    def statement(self, statement: kinds.Statement) -> list[Step]:
        match statement:
            case kinds.Query():
                return [Read(dataset=dataset) for dataset in self._datasets()]
            case kinds.CreateTable(name=name, if_not_exists=True) if self.lake.find_table(name):
                return []
            case kinds.CreateTable(name=name, with_data=False):
                return [Write(dataset=Dataset.of(name), whole=True, inputs=[])]
            case kinds.CreateTable(name=name):
                return self._write(name, True, self._fills)
            case kinds.ChangeRows(name=name, node=exp.Delete() as node):
                return self._write(name, not node.args.get("where"), self._fills)
            case kinds.Insert(name=name) | kinds.ChangeRows(name=name):
                return self._write(name, False, self._fills)
            case kinds.Drop(name=name):
                return [Move(dataset=Dataset.of(name))]
            case kinds.Rename(name=name, to=to):
                return [Move(dataset=Dataset.of(name), to=Dataset.of(to))]
            case kinds.AlterTable(name=name, change=kinds.DropColumn(column=column)):
                return [ColumnMove(dataset=Dataset.of(name), column=column)]
            case kinds.AlterTable(name=name, change=kinds.RenameColumn(column=column, to=new_name)):
                return [ColumnMove(dataset=Dataset.of(name), column=column, to=new_name)]
        return []

    def into(self, into: Into) -> list[Step]:
        whole = into.write == "replace" and into.where is None
        return self._write(TableName.parse(into.table), whole, lambda: iter([Fill(read_query(self.sql), [])]))

    def _datasets(self) -> list[Dataset]:
        return sorted(set(map(Dataset.of, self.tables)))

    def _write(self, name: TableName, whole: bool, fills: Callable[[], Iterator[Fill]]) -> list[Step]:
        inputs = [Input(dataset=dataset) for dataset in self._datasets()]
        if inputs and len(self.sql) <= _MOST_CHARACTERS:
            try:
                inputs = self._with_columns(fills())
            except Exception as error:
                # Only its type: the message may quote the statement's values.
                log.info("The columns of %s were not traced (%s)", name, type(error).__name__)
        return [Write(dataset=Dataset.of(name), whole=whole, inputs=inputs)]

    def _with_columns(self, fills: Iterator[Fill]) -> list[Input]:
        from airflow_nova.runtime.lineage.columns import trace_columns

        pairs: dict[Dataset, set[tuple[str, str]]] = {dataset: set() for dataset in self._datasets()}
        complete = True
        for fill in fills:
            traced = trace_columns(fill.query, self._columns)
            for column, (_, origins) in zip(
                fill.columns or [name for name, _ in traced], traced, strict=True
            ):
                complete &= origins is not None
                for table, origin in origins or ():
                    pairs.setdefault(Dataset.of(table), set()).add((origin, column))
        return [
            Input(dataset=dataset, columns=sorted(pairs[dataset]), complete=complete) for dataset in pairs
        ]

    def _columns(self, name: TableName) -> list[str]:
        table = self.lake.catalog(name.catalog).load_table((name.schema, name.table))
        return [field.name.lower() for field in table.schema().fields]

    def _fills(self) -> Iterator[Fill]:
        match read_statement(self.sql):
            case kinds.CreateTable(query=exp.Expr() as query, columns=columns):
                yield Fill(query, columns)
            case kinds.Insert(name=name, query=query, columns=columns):
                yield Fill(query, columns or self._columns(name))
            case kinds.ChangeRows(node=exp.Update() as node):
                yield _assignments(node, node.this)
            case kinds.ChangeRows(name=name, node=exp.Merge() as node):
                for when in node.args["whens"].expressions:
                    then, source = when.args["then"], node.args["using"]
                    if isinstance(then, exp.Update):
                        yield _assignments(then, node.this, source)
                    elif isinstance(then, exp.Insert):
                        named = [each.name for each in then.this.find_all(exp.Column)] if then.this else []
                        yield Fill(_select(then.expression.expressions, source), named or self._columns(name))


def _assignments(update: exp.Update, *sources: exp.Expr) -> Fill:
    values = [each.expression for each in update.expressions]
    return Fill(_select(values, *sources), [each.this.name for each in update.expressions])


def _select(values: list[exp.Expr], first: exp.Expr, *others: exp.Expr) -> exp.Expr:
    return exp.Select(
        expressions=[value.copy() for value in values],
        from_=exp.From(this=first.copy()),
        joins=[exp.Join(this=other.copy()) for other in others],
    )

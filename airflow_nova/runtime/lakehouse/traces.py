"""What a write takes from each table that it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from sqlglot import exp

from airflow_nova.providers.objects.origins import Origin
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds
from airflow_nova.runtime.lineage.flows import Flows, UntraceableError, equalities

ColumnsOf = Callable[[TableName], list[str]]


class _Fill(NamedTuple):
    query: exp.Expr
    columns: list[str] | None
    """Those that it fills, in order. None if they have the query's names, and none if it only picks rows."""


def trace(
    statement: kinds.Statement, tables: Collection[TableName], columns_of: ColumnsOf
) -> dict[TableName, Origin]:
    """A query stands for `into`. The statement has its views written out, and `tables` are all it reads."""
    flows = Flows(columns_of)
    feeds: dict[TableName, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    copies: dict[TableName, set[tuple[str, str]]] = {}
    try:
        for fill in _fills(statement, columns_of):
            rows = flows.of(fill.query)
            if fill.columns == []:
                continue
            names = fill.columns or [flow.name or "" for flow in rows.flows]
            if len(names) != len(rows.flows) or "" in names:
                raise UntraceableError
            copied = defaultdict(set)
            for name, flow in zip(names, rows.flows, strict=True):
                for table, column in flow.feeds:
                    feeds[table][column].add(name)
                for table, column in flow.copies:
                    copied[table].add((column, name))
            for table in rows.tables:
                copies[table] = copies.get(table, copied[table]) & copied[table]
    except (UntraceableError, RecursionError, IndexError):
        return {table: untraced(table) for table in tables}
    return {
        table: Origin(
            str(table),
            {column: frozenset(names) for column, names in feeds[table].items()},
            _grouped(copies.get(table, set())),
            frozenset(column for each, column in flows.steers if each == table),
        )
        for table in tables
    }


def untraced(table: TableName) -> Origin:
    return Origin(str(table), is_untraced=True)


def _grouped(pairs: set[tuple[str, str]]) -> dict[str, frozenset[str]]:
    groups = defaultdict(set)
    for column, name in pairs:
        groups[column].add(name)
    return {column: frozenset(names) for column, names in groups.items()}


def _fills(statement: kinds.Statement, columns_of: ColumnsOf) -> Iterator[_Fill]:
    match statement:
        case kinds.Query(query=query):
            yield _Fill(query, None)
        case kinds.CreateTable(query=exp.Expr() as query, columns=columns):
            yield _Fill(query, columns or None)
        case kinds.Insert(name=name, query=query, columns=columns):
            yield _Fill(query, columns or columns_of(name))
        case kinds.ChangeRows(name=name, node=exp.Merge() as node):
            yield from _merge_fills(node, columns_of(name))
        case kinds.ChangeRows(name=name, node=node):
            columns = columns_of(name) if isinstance(node, exp.Update) else []
            where = node.args.get("where")
            yield _Fill(_select(_after(node, node.this, columns), node.this, where and where.this), columns)


def _merge_fills(node: exp.Merge, columns: list[str]) -> Iterator[_Fill]:
    target, source, on = node.this, node.args["using"], node.args["on"]
    # A matched row's key is as much the source's, so a row that is set whole keeps nothing of the old one.
    keys = {
        ours.name: theirs
        for ours, theirs in equalities(on)
        if isinstance(ours, exp.Column) and isinstance(theirs, exp.Column)
        if ours.table == target.alias_or_name != theirs.table
    }
    for when in node.args["whens"].expressions:
        then, condition = when.args["then"], when.args.get("condition")
        is_update = isinstance(then, exp.Update)
        values = _after(then, target, columns, keys) if is_update else []
        select = _select(values, target, condition if when.args.get("matched") else None)
        select.set("joins", [exp.Join(this=source.copy(), on=on.copy())])
        yield _Fill(select, columns if is_update else [])
        if isinstance(then, exp.Insert):
            named = [each.name for each in then.this.find_all(exp.Column)] if then.this else []
            yield _Fill(_select(then.expression.expressions, source, condition), named or columns)


def _after(
    update: exp.Expr, target: exp.Table, columns: list[str], same: dict[str, exp.Column] | None = None
) -> list[exp.Expr]:
    """Each column's value once the update is done."""
    values: dict[str, exp.Expr] = {
        **(same or {}),
        **{each.this.name: each.expression for each in update.expressions},
    }
    return [values.get(column) or exp.column(column, target.alias_or_name) for column in columns]


def _select(values: list[exp.Expr], source: exp.Expr, condition: exp.Expr | None) -> exp.Select:
    return exp.Select(
        expressions=[value.copy() for value in values],
        from_=exp.From(this=source.copy()),
        where=exp.Where(this=condition.copy()) if condition else None,
    )

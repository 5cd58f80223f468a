"""Follows values through a query for policies, which need more than lineage shows and can afford no guess.

Besides what each column is computed from, it finds which columns a row filter can still be applied to, and
which chose the rows. Whatever it does not know raises `UntraceableError`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import table_name
from airflow_nova.resources.statements.row_changes import clauses

Columns = frozenset[tuple[TableName, str]]
_NONE: Columns = frozenset()
_AROUND = {"with_", "order", "limit", "offset", "alias", "joins"}


class UntraceableError(Exception):
    pass


class Flow(NamedTuple):
    name: str | None
    feeds: Columns
    copies: Columns = _NONE
    """The columns whose value it has, in every row of their table that its row came from."""
    qualifier: str | None = None

    def keeping(self, keep: Callable[[tuple[TableName, str]], bool]) -> Flow:
        return self._replace(copies=frozenset(filter(keep, self.copies)))


class Rows(NamedTuple):
    flows: list[Flow]
    tables: frozenset[TableName] = frozenset()
    """Those that its rows came from."""


@dataclass
class _Scope:
    named: Mapping[str, Rows]
    flows: list[Flow] = field(default_factory=list)
    outer: _Scope | None = None
    other_tables: set[TableName] = field(default_factory=set)
    """Those that subqueries in its expressions read."""
    partitions: list[Columns] = field(default_factory=list)
    """For each of its windows, the columns that are the same throughout a partition."""

    def seeing(self, flows: list[Flow]) -> _Scope:
        return _Scope(self.named, flows, self)

    def matches(self, column: exp.Column) -> list[Flow]:
        """`a.b` is the column b of a table a, or the field b of a column a."""
        first, *rest = names = [part.name for part in column.parts]
        found = self._by_name.get(first, [])
        for qualifier, name in zip(names, rest, strict=False):
            found = found + [flow for flow in self._by_name.get(name, []) if flow.qualifier == qualifier]
        return found

    def only(self, node: exp.Expr) -> Flow | None:
        """The column that the node is, if it is just one of this scope's."""
        node = _unwrapped(node)
        found = self.matches(node) if isinstance(node, exp.Column) else []
        is_whole = len(found) == 1 and found[0].name == node.name
        return found[0] if is_whole and node.text("table") in ("", found[0].qualifier) else None

    @cached_property
    def _by_name(self) -> dict[str | None, list[Flow]]:
        index = defaultdict(list)
        for flow in self.flows:
            index[flow.name].append(flow)
        return index


class Flows:
    def __init__(self, columns_of: Callable[[TableName], list[str]]) -> None:
        self._columns_of = columns_of
        self.steers: set[tuple[TableName, str]] = set()
        """The columns that chose rows, in all the queries followed so far."""

    def of(self, query: exp.Expr) -> Rows:
        return self._query(query, _Scope({}))

    def _query(self, node: exp.Expr, outer: _Scope) -> Rows:
        for table in clause.expressions if (clause := node.args.get("with_")) else ():
            if table.parent.args.get("recursive") or not isinstance(table, exp.CTE):
                raise UntraceableError
            rows = _aliased(self._query(table.this, outer), table)
            outer = _Scope({**outer.named, table.alias: rows}, outer=outer)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        scope = outer.seeing([])
        if isinstance(node, exp.Subquery):
            _allow(node, "this")
            if _is_join(node.this):
                raise UntraceableError
            rows = self._query(node.this, outer)
        elif isinstance(node, exp.SetOperation):
            _allow(node, "this", "expression", "distinct")
            rows = self._set_operation(
                node, self._query(node.this, outer), self._query(node.expression, outer)
            )
        elif isinstance(node, exp.Values) and node.find(exp.Column, exp.Table) is None:
            first = node.expressions[0]
            rows = Rows([Flow(None, _NONE)] * (len(first.expressions) if isinstance(first, exp.Tuple) else 1))
        else:
            raise UntraceableError
        return self._finished(node, rows, replace(scope, flows=rows.flows))

    def _select(self, node: exp.Select, outer: _Scope) -> Rows:
        _allow(node, "expressions", "from_", "where", "group", "having", "distinct")
        source = node.args.get("from_")
        rows = self._joined(self._relation(source.this, outer, outer) if source else Rows([]), node, outer)
        scope = outer.seeing(rows.flows)
        for condition in filter(None, map(node.args.get, ("where", "having"))):
            self._steer(condition, scope)
        flows = [flow for item in node.expressions for flow in self._selected(item, scope)]
        if group := node.args.get("group"):
            self._feeds(group, scope)
            if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
                flows = [flow._replace(copies=_NONE) for flow in flows]
        return self._finished(node, Rows(flows, rows.tables), scope)

    def _finished(self, node: exp.Expr, rows: Rows, scope: _Scope) -> Rows:
        order = node.args.get("order")
        if order and (node.args.get("limit") or node.args.get("offset")):
            both = replace(scope, flows=scope.flows + rows.flows)
            for key in (each.this for each in order.expressions):
                self.steers |= rows.flows[int(key.name) - 1].feeds if key.is_int else self._feeds(key, both)

        def holds(column: tuple[TableName, str]) -> bool:
            return column[0] not in scope.other_tables and all(column in each for each in scope.partitions)

        return Rows([flow.keeping(holds) for flow in rows.flows], rows.tables | scope.other_tables)

    def _selected(self, item: exp.Expr, scope: _Scope) -> list[Flow]:
        if isinstance(item, exp.Star) and not clauses(item):
            return scope.flows
        if isinstance(item, exp.Star | exp.Column | exp.Dot) and item.is_star:
            qualifier = item.text("table")
            if not (flows := [flow for flow in scope.flows if qualifier and flow.qualifier == qualifier]):
                raise UntraceableError
            return flows
        value = _unwrapped(item.unalias())
        name = item.alias or (value.name if isinstance(value, exp.Column | exp.Dot) else None)
        same = scope.only(value)
        return [Flow(name, self._feeds(value, scope), same.copies if same else _NONE)]

    def _set_operation(self, node: exp.SetOperation, left: Rows, right: Rows) -> Rows:
        if len(left.flows) != len(right.flows):
            raise UntraceableError
        flows = [_either(*pair, left, right) for pair in zip(left.flows, right.flows, strict=True)]
        if not isinstance(node, exp.Union):
            self.steers.update(*(flow.feeds for flow in flows))
        return Rows(flows, left.tables | right.tables)

    def _joined(self, rows: Rows, holder: exp.Expr, outer: _Scope) -> Rows:
        for join in holder.args.get("joins") or ():
            _allow(join, "this", "side", "kind", "on", "using")
            rows = self._join(join, rows, self._relation(join.this, outer, outer.seeing(rows.flows)), outer)
        return rows

    def _join(self, join: exp.Join, left: Rows, right: Rows, outer: _Scope) -> Rows:
        scope, ours, theirs = (
            outer.seeing(flows) for flows in (left.flows + right.flows, left.flows, right.flows)
        )
        using = [exp.column(each.name) for each in join.args.get("using") or ()]
        candidates: list[tuple[exp.Expr, exp.Expr]] = [(column, column) for column in using]
        if on := join.args.get("on"):
            self._steer(on, scope)
            candidates += equalities(on)
        pairs = [(ours.only(a), theirs.only(b)) for a, b in candidates]
        equal = [(a, b) for a, b in pairs if a and b]
        if any(None in pair for pair in pairs[: len(using)]):
            raise UntraceableError

        def after(flow: Flow, own: Rows, other: Rows, side: str, partners: list[Flow]) -> Flow:
            kept = flow.keeping(lambda column: column[0] not in other.tables).copies
            # On the side that an outer join fills with NULLs, a column need not equal its partner.
            for partner in partners if join.side in ("", side) else ():
                kept |= _either(flow, partner, own, other).copies
            copies = frozenset(column for column in kept if column[0] not in scope.other_tables)
            return flow._replace(copies=copies)

        lefts = [after(a, left, right, "LEFT", [y for x, y in equal if x is a]) for a in left.flows]
        rights = [after(b, right, left, "RIGHT", [x for x, y in equal if y is b]) for b in right.flows]
        shared = [_either(a, b, left, right)._replace(qualifier=None) for a, b in equal[: len(using)]]
        self.steers.update(*(flow.feeds for flow in shared))
        others = [flow for flow in lefts + rights if flow.name not in {each.name for each in shared}]
        return Rows(shared + others, left.tables | right.tables | scope.other_tables)

    def _relation(self, node: exp.Expr, outer: _Scope, beside: _Scope) -> Rows:
        """`beside` also sees the tables to its left."""
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            _allow(node, "this", "db", "catalog")
            if not node.db and node.name not in outer.named:
                raise UntraceableError
            rows = _aliased(self._table(table_name(node)) if node.db else outer.named[node.name], node)
        elif isinstance(node, exp.Subquery) and (isinstance(node.this, exp.Table) or _is_join(node.this)):
            _allow(node, "this")
            rows = self._relation(node.this, outer, beside)
            rows = _aliased(rows, node) if node.alias else rows
        elif isinstance(node, exp.Unnest):
            scope, ordinal = beside.seeing([]), node.args.get("offset")
            feeds = _NONE.union(*(self._feeds(each, scope) for each in node.expressions))
            if not node.alias_column_names:
                raise UntraceableError
            names = node.alias_column_names + ([ordinal.name] if isinstance(ordinal, exp.Identifier) else [])
            rows = Rows(
                [Flow(name, feeds, _NONE, node.alias) for name in names], frozenset(scope.other_tables)
            )
        elif isinstance(node, exp.Lateral | exp.Table):
            _allow(node, "this")
            rows = _aliased(self._query(node.this, beside), node)
        else:
            rows = _aliased(self._query(node, outer), node)
        return self._joined(rows, node, outer)

    def _table(self, name: TableName) -> Rows:
        own = [(column, frozenset([(name, column)])) for column in self._columns_of(name)]
        return Rows([Flow(column, each, each) for column, each in own], frozenset([name]))

    def _steer(self, condition: exp.Expr, scope: _Scope) -> None:
        self.steers |= self._feeds(condition, scope, is_condition=True)

    def _feeds(self, value: exp.Expr, scope: _Scope, is_condition: bool = False) -> Columns:
        feeds: set[tuple[TableName, str]] = set()
        pending = [value]
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Query | exp.Values):
                rows = self._query(node, scope)
                scope.other_tables |= rows.tables
                feeds.update(
                    *(() if isinstance(node.parent, exp.Exists) else (each.feeds for each in rows.flows))
                )
            elif isinstance(node, exp.Column):
                feeds.update(*(flow.feeds for flow in _resolved(node, scope)))
            elif isinstance(node, exp.Table) or (
                isinstance(node, exp.Star) and not isinstance(node.parent, exp.Func)
            ):
                raise UntraceableError
            elif isinstance(node, exp.Window):
                # Like a key of GROUP BY, a column that partitions says only which rows are alike.
                keys = [(key, scope.only(key)) for key in node.args.get("partition_by") or ()]
                scope.partitions.append(_NONE.union(*(flow.copies for _, flow in keys if flow)))
                plain = [key for key, flow in keys if flow]
                pending += [each for each in node.iter_expressions() if not any(each is key for key in plain)]
            elif not (is_condition and isinstance(node, exp.Is) and scope.only(node.this)):
                pending += node.iter_expressions()
        return frozenset(feeds)


def equalities(condition: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """The pairs that are equal wherever the condition holds, both ways round."""
    for part in conjuncts(condition):
        if isinstance(part, exp.EQ):
            yield from ((part.this, part.expression), (part.expression, part.this))


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    pending = [condition]
    while pending:
        if isinstance(node := _unwrapped(pending.pop()), exp.And):
            pending += [node.expression, node.this]
        else:
            yield node


def _is_join(node: exp.Expr) -> bool:
    return not isinstance(node, exp.Select) and bool(node.args.get("joins"))


def _unwrapped(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _resolved(column: exp.Column, innermost: _Scope) -> list[Flow]:
    scope: _Scope | None = innermost
    found: list[Flow] = []
    # The first part of a longer name may be an inner column or an outer table.
    while scope and (column.table or not found):
        found += scope.matches(column)
        scope = scope.outer
    if found:
        return found
    # A lambda's parameter has the values of its call's other arguments.
    function = column.find_ancestor(exp.Lambda)
    while function and column.parts[0].name not in {each.name for each in function.expressions}:
        function = function.find_ancestor(exp.Lambda)
    if function is None:
        raise UntraceableError
    return []


def _either(first: Flow, second: Flow, of_first: Rows, of_second: Rows) -> Flow:
    """A column that has the value of one or the other."""
    copies = (
        column
        for column in first.copies | second.copies
        if (column in first.copies or column[0] not in of_first.tables)
        and (column in second.copies or column[0] not in of_second.tables)
    )
    return first._replace(feeds=first.feeds | second.feeds, copies=frozenset(copies))


def _aliased(rows: Rows, node: exp.Expr) -> Rows:
    names: list[str | None] = [*node.alias_column_names] or [flow.name for flow in rows.flows]
    if len(names) != len(rows.flows):
        raise UntraceableError
    qualifier = node.alias or (node.name if isinstance(node, exp.Table) else None)
    flows = [
        flow._replace(name=name, qualifier=qualifier) for flow, name in zip(rows.flows, names, strict=True)
    ]
    return Rows(flows, rows.tables)


def _allow(node: exp.Expr, *known: str) -> None:
    if clauses(node) - _AROUND - set(known):
        raise UntraceableError

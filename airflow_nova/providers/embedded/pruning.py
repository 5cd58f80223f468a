"""Which files and columns of a table one mention of it needs. The query still applies its own conditions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from pyiceberg.schema import Schema
from pyiceberg.types import NestedField
from sqlglot import exp

from airflow_nova.providers.embedded.file_tests import FileTest, Range, Specs, holds_null, holds_value
from airflow_nova.providers.embedded.literals import literal_value

_MIRRORED: dict[type, type] = {
    exp.EQ: exp.EQ,
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
}
_MAX_LISTED_VALUES = 200


def file_test(mention: exp.Table, schema: Schema, specs: Specs) -> FileTest:
    """False only for a file that has no row which could change the query's answer."""
    holder, tests = mention.parent, list[FileTest | None]()
    if select := _plain_reader(mention):
        # In `a JOIN b RIGHT JOIN c ON ... ON ...`, the second join hangs on `b`.
        joins = [*(select.args.get("joins") or ()), *(mention.args.get("joins") or ())]
        conditions = _Conditions(mention, schema, specs, joins)
        if where := select.args.get("where"):
            tests.append(conditions.test(where.this))
        if isinstance(holder, exp.Join) and holder.side in ("", "LEFT") and (on := holder.args.get("on")):
            tests.append(conditions.test(on))
    known = [test for test in tests if test]
    return lambda file: all(test(file) for test in known)


def columns_named(mention: exp.Table) -> set[str] | None:
    """Every name in the query, which includes the columns that it reads. None if it may read any."""
    query = mention.root()
    has_star = any(not isinstance(star.parent, exp.Func) for star in query.find_all(exp.Star))
    if has_star or not _plain_reader(mention):
        return None
    return {each.name for each in query.find_all(exp.Identifier)}


def _plain_reader(mention: exp.Table) -> exp.Select | None:
    """The SELECT that sees the table's columns under their own names."""
    holder = mention.parent
    select = holder.parent if isinstance(holder, exp.From | exp.Join) else None
    return select if isinstance(select, exp.Select) and not mention.alias_column_names else None


class _Conditions:
    def __init__(self, mention: exp.Table, schema: Schema, specs: Specs, joins: list[exp.Join]) -> None:
        # After USING, the name stands for the columns of both sides, and `table.name` for an outer query's.
        shared = {column.name for join in joins for column in join.args.get("using") or ()}
        self._fields = {
            field.name.lower(): field
            for field in schema.fields
            if field.field_type.is_primitive and field.name.lower() not in shared
        }
        self._specs = specs
        self._qualifiers = {mention.alias_or_name, ""}
        # An outer join makes NULLs of the rows that it does not find.
        self._nulls_are_stored = not any(join.side for join in joins)

    def test(self, condition: exp.Expr) -> FileTest | None:
        """None if the condition may be true in any file."""
        condition = condition.unnest()
        if isinstance(condition, exp.And | exp.Or):
            parts = [self.test(part) for part in condition.flatten()]
            known = [part for part in parts if part]
            if not known or (isinstance(condition, exp.Or) and len(known) < len(parts)):
                return None
            combine = all if isinstance(condition, exp.And) else any
            return lambda file: combine(test(file) for test in known)
        is_negated = isinstance(condition, exp.Not)
        inner = condition.this.unnest() if is_negated else condition
        if (
            isinstance(inner, exp.Is)
            and isinstance(inner.expression, exp.Null)
            and (field := self._field(inner.this))
        ):
            if is_negated != bool(inner.args.get("negate")):
                return holds_value(field, self._specs)
            return holds_null(field) if self._nulls_are_stored else None
        for column, limits in _limits(condition):
            if (field := self._field(column)) and (ranges := _ranges(field, limits)) is not None:
                return holds_value(field, self._specs, ranges)
        return None

    def _field(self, node: exp.Expr) -> NestedField | None:
        is_ours = isinstance(node, exp.Column) and not node.db and node.table in self._qualifiers
        return self._fields.get(node.name) if is_ours else None


_Limits = list[list[tuple[type, exp.Expr]]]
"""Alternatives, each of comparisons that must all hold."""


def _limits(condition: exp.Expr) -> Iterator[tuple[exp.Expr, _Limits]]:
    given = {key for key, value in condition.args.items() if value}
    if type(condition) in _MIRRORED:
        yield condition.this, [[(type(condition), condition.expression)]]
        yield condition.expression, [[(_MIRRORED[type(condition)], condition.this)]]
    elif isinstance(condition, exp.Between) and given == {"this", "low", "high"}:
        yield condition.this, [[(exp.GTE, condition.args["low"]), (exp.LTE, condition.args["high"])]]
    elif isinstance(condition, exp.In) and given == {"this", "expressions"}:
        yield condition.this, [[(exp.EQ, each)] for each in condition.expressions]


def _ranges(field: NestedField, limits: _Limits) -> list[Range] | None:
    ranges: list[Range] = []
    for comparisons in limits:
        low = high = None
        for operator, node in comparisons:
            value = literal_value(node, field.field_type)
            if value is None:
                return None
            if operator in (exp.EQ, exp.GT, exp.GTE):
                low = _nearest(value, 1, is_strict=operator is exp.GT)
            if operator in (exp.EQ, exp.LT, exp.LTE):
                high = _nearest(value, -1, is_strict=operator is exp.LT)
        ranges.append((low, high))
    if len(ranges) > _MAX_LISTED_VALUES:
        return [(min(low for low, _ in ranges), max(high for _, high in ranges))]
    return ranges


def _nearest(value: Fraction | bytes, direction: int, *, is_strict: bool) -> int | bytes:
    """The first whole number that passes the comparison."""
    if isinstance(value, bytes):
        return value
    return direction * (math.floor(direction * value) + 1 if is_strict else math.ceil(direction * value))

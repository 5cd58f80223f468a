"""Conditions that cannot fail on any row. Only those may meet a row before its filter has passed it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from decimal import Decimal

from sqlglot import exp

from airflow_nova.resources.names import quote_identifier
from airflow_nova.resources.statements.grammar import precision_and_scale
from airflow_nova.resources.statements.row_changes import clauses

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
_NESTED = ("array", "map", "row")
_DECIMAL = re.compile(r"decimal\((\d+),(\d+)\)")


def is_leakproof(condition: exp.Expr, columns: Mapping[str, Mapping[str, str]]) -> bool:
    """Whether it only makes comparisons that convert no column.

    `columns` has the type of each column that it may name, by qualifier; the empty one is for bare names.
    """

    def kind(node: exp.Expr) -> str | None:
        is_plain = isinstance(node, exp.Column) and not node.db
        return columns.get(node.text("table"), {}).get(node.name) if is_plain else None

    def compares(column: exp.Expr, *others: exp.Expr) -> bool:
        found = kind(column)
        return found is not None and all(
            _fits(other, found) or (kind(other) == found and not found.startswith(_NESTED))
            for other in others
        )

    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.And | exp.Or | exp.Not | exp.Paren):
            pending += node.iter_expressions()
            continue
        if isinstance(node, _COMPARISONS):
            is_safe = compares(node.this, node.expression) or compares(node.expression, node.this)
        elif isinstance(node, exp.In) and clauses(node) == {"this", "expressions"}:
            is_safe = compares(node.this, *node.expressions)
        elif isinstance(node, exp.Between) and clauses(node) == {"this", "low", "high"}:
            is_safe = compares(node.this, node.args["low"], node.args["high"])
        elif isinstance(node, exp.Is):
            is_safe = compares(node.this) and isinstance(node.expression, exp.Null)
        else:
            is_safe = isinstance(node, exp.Boolean) or kind(node) == "boolean"
        if not is_safe:
            return False
    return True


def select_is_leakproof(select: exp.Expr, types_of: Callable[[exp.Table], Mapping[str, str] | None]) -> bool:
    """Whether it reads nothing but tables, and has no other conditions. A view's types are None."""
    joins, source = select.args.get("joins") or [], select.args.get("from_")
    if not source or select.args.get("having") or len(list(select.find_all(exp.Query))) > 1:
        return False
    columns: dict[str, Mapping[str, str]] = {}
    bare: dict[str, str] = {}
    for table in (each.this for each in (source, *joins)):
        is_plain = (
            isinstance(table, exp.Table) and table.db and clauses(table) <= {"this", "db", "catalog", "alias"}
        )
        types = types_of(table) if is_plain and not table.alias_column_names else None
        if types is None or table.alias_or_name in columns:
            return False
        columns[table.alias_or_name] = types
        # A name that two tables give different types is of no known type.
        bare |= {name: kind if bare.get(name, kind) == kind else "" for name, kind in types.items()}
    columns[""] = {name: kind for name, kind in bare.items() if kind}
    conditions = [join.args["on"] for join in joins if join.args.get("on")]
    conditions += [where.this] if (where := select.args.get("where")) else []
    for key in (each.name for join in joins for each in join.args.get("using") or ()):
        conditions.append(exp.column(key).eq(exp.column(key)))
    return not any(join.method for join in joins) and all(is_leakproof(each, columns) for each in conditions)


def unqualified(condition: exp.Expr) -> str:
    """A leakproof condition as SQL, with its columns under their own names alone."""

    def bare(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Cast):
            return exp.var(f"{'DATE' if node.to.this == exp.DType.DATE else 'TIMESTAMP'} '{node.name}'")
        return exp.var(quote_identifier(node.name)) if isinstance(node, exp.Column) else node

    return f"({condition.transform(bare).sql('trino', comments=False)})"


def _fits(constant: exp.Expr, kind: str) -> bool:
    if kind == "varchar":
        return constant.is_string
    if kind == "boolean":
        return isinstance(constant, exp.Boolean)
    if kind.startswith(("date", "timestamp")):
        return _is_moment(constant, may_have_time=kind != "date")
    number = constant.unnest()
    number = number.this if isinstance(number, exp.Neg) else number
    if not (isinstance(number, exp.Literal) and number.is_number and re.fullmatch(r"[0-9.]+", number.name)):
        return False
    digits, scale = precision_and_scale(Decimal(number.name))
    if decimal := _DECIMAL.fullmatch(kind):
        return scale <= int(decimal[2]) and max(digits - scale, 19) + int(decimal[2]) <= 38
    return kind in ("double", "real") or (kind in ("integer", "bigint") and scale == 0 and digits <= 18)


def _is_moment(constant: exp.Expr, may_have_time: bool) -> bool:
    if type(constant) is not exp.Cast or not constant.this.is_string or constant.to.expressions:
        return False
    form = {exp.DType.DATE: r"\d{4}-\d\d-\d\d"}
    if may_have_time:
        form[exp.DType.TIMESTAMP] = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,3})?"
    return constant.to.this in form and bool(re.fullmatch(form[constant.to.this], constant.name))

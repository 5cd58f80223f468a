"""One expression in Trino's dialect, over the columns of one row. It can reach no table, file or setting."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import coerce
from airflow_nova.providers.dialect.expressions import compile_value
from airflow_nova.providers.dialect.scope import Field, Scope, Statement
from airflow_nova.providers.dialect.types import BOOLEAN, UNKNOWN, VARCHAR, parse_type, quote_name
from airflow_nova.providers.dialect.values import Value
from airflow_nova.resources.recipe import Rule
from airflow_nova.resources.statements.parser import parse
from airflow_nova.resources.statements.row_changes import clauses

VALUE = "value"
# A bare `timestamp` in a recipe keeps microseconds, but only milliseconds in Trino.
_MOMENT = re.compile(r"^(time|timestamp)\b(?!\()")


class Expression(NamedTuple):
    sql: str
    """DuckDB's."""
    columns: tuple[str, ...]
    """Those that it reads."""

    @property
    def is_volatile(self) -> bool:
        return "random()" in self.sql or "uuid()" in self.sql


class SqlRule(NamedTuple):
    type: str
    """In which it takes the value."""
    valid: Expression | None
    value: Expression | None


def compile_expression(
    text: str,
    types: Mapping[str, str],
    params: Mapping[str, exp.Expr] | None = None,
    *,
    is_condition: bool = False,
) -> Expression:
    """`types` gives each column's type, and `params` what each `:name` stands for."""
    node = read_expression(text, params or {})
    named = {part.name for column in node.find_all(exp.Column) for part in column.parts}
    columns = tuple(sorted(named & types.keys()))
    fields = [Field(name, Value(quote_name(name), parse_type(precise(types[name])))) for name in columns]
    try:
        value = compile_value(node, Scope(Statement(_no_queries, _no_queries)).seeing(fields))
    except RecursionError:
        raise SqlError("The expression is too complex; split it up.") from None
    if is_condition and value.type not in (BOOLEAN, UNKNOWN):
        raise SqlError(f"A condition is needed, and this gives {value.type}; compare it with something.")
    if value.type == UNKNOWN:
        value = coerce(value, BOOLEAN if is_condition else VARCHAR)
    if value.type.holds("days", "months", "unknown"):
        raise SqlError(f"A column cannot hold {value.type}; CAST it, or use date_diff.")
    return Expression(f"CAST({value.sql} AS {value.type.duckdb})", columns)


def read_expression(text: str, params: Mapping[str, exp.Expr]) -> exp.Expr:
    try:
        query = parse(f"SELECT {text}")
    except SqlError as error:
        raise SqlError(_without_place(error)) from None
    if not isinstance(query, exp.Select) or clauses(query) != {"expressions"} or len(query.expressions) != 1:
        raise SqlError("One expression is needed here, and nothing more.")
    for placeholder in list(query.find_all(exp.Placeholder)):
        if placeholder.name not in params:
            raise SqlError(f"No parameter is named {placeholder.name}; declare it, or remove the colon.")
        placeholder.replace(params[placeholder.name].copy())
    for node in query.walk():
        node.meta.pop("line", None)  # Positions would count the SELECT, which the user did not write.
    expression: exp.Expr = query.expressions[0]
    return expression


def compile_rule(rule: Rule, element_type: str) -> SqlRule:
    def compiled(kind: str) -> SqlRule:
        valid = compile_expression(rule.valid, {VALUE: kind}, is_condition=True) if rule.valid else None
        return SqlRule(kind, valid, compile_expression(rule.value, {VALUE: kind}) if rule.value else None)

    try:
        return compiled(rule.type or "varchar")
    except SqlError:
        return compiled(rule.type or element_type)


def precise(column_type: str) -> str:
    return _MOMENT.sub(r"\1(6)", column_type)


def _without_place(error: SqlError) -> str:
    return re.sub(r"^line \d+:\d+: ", "", str(error))


def _no_queries(*_: object) -> NoReturn:
    raise SqlError("An expression sees one row, and cannot hold a query; use a reference list or a lookup.")

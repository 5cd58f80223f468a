"""Subqueries inside expressions."""

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import unify
from airflow_nova.providers.dialect.comparisons import group_key, holds_null, require_order
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.scope import Scope
from airflow_nova.providers.dialect.special_forms import make_row
from airflow_nova.providers.dialect.types import BOOLEAN, FLOATS
from airflow_nova.providers.dialect.values import Value, fill, refusing


def _as_column(node: exp.Expr, scope: Scope) -> tuple[Value, str]:
    """A subquery as one column, which is a row if there are several; and the FROM item that has it."""
    if scope.lambdas:
        raise SqlError("A lambda cannot hold a subquery.")
    query = scope.statement.compile_query(node, scope)
    columns = [Value(f"q.c{i}", output.type) for i, output in enumerate(query.outputs)]
    return columns[0] if len(columns) == 1 else make_row(columns), f"({query.sql}) AS q"


def _against(value: Value, node: exp.Expr, scope: Scope) -> tuple[Value, Value, str]:
    candidate, source = _as_column(node, scope)
    value, candidate = unify([group_key(value), candidate], "A comparison with a subquery")
    return value, candidate, source


def is_in(value: Value, node: exp.Expr, scope: Scope) -> Value:
    value, candidate, source = _against(value, node, scope)
    if not value.type.parts:
        return Value(f"({value.sql} IN (SELECT {candidate.sql} FROM {source}))", BOOLEAN)
    if any(part.parts for part in value.type.parts):
        raise RefusedError(f"IN with a subquery on the type {value.type}")
    # Inside a list, DuckDB takes inner NULLs as equal. Whether Trino does depends on its plan.
    left, right = (fill("CASE WHEN $0 IS NOT NULL THEN [$0] END", side) for side in (value, candidate))
    found = Value(f"({left} IN (SELECT {right} FROM {source}))", BOOLEAN)
    what = "IN with a subquery, where a row or array that holds NULL finds its like (use EXISTS)"
    return Value(f"({fill(refusing('$1', f'{holds_null(value.type)} AND $1', what), value, found)})", BOOLEAN)


def scalar(node: exp.Subquery, scope: Scope) -> Value:
    column, source = _as_column(node, scope)
    return Value(f"(SELECT {column.sql} FROM {source})", column.type)


def exists(node: exp.Exists, scope: Scope) -> Value:
    return Value(f"(EXISTS (SELECT 1 FROM {_as_column(node.this, scope)[1]}))", BOOLEAN)


def quantified(operator: str, value: Value, right: exp.Any | exp.All, scope: Scope) -> Value:
    if (operator, right.key) in (("=", "any"), ("<>", "all")):
        return Value(f"({'NOT ' if operator == '<>' else ''}{is_in(value, right.this, scope).sql})", BOOLEAN)
    value, candidate, source = _against(value, right.this, scope)
    if operator in ("=", "<>") or value.type.parts or value.type.name in FLOATS:
        raise RefusedError(f"{operator} {right.key.upper()} on the type {value.type}")
    require_order(value.type, right.key.upper())
    return Value(
        f"({value.sql} {operator} {right.key.upper()} (SELECT {candidate.sql} FROM {source}))", BOOLEAN
    )

"""Comparisons. In Trino nothing equals NaN, and a NULL inside an array or row makes equality unknown."""

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import unify
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import BOOLEAN, FLOATS, Type
from airflow_nova.providers.dialect.values import (
    Value,
    field_of,
    fill,
    fresh_variables,
    refusing,
    through_variables,
)


def require_order(kind: Type, where: str) -> None:
    if kind.holds("map", "json"):
        raise SqlError(f"{where} needs values that have an order, and {kind} has none.")


def sort_key(value: Value, where: str) -> str:
    require_order(value.type, where)
    return _without_inner_nulls(value)


def group_key(value: Value) -> Value:
    """DuckDB tells maps apart by the order of their entries."""
    if value.type.holds("map"):
        raise RefusedError(f"grouping or comparing values of the type {value.type}")
    return value


def _without_inner_nulls(value: Value) -> str:
    """Trino fails on an inner NULL only if its comparison gets that far."""
    kind = value.type
    if not kind.parts:
        return value.sql
    if any(part.parts for part in kind.parts):
        raise RefusedError(f"ordering values of the type {kind}")
    return fill(refusing("$0", holds_null(kind), "ordering arrays or rows that hold NULL"), value)


def holds_null(kind: Type) -> str:
    """A template: whether the array or row `$0` has a NULL directly inside it."""
    if kind.name == "array":
        return "list_count($0) < len($0)"
    fields = " OR ".join(f"struct_extract_at($0, {i + 1}) IS NULL" for i in range(len(kind.parts)))
    return f"$0 IS NOT NULL AND ({fields})"


def _may_be_nan(value: Value) -> bool:
    return value.type.name in FLOATS and value.constant is None


def compare(operator: str, left: Value, right: Value) -> Value:
    if operator in (">", ">="):
        left, right, operator = right, left, operator.replace(">", "<")
    # DuckDB takes NaN as the greatest number, so only a NaN on the right can make it say true.
    exact = not _may_be_nan(right) or (operator in ("=", "<>") and not _may_be_nan(left))
    left, right = unify([group_key(left), group_key(right)], "A comparison")
    if operator in ("<", "<="):
        if left.type.parts and left.type.holds(*FLOATS):
            raise RefusedError(f"ordering values of the type {left.type}")
        left, right = (side._replace(sql=sort_key(side, "A comparison")) for side in (left, right))
    elif left.type.parts:
        equal = through_variables(_equal_parts, left, right)
        return Value(f"({equal})" if operator == "=" else f"(NOT {equal})", BOOLEAN)
    if exact:
        return Value(f"({left.sql} {operator} {right.sql})", BOOLEAN)
    test = f"($0 {operator.replace('<>', '=')} $1 AND (NOT isnan($1) OR $0 IS NULL))"
    return Value(fill(f"(NOT {test})" if operator == "<>" else test, left, right), BOOLEAN)


def _equal_parts(left: Value, right: Value) -> str:
    if left.type.name == "row":
        tests = [compare("=", field_of(left, i), field_of(right, i)).sql for i in range(len(left.type.parts))]
        return f"({' AND '.join(tests)})"
    element, index = fresh_variables([left.type.parts[0]] * 2, left, right)
    other = Value(f"{right.sql}[{index.sql}]", element.type)
    # 0, 1 and 2 for false, unknown and true, so that the least is the answer.
    rank = f"coalesce(2 * CAST({compare('=', element, other).sql} AS INTEGER), 1)"
    least = f"list_min(list_transform({left.sql}, lambda {element.sql}, {index.sql}: {rank}))"
    return (
        f"CASE len({left.sql}) = len({right.sql}) WHEN false THEN false"
        f" WHEN true THEN nullif(coalesce({least}, 2), 1) = 2 END"
    )


def distinct_from(left: Value, right: Value, *, negated: bool) -> Value:
    left, right = unify([group_key(left), group_key(right)], "IS DISTINCT FROM")
    return Value(f"({left.sql} IS {'NOT ' if negated else ''}DISTINCT FROM {right.sql})", BOOLEAN)


def between(value: Value, low: Value, high: Value) -> Value:
    value, low, high = unify([value, low, high], "BETWEEN")
    if value.type.parts or _may_be_nan(low) or _may_be_nan(high):
        both = through_variables(
            lambda v, a, b: f"({compare('<=', a, v).sql} AND {compare('<=', v, b).sql})", value, low, high
        )
        return Value(both, BOOLEAN)
    require_order(value.type, "BETWEEN")
    return Value(f"({value.sql} BETWEEN {low.sql} AND {high.sql})", BOOLEAN)


def is_in(value: Value, options: list[Value]) -> Value:
    value, *options = unify([value, *options], "IN")
    if value.type.parts or any(map(_may_be_nan, options)):
        tests = through_variables(
            lambda v, *rest: " OR ".join(compare("=", v, other).sql for other in rest), value, *options
        )
        return Value(f"({tests})", BOOLEAN)
    return Value(f"({value.sql} IN ({', '.join(option.sql for option in options)}))", BOOLEAN)

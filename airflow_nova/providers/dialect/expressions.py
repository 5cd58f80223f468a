"""Expressions, one rule for each kind of node. A node without a rule is refused."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import calls, literals, subqueries
from airflow_nova.providers.dialect.casts import cast, coerce, unify
from airflow_nova.providers.dialect.comparisons import (
    between,
    compare,
    distinct_from,
    is_in,
)
from airflow_nova.providers.dialect.functions import apply
from airflow_nova.providers.dialect.refusals import RefusedError, allow_only, spelling
from airflow_nova.providers.dialect.scope import Scope
from airflow_nova.providers.dialect.special_forms import case, make_array, make_row, try_cast
from airflow_nova.providers.dialect.types import BOOLEAN, FLOATS, UNKNOWN, Type, parse_type
from airflow_nova.providers.dialect.values import Value, field_of, through_variables, typed

MAX_STEPS = 500_000

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_PREDICATES = (*_COMPARISONS, exp.Is, exp.In, exp.Between, exp.Like, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Not)
_CLOCKS = {
    exp.CurrentDate: "current_date",
    exp.CurrentTimestamp: "current_timestamp",
    exp.Localtimestamp: "localtimestamp",
}
_EXTRACTED = (
    *("year", "quarter", "month", "week", "day", "day_of_month", "day_of_week", "dow", "day_of_year", "doy"),
    *("year_of_week", "yow", "hour", "minute", "second", "timezone_hour", "timezone_minute"),
)


def compile_value(node: exp.Expr, scope: Scope) -> Value:
    scope.statement.steps += 1
    if scope.statement.steps > MAX_STEPS:
        raise SqlError("The statement is too complex; split it up.")
    grouping = scope.grouping
    loose = len(grouping.loose) if grouping else 0
    try:
        if type(node) not in _RULES:
            raise RefusedError(spelling(node))
        value = _RULES[type(node)](node, scope)
    except SqlError as error:
        raise located(error, node) from None
    if grouping and value.constant is None and (key := grouping.keys.get(value.sql)):
        del grouping.loose[loose:]
        return Value(grouping.read(key), value.type)
    return value


def compile_condition(node: exp.Expr, scope: Scope, where: str) -> str:
    value = compile_value(node, scope)
    if value.type not in (BOOLEAN, UNKNOWN):
        raise located(SqlError(f"{where} needs a boolean, and found {value.type}."), node)
    return coerce(value, BOOLEAN).sql


def located(error: SqlError, node: exp.Expr) -> SqlError:
    """Puts the line and column of the node's first token before the message, unless it has them."""
    if not str(error).startswith("line ") and (
        tokens := [part.meta for part in node.walk() if "line" in part.meta]
    ):
        first = min(tokens, key=lambda token: token["start"])
        error.args = (
            f"line {first['line']}:{max(1, first['col'] - first['end'] + first['start'])}: {error}",
        )
    return error


def name_parts(node: exp.Column) -> tuple[str, ...]:
    allow_only(node, "this", "table", "db", "catalog")
    return tuple(part.name for part in node.parts)


def _column(node: exp.Column, scope: Scope) -> Value:
    """In `a.b.c`, the longest start that names a column wins, and the rest are fields of rows."""
    parts = name_parts(node)
    for length in range(len(parts), 0, -1):
        if value := scope.find(parts[: length - 1], parts[length - 1], node):
            for label in parts[length:]:
                value = _field(value, label)
            return value
    raise SqlError(f"The column '{'.'.join(parts)}' cannot be resolved; check its spelling and its table.")


def _field(value: Value, label: str) -> Value:
    if label not in value.type.labels:
        raise SqlError(f"A value of the type {value.type} has no field '{label}'.")
    return field_of(value, value.type.labels.index(label))


def _dot(node: exp.Dot, scope: Scope) -> Value:
    if not isinstance(node.expression, exp.Identifier):
        raise RefusedError(spelling(node))
    return _field(compile_value(node.this, scope), node.name)


def _all(scope: Scope, *nodes: exp.Expr | None) -> list[Value]:
    return [compile_value(node, scope) for node in nodes if node]


def _subscript(node: exp.Bracket, scope: Scope) -> Value:
    container, *indexes = _all(scope, node.this, *node.expressions)
    if container.type.name != "row":
        return apply("[]", [container, *indexes])
    if [index.constant for index in indexes] not in [[i + 1] for i in range(len(container.type.parts))]:
        raise SqlError(f"A row's subscript is a number from 1 to {len(container.type.parts)}.")
    return field_of(container, int(indexes[0].constant) - 1)


def _negation(node: exp.Neg, scope: Scope) -> Value:
    if isinstance(node.this, exp.Literal) and node.this.is_number:
        return literals.number(f"-{node.this.name}")
    return apply("-", _all(scope, node.this))


def _chain(node: exp.Binary) -> list[exp.Expr]:
    """The operands of `a OR b OR c...`, without recursion, as generated SQL has thousands."""
    operands, first = [node.expression], node.this
    while type(first) is type(node):
        operands.append(first.expression)
        first = first.this
    return [first, *reversed(operands)]


def _logical(node: exp.Connector, scope: Scope) -> Value:
    word = node.key.upper()
    return Value(
        f"({f' {word} '.join(compile_condition(part, scope, word) for part in _chain(node))})", BOOLEAN
    )


def _operands(scope: Scope, *nodes: exp.Expr) -> list[Value]:
    if any(isinstance(node, _PREDICATES) for node in nodes):
        raise SqlError("Comparisons cannot be chained; put the inner one in brackets.")
    return _all(scope, *nodes)


def _comparison(node: exp.Binary, scope: Scope) -> Value:
    operator, right = _COMPARISONS[type(node)], node.expression
    if not isinstance(right, exp.Any | exp.All):
        return compare(operator, *_operands(scope, node.this, right))
    return subqueries.quantified(operator, _operands(scope, node.this)[0], right, scope)


def _in(node: exp.In, scope: Scope) -> Value:
    allow_only(node, "this", "expressions", "query")
    (value,), options = _operands(scope, node.this), node.expressions
    query = node.args.get("query") or next((item for item in options if isinstance(item, exp.Values)), None)
    if (
        query
        and isinstance(query.this, exp.Subquery)
        and not any(map(query.this.args.get, exp.QUERY_MODIFIERS))
    ):
        return compare("=", value, compile_value(query.this, scope))  # In double brackets it is one value.
    if query:
        return subqueries.is_in(value, query, scope)
    if not options:
        raise SqlError("IN needs at least one value.")
    return is_in(value, _all(scope, *options))


def _between(node: exp.Between, scope: Scope) -> Value:
    allow_only(node, "this", "low", "high")
    return between(*_operands(scope, node.this, node.args["low"], node.args["high"]))


def _is_null(node: exp.Is, scope: Scope) -> Value:
    if not isinstance(node.expression, exp.Null):
        raise SqlError("Trino has only IS NULL and IS DISTINCT FROM; compare with = instead.")
    negation = "NOT " if node.args.get("negate") else ""
    return Value(f"({_operands(scope, node.this)[0].sql} IS {negation}NULL)", BOOLEAN)


def _like(node: exp.Like | exp.Escape, scope: Scope) -> Value:
    like, escape = (node.this, [node.expression]) if isinstance(node, exp.Escape) else (node, [])
    if not isinstance(like, exp.Like):
        raise RefusedError(spelling(node))
    matches = apply("LIKE", _operands(scope, like.this, like.expression, *escape))
    return Value(f"(NOT {matches.sql})", BOOLEAN) if like.args.get("negate") else matches


def _case(node: exp.Case, scope: Scope) -> Value:
    branches = node.args["ifs"]
    results = _all(
        scope, *(branch.args["true"] for branch in branches), node.args.get("default") or exp.Null()
    )
    if not node.this:
        return case([compile_condition(branch.this, scope, "WHEN") for branch in branches], results)
    subject, *options = unify(_all(scope, node.this, *(branch.this for branch in branches)), "CASE")
    if subject.type.parts or subject.type.name in FLOATS:
        equal = through_variables(
            lambda s, *rest: f"[{', '.join(compare('=', s, o).sql for o in rest)}]", subject, *options
        )
        return case([str(i + 1) for i in range(len(options))], results, f"list_position({equal}, true)")
    return case([option.sql for option in options], results, subject.sql)


def _type(node: exp.Expr) -> Type:
    if not isinstance(node, exp.DataType):
        raise RefusedError(f"the type {spelling(node)}")
    return parse_type(node.sql("trino", comments=False))


def _cast(node: exp.Cast, scope: Scope) -> Value:
    allow_only(node, "this", "to", "safe")
    value, target = compile_value(node.this, scope), _type(node.args["to"])
    return try_cast(value, target) if isinstance(node, exp.TryCast) else cast(value, target)


def _array(node: exp.Array, scope: Scope) -> Value:
    return make_array(_all(scope, *node.expressions))


def _extract(node: exp.Extract, scope: Scope) -> Value:
    if node.name.lower() not in _EXTRACTED:
        raise SqlError(f"EXTRACT has no field {node.name}; choose from {', '.join(_EXTRACTED)}.")
    return apply(node.name.lower(), _all(scope, node.expression))


def _trim(node: exp.Trim, scope: Scope) -> Value:
    allow_only(node, "this", "expression", "position")
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(
        node.text("position").upper() or node.args.get("position") or "", "trim"
    )
    return apply(name, _all(scope, node.this, node.expression))


def _function(name: str, *arguments: str, flags: tuple[str, ...] = ()) -> Callable[[exp.Expr, Scope], Value]:
    """The rule for syntax that stands for a call."""

    def rule(node: exp.Expr, scope: Scope) -> Value:
        allow_only(node, *arguments, *flags)
        return apply(name, _all(scope, *map(node.args.get, arguments)))

    return rule


_RULES: dict[type[exp.Expr], Callable[[Any, Scope], Value]] = {
    exp.Literal: lambda node, _: literals.string(node.name) if node.is_string else literals.number(node.name),
    exp.Null: lambda node, _: typed("NULL", UNKNOWN),
    exp.Boolean: lambda node, _: Value("true" if node.this else "false", BOOLEAN, bool(node.this)),
    exp.HexString: lambda node, _: literals.binary(node),
    exp.UnicodeString: lambda node, _: literals.unicode_string(node),
    exp.Interval: lambda node, _: literals.interval(node),
    exp.ParseJSON: lambda node, scope: apply("json_parse", _all(scope, node.this)),
    exp.Array: _array,
    exp.Tuple: lambda node, scope: make_row(_all(scope, *node.expressions)),
    exp.Column: _column,
    exp.Dot: _dot,
    exp.Bracket: _subscript,
    exp.Paren: lambda node, scope: compile_value(node.this, scope),
    exp.Neg: _negation,
    **{kind: _function(sign, "this", "expression", flags=("typed",)) for kind, sign in _ARITHMETIC.items()},
    exp.DPipe: lambda node, scope: apply("concat", _all(scope, node.this, node.expression)),
    exp.And: _logical,
    exp.Or: _logical,
    exp.Not: lambda node, scope: Value(f"(NOT {compile_condition(node.this, scope, 'NOT')})", BOOLEAN),
    **dict.fromkeys(_COMPARISONS, _comparison),
    exp.NullSafeEQ: lambda node, scope: distinct_from(
        *_operands(scope, node.this, node.expression), negated=True
    ),
    exp.NullSafeNEQ: lambda node, scope: distinct_from(
        *_operands(scope, node.this, node.expression), negated=False
    ),
    exp.Is: _is_null,
    exp.Between: _between,
    exp.In: _in,
    exp.Like: _like,
    exp.Escape: _like,
    exp.Exists: subqueries.exists,
    exp.Subquery: subqueries.scalar,
    exp.Case: _case,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Extract: _extract,
    exp.Trim: _trim,
    exp.Substring: _function("substring", "this", "start", "length"),
    exp.StrPosition: _function("strpos", "this", "substr"),
    exp.AtTimeZone: _function("AT TIME ZONE", "this", "zone", flags=("session_zone",)),
    **{kind: _function(name, "this") for kind, name in _CLOCKS.items()},
    **dict.fromkeys(calls.NODES, lambda node, scope: calls.compile_call(node, scope, compile_value)),
}

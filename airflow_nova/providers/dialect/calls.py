"""Calls: of scalar functions, with their lambdas; of aggregates; and over windows."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.comparisons import group_key, sort_key
from airflow_nova.providers.dialect.functions import AGGREGATES, WINDOW_FUNCTIONS, apply
from airflow_nova.providers.dialect.functions.signatures import Lambda, resolve
from airflow_nova.providers.dialect.refusals import RefusedError, allow_only, spelling
from airflow_nova.providers.dialect.scope import Scope
from airflow_nova.providers.dialect.special_forms import SPECIAL_FORMS
from airflow_nova.providers.dialect.types import BIGINT, BOOLEAN, INTEGER, INTEGER_DIGITS, UNKNOWN, Type
from airflow_nova.providers.dialect.values import Value, fill, typed

NODES = (exp.Anonymous, exp.GroupConcat, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.Window)

Compile = Callable[[exp.Expr, Scope], Value]

_AGGREGATE_CALL = re.compile(r"<<(\w+)\((.*?)\)>>")
_SIDES = ("PRECEDING", "ROW", "FOLLOWING")
_OFFSET_FUNCTIONS = ("first_value", "lag", "last_value", "lead", "nth_value")


@dataclass
class Call:
    name: str = ""
    arguments: list[exp.Expr] = field(default_factory=list)
    distinct: bool = False
    order: list[exp.Ordered] = field(default_factory=list)
    filter: exp.Expr | None = None
    nulls: str = ""
    window: exp.Window | None = None


def compile_call(node: exp.Expr, scope: Scope, compile_value: Compile) -> Value:
    call = _read_call(node)
    if call.nulls and not (call.window and call.name in _OFFSET_FUNCTIONS):
        raise SqlError(f"{call.name} does not take{call.nulls}.")
    if call.window:
        return _window_call(call, call.window, scope, compile_value)
    if call.name in AGGREGATES:
        return _aggregate(call, scope, compile_value)
    if call.name in WINDOW_FUNCTIONS:
        raise SqlError(f"{call.name} needs an OVER clause.")
    if call.name == "grouping":
        return _grouping(call, scope, compile_value)
    if call.distinct or call.order or call.filter:
        raise RefusedError(f"{call.name} as an aggregate")
    if call.name in SPECIAL_FORMS:
        counts, rule = SPECIAL_FORMS[call.name]
        if len(call.arguments) not in counts:
            raise SqlError(f"{call.name} cannot take {len(call.arguments)} arguments.")
        return rule(*(compile_value(argument, scope) for argument in call.arguments))
    if call.name == "normalize" and len(call.arguments) == 2:  # sqlglot reads the keyword as a column.
        raise RefusedError("normalize with a form (without one it gives NFC)")
    if not re.fullmatch(r"\w+", call.name):  # Operators are in the same tables.
        raise RefusedError(f"the function {call.name}")
    return apply(call.name, (_argument(argument, scope, compile_value) for argument in call.arguments))


def ordering(item: exp.Ordered) -> str:
    allow_only(item, "this", "desc", "nulls_first")
    return (
        f"{'DESC' if item.args.get('desc') else 'ASC'} NULLS "
        f"{'FIRST' if item.args.get('nulls_first') else 'LAST'}"
    )


def _read_call(node: exp.Expr) -> Call:
    """sqlglot spreads the clauses of a call around it and over its arguments."""
    call = Call()
    if isinstance(node, exp.Window):
        call.window, node = node, node.this
    while isinstance(node, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        if isinstance(node, exp.Filter):
            call.filter = node.expression.this
        else:
            call.nulls = " IGNORE NULLS" if isinstance(node, exp.IgnoreNulls) else " RESPECT NULLS"
        node = node.this
    if isinstance(node, exp.GroupConcat):
        allow_only(node, "this", "separator")
        if not isinstance(node.this, exp.Order):
            raise SqlError("listagg needs WITHIN GROUP (ORDER BY ...).")
        call.name, call.order = "listagg", node.this.expressions
        call.arguments = [node.this.this, node.args.get("separator") or exp.Literal.string("")]
    elif isinstance(node, exp.Anonymous):
        call.name, call.arguments = node.name.lower(), list(node.expressions)
    else:
        raise RefusedError(spelling(node))
    if call.arguments and isinstance(last := call.arguments[-1], exp.Order):
        call.arguments[-1], call.order = last.this, last.expressions
    if call.arguments and isinstance(first := call.arguments[0], exp.Distinct):
        call.arguments[:1], call.distinct = first.expressions, True
    if (
        call.name == "count"
        and len(call.arguments) == 1
        and isinstance(call.arguments[0], exp.Star)
        and not call.distinct
    ):
        call.arguments = []
    return call


def _argument(node: exp.Expr, scope: Scope, compile_value: Compile) -> Value | Lambda:
    if not isinstance(node, exp.Lambda):
        return compile_value(node, scope)
    names = [name.name for name in node.expressions]
    if len(set(names)) < len(names):
        raise SqlError("A lambda names one parameter twice.")
    generated = [f"p{scope.lambdas}_{i}" for i in range(len(names))]

    def body(types: list[Type]) -> Value:
        variables = {**scope.variables, **dict(zip(names, map(Value, generated, types), strict=True))}
        return compile_value(
            node.this, replace(scope, variables=variables, lambdas=scope.lambdas + 1, windows=None)
        )

    return Lambda(generated, body)


def _sort_keys(items: list[exp.Ordered], scope: Scope, compile_value: Compile) -> str:
    values = [(compile_value(item.this, scope), ordering(item)) for item in items]
    keys = [
        f"{sort_key(value, 'ORDER BY')} {direction}" for value, direction in values if value.constant is None
    ]
    return f" ORDER BY {', '.join(keys)}" if keys else ""


def _combine(call: Call, arguments: list[Value], place: Callable[[str, str], str]) -> Value:
    """Fills the function's template, with what `place` makes of each `<<name(arguments)>>` in it."""
    table = AGGREGATES if call.name in AGGREGATES else WINDOW_FUNCTIONS
    overload, arguments, result = resolve(call.name, table[call.name], arguments)
    expanded = overload.expand(arguments)
    template, result = (expanded.sql, expanded.type) if isinstance(expanded, Value) else (expanded, result)
    assert result

    def slot(found: re.Match[str]) -> str:
        inputs = ", ".join(fill(part, *arguments) for part in found[2].split("; "))
        parts.append(Value(place(found[1], inputs), UNKNOWN))
        return f"${len(arguments) + len(parts) - 1}"

    parts: list[Value] = []
    return typed(fill(_AGGREGATE_CALL.sub(slot, template), *arguments, *parts), result)


def _aggregate(call: Call, scope: Scope, compile_value: Compile) -> Value:
    grouping = scope.grouping
    if grouping is None or scope.lambdas:
        raise SqlError(
            f"The aggregate {call.name} belongs in SELECT, HAVING or ORDER BY, and not inside "
            "another or in a lambda."
        )
    rows = replace(scope, grouping=None, windows=None)
    arguments = [compile_value(argument, rows) for argument in call.arguments]
    tables = set(
        re.findall(r"\b[tg](\d+)(?:_\d+)?\.[ck]\d", " ".join(a.sql for a in arguments if a.constant is None))
    )
    if tables and max(map(int, tables)) < scope.depth:  # DuckDB would aggregate the outer query instead.
        raise RefusedError(f"{call.name} over only the columns of an outer query")
    distinct = "DISTINCT " if call.distinct and list(map(group_key, arguments)) else ""
    order = _sort_keys(call.order, rows, compile_value)
    condition = ""
    if call.filter:
        test = compile_value(call.filter, rows)
        if test.type != BOOLEAN:
            raise SqlError(f"FILTER needs a boolean, and found {test.type}.")
        condition = f" FILTER (WHERE {test.sql})"
    return _combine(
        call,
        arguments,
        lambda name, inputs: grouping.read(grouping.add(f"{name}({distinct}{inputs}{order}){condition}")),
    )


def _grouping(call: Call, scope: Scope, compile_value: Compile) -> Value:
    grouping = scope.grouping
    keys = [compile_value(argument, scope).sql.partition(".")[2] for argument in call.arguments]
    if grouping is None or not keys or not set(keys) <= set(grouping.keys.values()):
        raise SqlError("The arguments of GROUPING are columns of the query's GROUP BY.")
    return typed(
        grouping.read(grouping.add(f"grouping({', '.join(keys)})")), INTEGER if len(keys) < 32 else BIGINT
    )


def _window_call(call: Call, window: exp.Window, scope: Scope, compile_value: Compile) -> Value:
    if call.name not in AGGREGATES and call.name not in WINDOW_FUNCTIONS:
        raise RefusedError(f"the window function {call.name}")
    if scope.windows is None:
        raise SqlError(
            f"The window function {call.name} belongs in SELECT or ORDER BY, and not inside another."
        )
    if call.distinct or call.order or call.filter:
        raise SqlError("A window function takes no DISTINCT, ORDER BY or FILTER of its own.")
    clauses = _window_clauses(window, scope)
    if call.name in ("lag", "lead") and ("order" not in clauses or "spec" in clauses):
        raise SqlError(f"{call.name} needs a window with ORDER BY and without a frame.")
    rows = replace(scope, windows=None)
    keys = [group_key(compile_value(key, rows)).sql for key in clauses.get("partition_by", [])]
    order = clauses["order"].expressions if "order" in clauses else []
    over = f"PARTITION BY {', '.join(keys)}" if keys else ""
    over += _sort_keys(order, rows, compile_value)
    if "spec" in clauses:
        over += _frame(clauses["spec"], [item.this for item in order], lambda node: compile_value(node, rows))
    arguments = [compile_value(argument, rows) for argument in call.arguments]
    return _combine(call, arguments, lambda name, inputs: f"({name}({inputs}{call.nulls}) OVER ({over}))")


def _window_clauses(window: exp.Window, scope: Scope) -> dict:
    """Its own clauses, and those of the named window that it extends."""
    allow_only(window, "this", "partition_by", "order", "spec", "alias", "over")
    own = {key: window.args[key] for key in ("partition_by", "order", "spec") if window.args.get(key)}
    if not window.alias:
        return own
    named = dict(scope.windows or {})
    if window.alias not in named:
        raise SqlError(f"No window is named '{window.alias}'; define it in a WINDOW clause.")
    base = _window_clauses(named.pop(window.alias), replace(scope, windows=named))
    if "partition_by" in own or own.keys() & base.keys() or (own and "spec" in base):
        raise SqlError(f"A window can only add ORDER BY or a frame to '{window.alias}'.")
    return base | own


def _frame(spec: exp.WindowSpec, keys: list[exp.Expr], compile_value: Callable[[exp.Expr], Value]) -> str:
    allow_only(spec, "kind", "start", "start_side", "end", "end_side")
    kind = spec.text("kind").upper()

    def bound(end: str) -> str:
        offset, side = spec.args.get(end) or "CURRENT ROW", spec.text(f"{end}_side").upper()
        if isinstance(offset, str):
            return f"{offset.upper()} {side}"
        value = compile_value(offset)
        if not isinstance(value.constant, int | float | Decimal) or value.constant < 0:
            raise RefusedError("a frame offset that is not a literal of zero or more")
        if kind == "RANGE":
            sorted_by = [compile_value(key) for key in keys]
            if (
                len(keys) != 1
                or sorted_by[0].constant is not None
                or sorted_by[0].type.name in ("time", "timestamptz")
            ):
                raise RefusedError(
                    "a RANGE offset without one ORDER BY column that is a number, date or timestamp"
                )
            apply("+", [*sorted_by, value])
        elif value.type.name not in INTEGER_DIGITS or (kind == "GROUPS" and not keys):
            raise SqlError("ROWS and GROUPS count in whole numbers, and GROUPS needs ORDER BY.")
        return f"{value.sql} {side}"

    start, end = bound("start"), bound("end")
    first, last = (_SIDES.index(text.split()[-1]) for text in (start, end))
    if first > last or start == "UNBOUNDED FOLLOWING" or end == "UNBOUNDED PRECEDING":
        raise SqlError("This frame ends before it starts.")
    return f" {kind} BETWEEN {start} AND {end}"

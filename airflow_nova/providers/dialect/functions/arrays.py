"""Functions on arrays, with and without lambdas."""

from airflow_nova.providers.dialect.casts import cast, unify
from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import FLOATS, INTEGER_DIGITS, VARCHAR, array, row
from airflow_nova.providers.dialect.values import (
    Value,
    failing,
    fill,
    let,
    pack,
    refusing,
    separated,
    typed,
    unless_null,
)

_MAX_SEQUENCE = 10_000
_HAS_NULL = "list_count($0) < len($0)"
_LEFT_ONLY = "list_filter($0, lambda @y: list_position($1, @y) IS NULL)"
_POSITIONS = "generate_series(1, greatest(len($0), len($1)))"


def first_positions(items: str) -> str:
    """A template for where each value, NULL too, first occurs. Sorting keeps it fast on long arrays."""
    firsts = "list_filter(@sorted, lambda @e, @i: @i = 1 OR @e.v IS DISTINCT FROM @sorted[@i - 1].v)"
    return let(
        f"list_sort(list_transform({firsts}, lambda @e: @e.p))",
        sorted=f"list_sort(list_transform({items}, lambda @v, @p: struct_pack(v := @v, p := @p)))",
    )


def _distinct(items: str) -> str:
    """Keeps the order, and one NULL, which DuckDB's `list_distinct` does not."""
    return let(f"list_select(@all, {first_positions('@all')})", all=items)


def _common(items: str, others: str) -> str:
    return _distinct(f"list_filter({items}, lambda @y: list_position({others}, @y) IS NOT NULL)")


def _unless_nan(template: str, result: str) -> Body:
    """The second argument is searched for, and NaN is never found."""
    return lambda items, sought: (
        f"CASE WHEN isnan($1) THEN {result} ELSE {template} END" if sought.type.name in FLOATS else template
    )


def _extreme(items: Value, *, function: str) -> str:
    floats = function == "max" and items.type.parts[0].name in FLOATS  # NaN never wins in Trino.
    found = "-list_min(list_transform($0, lambda @x: -@x))" if floats else f"list_{function}($0)"
    return f"CASE WHEN NOT {_HAS_NULL} THEN {found} END"


def _join(items: Value, separator: Value, for_null: Value | None = None) -> Value:
    if items.type.parts[0].name not in (
        *INTEGER_DIGITS,
        "varchar",
        "decimal",
        "double",
        "boolean",
        "date",
        "unknown",
    ):
        raise RefusedError(f"array_join on {items.type}")
    texts = "list_transform($0, lambda @x: coalesce(@x, $2))" if for_null else "$0"
    arguments = [cast(items, array(VARCHAR)), separator, *filter(None, [for_null])]
    template = unless_null(separated(texts, "$1"), *range(len(arguments)))
    return typed(fill(template, *arguments), VARCHAR)


def _match(decisive: str, outcome: str, otherwise: str) -> str:
    """One element for which the test is `decisive` settles it; failing that, a NULL makes it unknown."""
    return let(
        f"CASE WHEN list_contains(@tests, {decisive}) THEN {outcome}"
        f" WHEN list_count(@tests) = len(@tests) THEN {otherwise} END",
        tests="list_transform($0, $1)",
    )


def _sequence(series: str, steps: str, backwards: str) -> str:
    limited = failing(
        series, f"{steps} >= {_MAX_SEQUENCE}", f"A sequence has at most {_MAX_SEQUENCE:,} entries."
    )
    return failing(limited, backwards, "The step of a sequence must lead from its start to its stop.")


def _stepped(span: str, step: str, stride: str = "") -> str:
    """`span` and `step` are numbers of one unit; `stride` is the step as an interval, for dates."""
    return _sequence(
        f"generate_series($0, $1, {stride or step})",
        f"{span} // {step}",
        f"{step} = 0 OR sign({span}) * sign({step}) < 0",
    )


def _by_months(start: Value, stop: Value, step: Value) -> Value:
    start, stop = unify([start, stop], "sequence")
    months = "(year($2) * 12 + month($2))"
    steps = f"date_sub('month', $0, $1) // {months}"
    series = f"list_transform(generate_series(0, {steps}), lambda @i: $0 + $2 * @i)"
    template = _sequence(
        series, steps, f"{months} = 0 OR sign(epoch_us($1) - epoch_us($0)) * sign({months}) < 0"
    )
    return typed(fill(template, start, stop, step), array(start.type))


def _by_time(start: Value, stop: Value, step: Value) -> Value:
    start, stop = unify([start, stop], "sequence")
    template = refusing(
        _BY_TIME, f"epoch_us($2) % {10 ** (6 - start.type.digits)} <> 0", "a step finer than its timestamps"
    )
    return typed(fill(template, start, stop, step), array(start.type))


def _zip(*arrays: Value) -> Value:
    kind = row(items.type.parts[0] for items in arrays)
    numbers = range(len(arrays))
    positions = f"generate_series(1, greatest({', '.join(f'len(${i})' for i in numbers)}))"
    template = f"list_transform({positions}, lambda @i: {pack(kind, [f'${i}[@i]' for i in numbers])})"
    return typed(fill(unless_null(template, *numbers), *arrays), array(kind))


_REPEATS = failing("range($1)", "$1 NOT BETWEEN 0 AND 100000", "The count of repeat is from 0 to 100,000.")
_UP_OR_DOWN = "CASE WHEN $0 <= $1 THEN 1 ELSE -1 END"
_BY_TIME = _stepped("(epoch_us($1) - epoch_us($0))", "epoch_us($2)", "$2")

FUNCTIONS: Table = {
    "[](array(T), bigint) -> T": failing(
        "$0[$1]",
        "$1 < 1 OR $1 > len($0)",
        "The subscript {} is outside an array of {}; element_at gives NULL instead.",
        "$1",
        "len($0)",
    ),
    "element_at(array(T), bigint) -> T": failing(
        "$0[$1]", "$1 = 0", "The first element of an array is 1, not 0."
    ),
    "cardinality(array(T)) -> bigint": "len($0)",
    "contains(array(E), E) -> boolean": _unless_nan(
        f"CASE WHEN list_contains($0, $1) THEN true WHEN NOT {_HAS_NULL} AND $1 IS NOT NULL THEN false END",
        f"CASE WHEN NOT {_HAS_NULL} THEN false END",
    ),
    "array_position(array(E), E) -> bigint": _unless_nan(
        unless_null("coalesce(list_position($0, $1), 0)", 0, 1), "0 * len($0)"
    ),
    "array_remove(array(E), E) -> array(E)": _unless_nan(
        unless_null("list_filter($0, lambda @x: @x IS DISTINCT FROM $1)", 1), "$0"
    ),
    "array_distinct(array(G)) -> array(G)": _distinct("$0"),
    "array_union(array(G), array(G)) -> array(G)": unless_null(_distinct("list_concat($0, $1)"), 0, 1),
    "array_intersect(array(G), array(G)) -> array(G)": (
        f"CASE WHEN len($0) < len($1) THEN {_common('$1', '$0')} WHEN len($0) >= len($1)"
        f" THEN {_common('$0', '$1')} END"
    ),
    "array_except(array(G), array(G)) -> array(G)": (
        f"CASE WHEN len($1) = 0 THEN $0 WHEN len($1) > 0 THEN {_distinct(_LEFT_ONLY)} END"
    ),
    "arrays_overlap(array(E), array(E)) -> boolean": unless_null(
        "CASE WHEN list_has_any($0, $1) THEN true WHEN len($0) = 0 OR len($1) = 0"
        " OR list_count($0) + list_count($1) = len($0) + len($1) THEN false END",
        0,
        1,
    ),
    "array_max(array(O)) -> O": lambda items: _extreme(items, function="max"),
    "array_min(array(O)) -> O": lambda items: _extreme(items, function="min"),
    "array_sort(array(O)) -> array(O)": "list_sort($0, 'ASC', 'NULLS LAST')",
    "array_join(array(T), varchar)": _join,
    "array_join(array(T), varchar, varchar)": _join,
    "concat(array(T), array(T)...) -> array(T)": lambda *parts: unless_null(
        f"list_concat({', '.join(f'${i}' for i in range(len(parts)))})", *range(len(parts))
    ),
    "concat(array(T), T) -> array(T)": unless_null("list_append($0, $1)", 0, 1),
    "concat(T, array(T)) -> array(T)": unless_null("list_prepend($0, $1)", 0, 1),
    "flatten(array(array(T))) -> array(T)": "flatten($0)",
    "repeat(T, integer) -> array(T)": f"list_transform({_REPEATS}, lambda @i: $0)",
    "reverse(array(T)) -> array(T)": "list_reverse($0)",
    "slice(array(T), bigint, bigint) -> array(T)": failing(
        unless_null("CASE WHEN $1 < -len($0) THEN $0[:0] ELSE $0[$1:][:$2] END", 1, 2),
        "$1 = 0 OR $2 < 0",
        "slice starts from 1 or -1, and its length cannot be negative.",
    ),
    "trim_array(array(T), bigint) -> array(T)": failing(
        "$0[:len($0) - $1]",
        "$1 < 0 OR $1 > len($0)",
        "trim_array cannot remove {} of {} elements.",
        "$1",
        "len($0)",
    ),
    "sequence(bigint, bigint) -> array(bigint)": _stepped("($1 - $0)", _UP_OR_DOWN),
    "sequence(bigint, bigint, bigint) -> array(bigint)": _stepped("($1 - $0)", "$2"),
    "sequence(date, date) -> array(date)": _stepped("($1 - $0)", _UP_OR_DOWN, f"to_days({_UP_OR_DOWN})"),
    "sequence(date, date, days) -> array(date)": failing(
        _BY_TIME, "epoch_ms($2) % 86400000 <> 0", "A sequence of dates steps by whole days."
    ),
    "sequence(date, date, months)": _by_months,
    "sequence(timestamp, timestamp, days)": _by_time,
    "sequence(timestamp, timestamp, months)": _by_months,
    "zip(array(A), array(B))": _zip,
    "zip(array(A), array(B), array(C))": _zip,
    "zip_with(array(A), array(B), function(A, B, R)) -> array(R)": unless_null(
        f"list_transform({_POSITIONS}, lambda @i: invoke($2, $0[@i], $1[@i]))", 0, 1
    ),
    "transform(array(T), function(T, R)) -> array(R)": "list_transform($0, $1)",
    "filter(array(T), function(T, boolean)) -> array(T)": "list_filter($0, $1)",
    "reduce(array(T), S, function(S, T, S), function(S, R)) -> R": unless_null(
        "invoke($3, list_reduce($0, $2, $1))", 0
    ),
    "any_match(array(T), function(T, boolean)) -> boolean": _match("true", "true", "false"),
    "all_match(array(T), function(T, boolean)) -> boolean": _match("false", "false", "true"),
    "none_match(array(T), function(T, boolean)) -> boolean": _match("true", "false", "true"),
}

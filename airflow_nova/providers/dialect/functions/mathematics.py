"""Mathematical, bitwise and ordering functions."""

from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.types import FLOATS, decimal
from airflow_nova.providers.dialect.values import (
    Value,
    constant_of,
    failing,
    let,
    refusing,
    typed,
    unless_null,
)

_SAME_IN_DUCKDB = (
    *("acos", "asin", "atan", "cbrt", "cos", "cosh", "degrees", "exp", "ln", "log10", "log2", "radians"),
    *("sin", "sinh", "sqrt", "tan", "tanh"),
)
_ROUND_FLOAT = let(
    "CASE WHEN isfinite($0 * @factor) THEN round($0 * @factor) / @factor"
    " WHEN @factor IS NOT NULL THEN $0 END",
    factor="pow(10, $1)",
)
_BUCKET = (
    "CASE WHEN $1 < $2 THEN CASE WHEN $0 < $1 THEN 0 WHEN $0 >= $2 THEN $3 + 1 ELSE @bucket END"
    " ELSE CASE WHEN $0 < $2 THEN $3 + 1 WHEN $0 >= $1 THEN 0 ELSE $3 - @bucket + 1 END END"
)


def _to_whole(function: str, *, may_carry: bool = True) -> Body:
    def rule(value: Value) -> Value:
        kind = value.type
        return typed(
            f"{function}({value.sql})",
            decimal(max(1, kind.digits - kind.scale + (may_carry and kind.scale > 0)), 0),
        )

    return rule


def _to_places(function: str, *, extra_digits: int) -> Body:
    def rule(value: Value, places: Value) -> Value:
        kind, count = value.type, constant_of(places, "rounding a decimal to a number of places")
        result = decimal(kind.digits + extra_digits, kind.scale)
        return typed(
            f"{function}({typed(value.sql, result).sql}, {max(-39, min(count, kind.scale))})", result
        )

    return rule


def _extreme(function: str) -> Body:
    def rule(*values: Value) -> str:
        slots = [f"${i}" for i in range(len(values))]
        if function == "greatest" and values[0].type.name in FLOATS:  # NaN never wins in Trino.
            return unless_null(f"-least({', '.join(f'-({slot})' for slot in slots)})", *range(len(values)))
        return unless_null(f"{function}({', '.join(slots)})", *range(len(values)))

    return rule


FUNCTIONS: Table = {
    **{f"{name}(double) -> double": f"{name}($0)" for name in _SAME_IN_DUCKDB},
    "abs(number) -> $0": "abs($0)",
    "atan2(double, double) -> double": "atan2($0, $1)",
    "log(double, double) -> double": "ln($1) / ln($0)",
    "pow|power(double, double) -> double": (
        "CASE WHEN abs($0) = 1 AND NOT isfinite($1) THEN CAST('nan' AS DOUBLE) ELSE pow($0, $1) END"
    ),
    "ceil|ceiling|floor|round(whole) -> $0": "$0",
    "ceil|ceiling(decimal)": _to_whole("ceil"),
    "ceil|ceiling(number) -> $0": "ceil($0)",
    "floor(decimal)": _to_whole("floor"),
    "floor(number) -> $0": "floor($0)",
    "round(decimal)": _to_whole("round"),
    "round(number) -> $0": "round($0)",
    "round(whole, integer) -> $0": refusing(
        "round(CAST($0 AS HUGEINT), $1)", "$1 < -18", "rounding to over 18 digits"
    ),
    "round(decimal, integer)": _to_places("round", extra_digits=1),
    "round(number, integer) -> $0": _ROUND_FLOAT,
    "truncate(decimal)": _to_whole("trunc", may_carry=False),
    "truncate(number) -> $0": "trunc($0)",
    "truncate(decimal, integer)": _to_places("trunc", extra_digits=0),
    "sign(whole) -> $0": "sign($0)",
    "sign(decimal) -> decimal(1,0)": "sign($0)",
    "sign(number) -> $0": "CASE WHEN isnan($0) OR $0 = 0 THEN $0 ELSE sign($0) END",
    "e() -> double": "exp(1)",
    "pi() -> double": "pi()",
    "infinity() -> double": "'inf'",
    "nan() -> double": "'nan'",
    "is_finite(double) -> boolean": "isfinite($0)",
    "is_infinite(double) -> boolean": "isinf($0)",
    "is_nan(double) -> boolean": "isnan($0)",
    "rand|random() -> double": "random()",
    "rand|random(whole) -> $0": failing(
        "floor(random() * $0)", "$0 <= 0", "The bound of random must be positive."
    ),
    "to_base(bigint, bigint) -> varchar(64)": failing(
        "CASE WHEN $0 < 0 THEN '-' ELSE '' END || lower(to_base(abs($0), CAST($1 AS INTEGER)))",
        "$1 NOT BETWEEN 2 AND 36",
        "The radix must be from 2 to 36.",
    ),
    "width_bucket(double, double, double, bigint) -> bigint": failing(
        unless_null(let(_BUCKET, bucket="trunc($3 * ($0 - least($1, $2)) / abs($2 - $1) + 1)"), 0, 1, 2, 3),
        "$3 <= 0 OR isnan($0) OR NOT isfinite($1) OR NOT isfinite($2) OR $1 = $2",
        "width_bucket needs a number, two different finite bounds and a positive count.",
    ),
    "bitwise_and(bigint, bigint) -> bigint": "$0 & $1",
    "bitwise_or(bigint, bigint) -> bigint": "$0 | $1",
    "bitwise_xor(bigint, bigint) -> bigint": "xor($0, $1)",
    "bitwise_not(bigint) -> bigint": "xor($0, -1)",
    "greatest(O...) -> O": _extreme("greatest"),
    "least(O...) -> O": _extreme("least"),
}

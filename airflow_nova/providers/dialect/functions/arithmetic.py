"""The operators + - * / % on numbers, with Trino's rules for the digits of decimals."""

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import unify
from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.types import MAX_DIGITS, Type, decimal
from airflow_nova.providers.dialect.values import Value, fill, let, refusing, typed

_INT64_DIGITS = 18
_LEAST_DIGITS_PER_STEP = 6


def _on_integers(operator: str) -> Body:
    def rule(*operands: Value) -> Value:
        left, right = unify(operands, operator)
        return typed(f"{left.sql} {operator} {right.sql}", left.type)

    return rule


def _sum_of_decimals(operator: str) -> Body:
    def rule(left: Value, right: Value) -> Value:
        a, b = left.type, right.type
        scale = max(a.scale, b.scale)
        whole = max(a.digits - a.scale, b.digits - b.scale)
        return typed(f"{left.sql} {operator} {right.sql}", decimal(whole + scale + 1, scale))

    return rule


def _product(left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    result = decimal(a.digits + b.digits, a.scale + b.scale)
    if result.scale > MAX_DIGITS:
        raise SqlError(f"The product of {a} and {b} has over {MAX_DIGITS} decimal places; CAST one to fewer.")
    if (
        max(a.digits, b.digits) <= _INT64_DIGITS < result.digits
    ):  # DuckDB would stay in 64 bits, and overflow.
        left = typed(left.sql, decimal(_INT64_DIGITS + 1, a.scale))
    return typed(f"{left.sql} * {right.sql}", result)


def _unscaled(operand: str, kind: Type) -> str:
    if kind.scale == 0:
        return f"CAST({operand} AS HUGEINT)"
    if kind.digits + kind.scale >= MAX_DIGITS:
        return f"CAST(replace(CAST({operand} AS VARCHAR), '.', '') AS HUGEINT)"
    power = f"CAST('{10**kind.scale}' AS DECIMAL({max(kind.scale, _INT64_DIGITS) + 1},0))"
    return f"CAST({operand} * {power} AS HUGEINT)"


def quotient(left: str, a: Type, right: str, b: Type, scale: int) -> str:
    """A template of long division, rounding half up. DuckDB's own gives a double or rounds to even."""
    shift = scale - a.scale + b.scale
    first = min(shift, MAX_DIGITS - a.digits)
    step = max(MAX_DIGITS - b.digits, _LEAST_DIGITS_PER_STEP)
    whole, rest = "@a // @b", "@a % @b"
    for done in range(first, shift, step):
        power = f"CAST('{10 ** min(step, shift - done)}' AS HUGEINT)"
        whole, rest = f"({whole}) * {power} + {rest} * {power} // @b", f"{rest} * {power} % @b"
    rounded = f"{whole} + CASE WHEN abs({rest}) > (abs(@b) - 1) // 2 THEN sign(@a) * sign(@b) ELSE 0 END"
    result = f"CAST({rounded} AS DECIMAL(38,0))"
    if scale:
        result += f" * CAST('0.{1:0{scale}}' AS DECIMAL({scale},{scale}))"
    if first < shift and b.digits + step > MAX_DIGITS:
        too_long = f"abs(@b) >= CAST('{10 ** (MAX_DIGITS - step)}' AS HUGEINT)"
        result = refusing(result, too_long, f"division by a decimal of over {MAX_DIGITS - step} digits")
    return let(result, a=f"{_unscaled(left, a)} * CAST('{10**first}' AS HUGEINT)", b=_unscaled(right, b))


def _division(left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    result = decimal(a.digits + b.scale + max(b.scale - a.scale, 0), max(a.scale, b.scale))
    return typed(fill(quotient("$0", a, "$1", b, result.scale), left, right), result)


def _remainder(left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    scale = max(a.scale, b.scale)
    left, right = unify([left, right], "%")
    return typed(
        f"{left.sql} % {right.sql}", decimal(min(a.digits - a.scale, b.digits - b.scale) + scale, scale)
    )


def _operator(names: str, sign: str, on_decimals: Body) -> Table:
    return {
        f"{names}(whole, whole)": _on_integers("//" if sign == "/" else sign),
        f"{names}(decimal, decimal)": on_decimals,
        f"{names}(real, real) -> real": f"$0 {sign} $1",
        f"{names}(double, double) -> double": f"$0 {sign} $1",
    }


FUNCTIONS: Table = {
    **_operator("+", "+", _sum_of_decimals("+")),
    **_operator("-", "-", _sum_of_decimals("-")),
    **_operator("*", "*", _product),
    **_operator("/", "/", _division),
    **_operator("%|mod", "%", _remainder),
    "-(number) -> $0": "-($0)",
}

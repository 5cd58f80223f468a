"""Aggregates and window functions.

In these templates `<<name(first; second)>>` is one of DuckDB's aggregates. It takes on the call's DISTINCT,
ORDER BY, FILTER or OVER, and what stands around it is computed from its result. A rule that decides the
result's type returns its template as a `Value`.
"""

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.functions.arithmetic import quotient
from airflow_nova.providers.dialect.functions.arrays import first_positions
from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.types import FLOATS, decimal
from airflow_nova.providers.dialect.values import Value, constant_of, let

_SPREADS = {
    "stddev|stddev_samp": "stddev_samp",
    "stddev_pop": "stddev_pop",
    "variance|var_samp": "var_samp",
    "var_pop": "var_pop",
}


def _average(value: Value) -> str:
    scale = value.type.scale
    return quotient("<<sum($0)>>", decimal(38, scale), "nullif(<<count($0)>>, 0)", decimal(19, 0), scale)


def _of_pairs(name: str, template: str) -> Table:
    return {f"{name}(real, real) -> real": template, f"{name}(double, double) -> double": template}


def _finite(aggregate: str) -> str:
    return let("CASE WHEN isfinite(@result) THEN @result END", result=aggregate)


def _listagg(text: Value, separator: Value) -> str:
    constant_of(separator, "a separator")
    return "<<string_agg($0; $1)>>"


def _offset(function: str) -> Body:
    def rule(value: Value, offset: Value, default: Value | None = None) -> str:
        if constant_of(offset, f"an offset of {function}") < (function == "nth_value"):
            raise SqlError(f"The offset of {function} is too small.")
        return f"<<{function}($0; $1{'; $2' if default else ''})>>"

    return rule


def _ntile(buckets: Value) -> str:
    if constant_of(buckets, "a count of buckets") < 1:
        raise SqlError("ntile needs at least one bucket.")
    return "<<ntile($0)>>"


FUNCTIONS: Table = {
    "count() -> bigint": "<<count(1)>>",
    "count(T) -> bigint": "<<count($0)>>",
    "count_if(boolean) -> bigint": "<<count(CASE WHEN $0 THEN 1 END)>>",
    "sum(bigint) -> bigint": "<<sum($0)>>",
    "sum(decimal)": lambda value: Value("<<sum($0)>>", decimal(38, value.type.scale)),
    "sum(number) -> $0": "<<sum($0)>>",
    "sum(days) -> days": "to_milliseconds(<<sum(epoch_ms($0))>>)",
    "avg(whole) -> double": "<<avg($0)>>",
    "avg(decimal) -> $0": _average,
    "avg(number) -> $0": "<<avg($0)>>",
    "min(O) -> O": "<<min($0)>>",
    # NaN never wins in Trino; in DuckDB it is the greatest number.
    "max(O) -> O": lambda value: "-<<min(-($0))>>" if value.type.name in FLOATS else "<<max($0)>>",
    "min_by(T, O) -> T": "<<arg_min_null($0; $1)>>",
    "max_by(T, O) -> T": lambda _, key: (
        "<<arg_min_null($0; -($1))>>" if key.type.name in FLOATS else "<<arg_max_null($0; $1)>>"
    ),
    "any_value|arbitrary(T) -> T": "<<any_value($0)>>",
    "bool_and|every(boolean) -> boolean": "<<bool_and($0)>>",
    "bool_or(boolean) -> boolean": "<<bool_or($0)>>",
    "bitwise_and_agg(bigint) -> bigint": "<<bit_and($0)>>",
    "bitwise_or_agg(bigint) -> bigint": "<<bit_or($0)>>",
    "array_agg(T) -> array(T)": "<<list($0)>>",
    "listagg(varchar, varchar) -> varchar": _listagg,
    "histogram(E) -> map(E, bigint)": "<<histogram($0)>>",
    "map_agg(E, V) -> map(E, V)": let(
        "CASE WHEN len(@kept) > 0 THEN map(list_select(@keys, @kept), list_select(<<list($1)>>, @kept)) END",
        keys="<<list($0)>>",
        kept=f"list_filter({first_positions('@keys')}, lambda @i: @keys[@i] IS NOT NULL)",
    ),
    **{f"{names}(double) -> double": f"<<{name}($0)>>" for names, name in _SPREADS.items()},
    "geometric_mean(whole) -> double": "exp(<<avg(ln($0))>>)",
    "geometric_mean(real) -> real": "exp(<<avg(ln($0))>>)",
    "geometric_mean(double) -> double": "exp(<<avg(ln($0))>>)",
    **_of_pairs("corr", _finite("<<corr($0; $1)>>")),
    **_of_pairs("covar_pop", "<<covar_pop($0; $1)>>"),
    **_of_pairs("covar_samp", "<<covar_samp($0; $1)>>"),
    **_of_pairs("regr_slope", _finite("<<regr_slope($0; $1)>>")),
    **_of_pairs("regr_intercept", _finite("<<regr_intercept($0; $1)>>")),
}

WINDOW_FUNCTIONS: Table = {
    **{f"{name}() -> bigint": f"<<{name}()>>" for name in ("row_number", "rank", "dense_rank")},
    **{f"{name}() -> double": f"<<{name}()>>" for name in ("percent_rank", "cume_dist")},
    **{f"{name}(T) -> T": f"<<{name}($0)>>" for name in ("first_value", "last_value", "lag", "lead")},
    **{f"{name}(T, bigint) -> T": _offset(name) for name in ("nth_value", "lag", "lead")},
    **{f"{name}(T, bigint, T) -> T": _offset(name) for name in ("lag", "lead")},
    "ntile(bigint) -> bigint": _ntile,
}

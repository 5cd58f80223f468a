from tests.dialect.differential import grid


def over(calls, columns):
    """The calls, together, on each column of values `x`. `i` numbers the rows."""
    source = "UNNEST(ARRAY[{}]) WITH ORDINALITY t(x, i)"
    return grid([f"(SELECT {calls} FROM {source.format(column)})" for column in columns])


def windowed(calls, windows):
    source = (
        "(VALUES (1, 'a', 1.5), (2, 'a', NULL), (3, 'a', 1.5), (4, 'a', 4.0), (5, NULL, 0.2), (6, "
        "NULL, NULL)) t(i, g, x)"
    )
    rows = [
        f"SELECT i, ROW({calls.replace('OVER', f'OVER ({window})')}) r FROM {source}" for window in windows
    ]
    return grid([f"(SELECT array_agg(r ORDER BY i) FROM ({query}))" for query in rows])


WHOLE = ("3, NULL, -1, 3, 8", "CAST(NULL AS integer)", "TINYINT '100', TINYINT '101'")
DECIMALS = ("0.1, 0.4, NULL", "-0.01, -0.04", "CAST(NULL AS decimal(5,2))", "CAST(1 AS decimal(38,20)), 0, 1")
FLOATS = ("1.5e0, NULL, 4e0, 0.25e0", "REAL '1.5', REAL '2'", "CAST(NULL AS double)", "2e0")
ODD_FLOATS = ("nan(), 1e0, -infinity()", "infinity(), 1e0")
TEXTS = ("'b', NULL, 'é', 'B', 'b'", "CAST(NULL AS varchar)")
MOMENTS = ("DATE '2020-01-01', NULL", "TIMESTAMP '2020-01-01 00:00 UTC', TIMESTAMP '2021-01-01 00:00 UTC'")
PAIRS = (
    "corr(x, x * x), covar_pop(x, x * x), covar_samp(x, x * x), regr_slope(x, x * x), "
    "regr_intercept(x, x * x)"
)
SPREADS = "stddev(x), stddev_samp(x), stddev_pop(x), variance(x), var_samp(x), var_pop(x)"

CASES = [
    *over(
        "sum(x), avg(x), min(x), max(x), sum(DISTINCT x), avg(DISTINCT x), avg(x) FILTER (WHERE i > 1)",
        WHOLE + DECIMALS + FLOATS + ODD_FLOATS,
    ),
    *over("sum(x)", ("9223372036854775807, 1", "INTERVAL '1' DAY, INTERVAL '5' HOUR, NULL", "'a'")),
    *over("avg(x)", ("9223372036854775807, 9223372036854775807",)),
    *over(f"{SPREADS}, geometric_mean(x)", WHOLE + FLOATS + DECIMALS[:1] + ODD_FLOATS),
    *over(PAIRS, WHOLE + FLOATS + ODD_FLOATS + ("2e0, 2e0",)),
    *over(
        "count(), count(*), count(x), count(DISTINCT x), min(x), max(x), min_by(x, i), max_by(x, "
        "i), min_by(x, x), max_by(x, x),"
        " array_agg(x ORDER BY i DESC), array_agg(DISTINCT x ORDER BY x DESC), array_agg(x) "
        "FILTER (WHERE false)",
        WHOLE + TEXTS + ODD_FLOATS + ("NULL, DATE '2020-01-01', NULL",),
    ),
    *over(
        "histogram(x), map_agg(x, i ORDER BY i), map_agg(i, x)", WHOLE + TEXTS + DECIMALS + FLOATS + MOMENTS
    ),
    *over("any_value(x), arbitrary(x)", ("NULL, 'a'", "CAST(NULL AS integer)", "NULL, ARRAY[1]")),
    *over(
        "bool_and(x), bool_or(x), every(x), count_if(x)",
        ("true, NULL, false", "true, NULL", "CAST(NULL AS boolean)"),
    ),
    *over("bitwise_and_agg(x), bitwise_or_agg(x)", WHOLE),
    *over("listagg(x, ', ') WITHIN GROUP (ORDER BY x DESC), listagg(x) WITHIN GROUP (ORDER BY i)", TEXTS),
    *over("try(sum(x) / (count(*) - 1))", ("5", "5, 6")),
    *windowed(
        "rank() OVER, dense_rank() OVER, percent_rank() OVER, cume_dist() OVER, count(*) OVER, "
        "sum(x) OVER, avg(x) OVER",
        (
            "",
            "PARTITION BY g",
            "ORDER BY x",
            "PARTITION BY g ORDER BY x DESC",
            "ORDER BY x NULLS FIRST",
            "ORDER BY 1",
        ),
    ),
    *windowed(
        "row_number() OVER, ntile(4) OVER, lag(x) OVER, lead(x) OVER, lag(x, 2) OVER, lead(x, 0) "
        "OVER, lag(x, 1, 100) OVER,"
        " lead(x, 3, i) OVER, lag(x) IGNORE NULLS OVER, lead(x) RESPECT NULLS OVER",
        ("ORDER BY i", "PARTITION BY g ORDER BY i DESC", ""),
    ),
    *windowed(
        "first_value(x) OVER, last_value(x) OVER, nth_value(x, 2) OVER, last_value(x) IGNORE "
        "NULLS OVER, array_agg(x) OVER, max(x) OVER",
        (
            "ORDER BY i",
            "ORDER BY i ROWS 1 PRECEDING",
            "ORDER BY i ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
            "ORDER BY i DESC RANGE BETWEEN 2 PRECEDING AND 1 PRECEDING",
        ),
    ),
    *windowed(
        "sum(i) OVER",
        (
            "ORDER BY x RANGE BETWEEN 1.3 PRECEDING AND CURRENT ROW",
            "ORDER BY i RANGE BETWEEN 1.5 PRECEDING AND 0.5 FOLLOWING",
            "ORDER BY x GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
            "ORDER BY DATE '2020-01-01' + i * INTERVAL '1' DAY RANGE INTERVAL '2' DAY PRECEDING",
            "ORDER BY i ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW",
            "ORDER BY i ROWS BETWEEN CURRENT ROW AND 1 PRECEDING",
            "ORDER BY g RANGE 1 PRECEDING",
        ),
    ),
    *(
        case
        for call in ("ntile(0)", "nth_value(x, 0)", "lag(x, -1)", "count(DISTINCT x)")
        for case in windowed(f"{call} OVER", ("ORDER BY i",))
    ),
]

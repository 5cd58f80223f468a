import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError
from airflow_nova.resources.placeholders import fill_sql

AWKWARD = st.lists(
    st.sampled_from(["'", '"', "--", "/*", "*/", "\n", "\\", ";", "${params.x}", "{{ 7*7 }}", "a"]),
    min_size=1,
)


@given(AWKWARD.map("".join))
def test_a_value_arrives_as_that_text(value):
    sql = "SELECT /* it's ${params.x} */ 'a''${params.x}' AS \"b${params.x}\" -- \"${nope}\n, 1"
    result = duckdb.execute(fill_sql(sql, {"params.x": value}))
    assert (result.description[0][0], result.fetchall()) == (f"b{value}", [(f"a'{value}", 1)])


@pytest.mark.parametrize(
    ("sql", "value", "expected"),
    [
        ("1 -${x}", "-5", "1 -(-5)"),
        ("LIMIT ${x}", "10", "LIMIT 10"),
        ("FROM ${x}.t", "lake.gold", "FROM lake.gold.t"),
        ("U&'${x}'", "\\0027'", "U&'\\\\0027'''"),
        ("'${ x }' || '${1}' || '${a-b}'", "", "'${ x }' || '${1}' || '${a-b}'"),
    ],
)
def test_filling(sql, value, expected):
    assert fill_sql(sql, {"x": value}) == expected


@pytest.mark.parametrize("value", ["", "1 OR 1=1", "2025-05-06", "a;b", "1\n", "a..b"])
def test_a_bare_value_is_a_number_or_a_name(value):
    with pytest.raises(ConfigError, match="number or a dotted name"):
        fill_sql("SELECT ${x}", {"x": value})


def test_an_unknown_placeholder_is_named():
    with pytest.raises(ConfigError, match=r"\$\{params.day\}; define day under params"):
        fill_sql("SELECT '${params.day}'", {})

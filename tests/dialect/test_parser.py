from collections import defaultdict
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.engine import Column
from airflow_nova.resources.statements.parser import MAX_CHARACTERS, MAX_NESTING, parse
from tests.dialect.differential import Answer


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("SELECT 1; -- done", exp.Select),
        ("VALUES 1", exp.Values),
        ("(SELECT 1)", exp.Subquery),
        ("CREATE TABLE a.b (c row(d array(decimal(3, 1))), e timestamp(6) with time zone)", exp.Create),
        ("CREATE OR REPLACE TABLE a.b WITH (partitioning = ARRAY['c']) AS SELECT 1 c", exp.Create),
        ("INSERT INTO a.b (c) VALUES (1)", exp.Insert),
        ("UPDATE a.b SET c = c + 1 WHERE d", exp.Update),
        ("DELETE FROM a.b WHERE c", exp.Delete),
        ("MERGE INTO a.b USING a.c ON b.k = c.k WHEN MATCHED THEN DELETE", exp.Merge),
        ("ALTER TABLE a.b ADD COLUMN c varchar", exp.Alter),
        ("SHOW TABLES FROM a", exp.Show),
        ("DESCRIBE a.b", exp.Describe),
    ],
)
def test_statements_of_every_kind(sql, kind):
    assert type(parse(sql)) is kind


def test_names_are_lower_case_and_strings_are_not():
    assert (
        parse("""SELECT "Ab", Cd, 'Ef' FROM "G".H""").sql("trino") == """SELECT "ab", cd, 'Ef' FROM "g".h"""
    )


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (" -- nothing", "empty"),
        ("SELECT 1;\n  SELECT 2", "line 2:3: Expected one statement"),
        ("SELECT 1,\n  'open", "line 2:3: This string"),
        ("SELECT a,\nFROM t", "line 1:9: Expected an item"),
        ("SELECT 1\nFROM t WHERE )", "line 2:"),
        ("SELECT a::int", "line 1:9: Trino has no '::'"),
        ("SELECT INTERVAL 3 DAY", "line 1:17: An interval's amount is quoted"),
        ("SELEC 1", "line 1:"),
        ("1 + 1", "does not start a statement"),
    ],
)
def test_errors_say_where(sql, message):
    with pytest.raises(SqlError, match=message):
        parse(sql)


def test_limits():
    with pytest.raises(SqlError, match="the limit is 1,000,000"):
        parse("SELECT 1" + " " * MAX_CHARACTERS)
    with pytest.raises(SqlError, match="nested more than 100"):
        parse("SELECT " + "(" * (MAX_NESTING + 1) + "1" + ")" * (MAX_NESTING + 1))
    with pytest.raises(SqlError, match="recursion depth"):
        parse("SELECT " + "NOT " * 20_000 + "true")


def nested(template, depth, innermost):
    for _ in range(depth):
        innermost = template.replace("#", innermost)
    return innermost


@pytest.mark.parametrize(
    ("template", "innermost"),
    [
        ("(#)", "1"),
        ("upper(#)", "'a'"),
        ("nullif(#, 2e0)", "nan()"),
        ("greatest(#, 1)", "1"),
        ("date(#)", "'2020-01-01'"),
        ("substr(#, -1)", "'a'"),
        ("CASE WHEN true THEN # END", "1"),
        ("array_distinct(#)", "ARRAY[1]"),
        ("(# / 1.0)", "1.0"),
    ],
)
def test_nesting_up_to_the_limit_runs_and_grows_linearly(embedded, template, innermost):
    half, whole = (f"SELECT {nested(template, depth, innermost)}" for depth in (49, MAX_NESTING - 2))
    assert len(embedded.translate(whole).sql) < 2.2 * len(embedded.translate(half).sql)
    assert isinstance(embedded.run(whole), Answer)


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("SELECT " + " OR ".join(f"{i} = 2999" for i in range(3000)), True),
        ("SELECT " + " + ".join(["1"] * 450), 450),
        ("SELECT " + " || ".join(["'a'"] * 450), "a" * 450),
        ("SELECT count(*) FROM (" + " UNION ALL ".join(["SELECT 1"] * 300) + ")", 300),
        ("SELECT count(*) FROM (VALUES " + ", ".join(["(1, DATE '2020-01-01')"] * 3000) + ")", 3000),
    ],
    ids=["or", "plus", "concat", "union", "values"],
)
def test_long_generated_statements(embedded, sql, answer):
    assert embedded.run(sql).rows == [(answer,)]


def test_what_duckdb_would_plan_for_ever_is_refused(embedded):
    assert "too deeply" in embedded.run("SELECT " + nested("transform(ARRAY[1], x -> #)", 30, "x")).message


WORDS = """SELECT FROM WHERE GROUP BY ORDER ( ) ( ) [ ] , . * + - = x t 1 'a' NULL AS IN NOT
    CASE WHEN THEN END
    CAST ARRAY ROW VALUES UNION JOIN ON WITH OVER sum -> INTERVAL DAY DATE UNNEST LIKE LIMIT EXISTS ALL ?"""


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=8))
def test_any_text_is_translated_or_gets_an_sql_error(embedded, words):
    embedded.tables = defaultdict(lambda: [Column("x", "integer")])
    with suppress(SqlError):
        embedded.connection.extract_statements(embedded.translate("SELECT " + " ".join(words)).sql)

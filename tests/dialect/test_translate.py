"""The translator as the engine's guard, and what it tells the engine and the user."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Relation, translate
from airflow_nova.providers.engine import Column
from airflow_nova.resources.statements.parser import parse
from tests.dialect.differential import Failure

PLACES = [
    "SELECT {}",
    "SELECT 1 WHERE EXISTS (SELECT 1 ORDER BY {})",
    "WITH unused AS (SELECT {}) SELECT 1",
    "SELECT transform(ARRAY[1], x -> try({}))",
    "SELECT count(*) OVER (PARTITION BY {})",
    "SELECT * FROM UNNEST(ARRAY[{}]) UNION ALL VALUES 1",
    "SELECT 1 LIMIT {}",
]
FORBIDDEN = [
    "current_setting('threads')",
    "\"current_setting\"('threads')",
    "main.current_setting('threads')",
    "getvariable('a')",
    "version()",
    "(SELECT * FROM read_text('secret.txt'))",
    "(SELECT * FROM 'secret.csv')",
    "(SELECT * FROM duckdb_settings())",
    "(SELECT * FROM TABLE(sequence(1, 2)))",
    "(SELECT * FROM LATERAL read_text('secret.txt'))",
    "(SELECT * FROM query('SELECT 1'))",
    "(SELECT * FROM the_view)",
    "(WITH a AS (COPY (SELECT 1) TO 'out.csv') SELECT 1)",
    "(WITH a AS (DELETE FROM s.t) SELECT 1)",
    "(SELECT 1 INTO s.u)",
    "(SELECT t1_0.c0 FROM s.t)",
    "(SELECT rowid FROM s.t)",
    "(SELECT t FROM s.t)",
    "COLUMNS('a')",
    "?",
]


def one_table(table):
    if table.sql() != "s.t":
        raise SqlError(f"Table {table.sql()} does not exist.")
    return Relation("the_view", [Column("a", "integer")])


@pytest.mark.parametrize("place", PLACES)
def test_nothing_outside_the_given_tables_can_be_reached(place):
    assert translate(parse(place.format("1")), one_table).sql
    for expression in FORBIDDEN:
        with pytest.raises(SqlError):
            translate(parse(place.format(expression)), one_table)


@pytest.mark.parametrize("statement", ["SET SESSION a = 1", "DROP TABLE s.t", "INSERT INTO s.t VALUES 1"])
def test_only_queries_are_translated(statement):
    with pytest.raises(SqlError, match="does not run"):
        translate(parse(statement), one_table)


def test_real_tables_are_asked_for_once_and_with_tables_never():
    asked = []

    def columns_of(table):
        asked.append(".".join(part.name for part in table.parts))
        return Relation("v", [Column("a", "integer")])

    query = parse(
        "WITH t AS (TABLE t), u AS (SELECT * FROM t) SELECT (SELECT max(a) FROM c.s.u)"
        " FROM u, (WITH w AS (SELECT 1) TABLE w) x, w GROUP BY 1"
    )
    before = query.copy()
    translate(query, columns_of)
    assert (asked, query) == (["t", "w", "c.s.u"], before)


def test_a_column_may_be_named_by_its_tables_full_name():
    query = parse("SELECT c.s.t.a, s.t.a, t.a, s.t.* FROM c.s.t")
    columns = translate(query, lambda _: Relation("v", [Column("a", "date")])).columns
    assert columns == [Column("a", "date")] * 4


@given(st.text(st.sampled_from("a'\"\\$0@x<>(){};-/*\n:,é"), min_size=1, max_size=12))
def test_users_text_stays_text(embedded, text):
    string, name = "'" + text.replace("'", "''") + "'", '"' + text.replace('"', '""') + '"'
    answer = embedded.run(
        f"SELECT max(upper({string})) AS {name}, max(CAST(ROW(lower({string})) AS row({name} "
        f"varchar)).{name}),"
        f" listagg({string}, {string}) WITHIN GROUP (ORDER BY 1), format('%s', {string}) FROM "
        f"(VALUES 1, 2) {name}"
    )
    assert answer.columns[0].name == text
    assert answer.rows == [(text.upper(), text, text * 3, text)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1 / 0", "Division by zero."),
        ("SELECT CAST('1.5' AS integer)", "Cannot cast '1.5' to integer."),
        ("SELECT ARRAY[1][2]", "The subscript 2 is outside an array of 1; element_at gives NULL instead."),
        ("SELECT (VALUES 1, 2)", "A subquery used as a value returned more than one row."),
        ("SELECT 1,\n  nothing", "line 2:3: The column 'nothing' cannot be resolved"),
        ("SELECT 1,\n  soundex('a')", "line 2:3: The embedded engine does not run the function soundex;"),
        (
            "SELECT try(levenshtein_distance('é', 'e'))",
            "The embedded engine does not run levenshtein_distance on",
        ),
        ("SELECT normalize('a', NFD)", "line 1:8: The embedded engine does not run normalize with a form"),
        ("SELECT a, count(*) FROM (VALUES 1) t(a)", "line 1:8: 'a' must be in GROUP BY"),
    ],
)
def test_errors_are_worded_for_the_user(embedded, sql, message):
    failure = embedded.run(sql)
    assert isinstance(failure, Failure)
    assert failure.message.startswith(message)

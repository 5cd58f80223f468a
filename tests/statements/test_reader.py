from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.errors import SqlError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, read_statement, table_name, tables_in

TABLE, SCHEMA = TableName("warehouse", "s", "t"), TableName("warehouse", "s", "")
MERGE = "MERGE INTO s.t USING s.u ON t.a = u.a"
READ = {
    'drop table if exists /* old */ S."T";': kinds.Drop(TABLE, "table", if_exists=True, cascade=False),
    "DROP SCHEMA warehouse.s CASCADE": kinds.Drop(SCHEMA, "schema", if_exists=False, cascade=True),
    "COMMENT ON COLUMN s.t.a IS 'it''s'": kinds.Comment(TABLE, "column", "a", "it's"),
    "SHOW COLUMNS FROM s.t": kinds.Describe(TABLE),
    "SHOW TABLES IN s LIKE 'a%'": kinds.ShowTables(SCHEMA, "a%"),
    "ALTER TABLE s.t EXECUTE rollback_to_snapshot(snapshot_id => -7)": kinds.RollBack(TABLE, -7),
    "ALTER TABLE s.t RENAME COLUMN a TO b": kinds.AlterTable(
        TABLE, False, kinds.RenameColumn("a", "b", False)
    ),
}
READING_U = [
    "EXPLAIN SELECT * FROM s.u FOR VERSION AS OF 1",
    "INSERT INTO s.t ( a ) SELECT ( SELECT 1 FROM s.u )",
    "CREATE TABLE s.t WITH ( partitioning = ARRAY [ 'a' ] ) AS SELECT * FROM s.u WITH NO DATA",
    "UPDATE s.t SET a = ( SELECT 1 FROM s.u ) , b = 2 WHERE a > 0",
    "DELETE FROM s.t WHERE a IN ( SELECT a FROM s.u )",
    f"{MERGE} WHEN MATCHED AND b THEN UPDATE SET a = 1 WHEN NOT MATCHED THEN INSERT ( a ) VALUES ( 1 )",
]


@pytest.mark.parametrize(("text", "expected"), READ.items())
def test_reads(text, expected):
    assert read_statement(text) == expected


@pytest.mark.parametrize("text", READING_U)
def test_finds_the_tables_that_are_read(text):
    assert [table_name(node).table for node in tables_in(read_statement(text))] == ["u"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TRUNCATE TABLE s.t", "does not run TRUNCATE"),
        ("DROP TABLE s.t; DROP TABLE s.u", "expected the end"),
        pytest.param("COMMENT ON TABLE s.t IS '\ud800'", "surrogate", id="surrogate"),
        pytest.param(f"CREATE TABLE s.t (a {'array(' * 21}date{')' * 21})", "nested", id="deep"),
        ("DROP TABLE t", "not a full name"),
        ("ALTER TABLE s.t RENAME TO other.s.t", "another catalog"),
        ("UPDATE s.t SET a = u.a FROM s.u", "UPDATE with FROM"),
        ("UPDATE s.t SET a = 1 LIMIT 1", "UPDATE with LIMIT"),
        ("UPDATE s.t SET t.a = 1", "without its table"),
        ("UPDATE s.t SET a = rank() OVER ()", "window function"),
        ("DELETE FROM s.t USING s.u", "DELETE with USING"),
        ("DELETE FROM s.t FOR VERSION AS OF 1", "with VERSION"),
        ("DELETE FROM s.t AS x(b, a) WHERE a = 1", "its columns may not"),
        (MERGE, "WHEN|missing"),
        (f"{MERGE} WHEN NOT MATCHED THEN DELETE", "WHEN MATCHED takes"),
        (f"{MERGE} WHEN NOT MATCHED BY SOURCE THEN DELETE", "MERGE with SOURCE"),
        (f"{MERGE} WHEN MATCHED THEN UPDATE SET a = 1 WHERE b", "MERGE with WHERE"),
    ],
)
def test_refuses(text, message):
    with pytest.raises(SqlError, match=message):
        read_statement(text)


TEXTS = [*READ, *READING_U, "CREATE TABLE s.t ( a row ( b decimal ( 3 , 1 ) ) NOT NULL COMMENT 'c' )"]
WORDS = sorted({word for text in TEXTS for word in text.split()} | {"", "'", '"', "\0"})


@settings(max_examples=400)
@given(st.sampled_from(TEXTS), st.integers(0, 30), st.integers(0, 3), st.sampled_from(WORDS))
def test_a_damaged_statement_is_read_or_refused(text, start, length, word):
    words = text.split()
    words[start : start + length] = [word]
    with suppress(SqlError):
        assert isinstance(read_statement(" ".join(words)), kinds.Statement)

import datetime as dt
import itertools
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import hypothesis
import pyarrow as pa
import pytest
from hypothesis import strategies as st

from airflow_nova.errors import SqlError
from airflow_nova.providers.engine import Written
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from tests.iceberg.support import NAME, foreign_table, ids, live_files, parquet_files, plain_table, put, read
from tests.iceberg.test_data_files import NESTED, PRIMITIVES

TABLE = str(NAME)
UPSERT = Into(table=TABLE, write="upsert", key=["id"])


def test_create_schema(lake, sql):
    assert sql("CREATE SCHEMA warehouse.gold") == []
    sql("CREATE SCHEMA IF NOT EXISTS gold")
    assert lake.has_schema("warehouse", "gold")
    with pytest.raises(SqlError, match="already exists"):
        sql("CREATE SCHEMA gold")


def test_create_table_as(settings, engine, sql):
    with engine.execute("CREATE TABLE s.t (id) AS VALUES 1, 2", write_id="run") as answer:
        assert answer.written == Written(NAME, 2)
    assert sql("CREATE TABLE s.t (id) AS VALUES 1, 2", write_id="run") == [(0,)]
    assert sql("CREATE TABLE IF NOT EXISTS s.t AS SELECT 9 AS id") == [(0,)]
    with pytest.raises(SqlError, match="already exists"):
        sql("CREATE TABLE s.t AS SELECT 9 AS id", write_id="other")
    assert sql("CREATE OR REPLACE TABLE s.t AS (SELECT id * 10 AS id FROM s.t)") == [(2,)]
    assert ids(settings) == [10, 20]
    sql("CREATE OR REPLACE TABLE s.t AS SELECT * FROM s.t WITH NO DATA")
    assert ids(settings) == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE TABLE x.t AS SELECT 1 AS a", "run CREATE SCHEMA warehouse.x"),
        ("CREATE TABLE s.t AS SELECT 1 AS a, 2", "Column 2 of the query has no name"),
        ("CREATE TABLE s.t AS SELECT 1 AS a, 2 AS a", "two columns of this name"),
        ("CREATE TABLE s.t (a, b) AS SELECT 1", "has 2 names"),
        ("CREATE TABLE s.t AS SELECT NULL AS a", "NULL has no type"),
        ("CREATE TABLE s.t AS SELECT INTERVAL '1' DAY AS a", "column a: Iceberg has no"),
        ('CREATE TABLE s."a/b" AS SELECT 1 AS a', "cannot name a table"),
        ("INSERT INTO s.t VALUES 1", "does not exist"),
    ],
)
def test_a_refused_create_leaves_no_table(lake, sql, statement, message):
    with pytest.raises(SqlError, match=message):
        sql(statement)
    assert lake.catalog().list_tables("s") == []


def test_insert(lake, settings, sql):
    put(lake, pa.table({"id": [1], "note": ["a"]}))
    assert sql("INSERT INTO s.t VALUES (2, 'b'), (3, NULL)", write_id="run") == [(2,)]
    assert sql("INSERT INTO s.t VALUES (2, 'b'), (3, NULL)", write_id="run") == [(0,)]
    sql("INSERT INTO s.t (note, id) SELECT note, id + 3 FROM s.t WHERE id = 1")
    sql("INSERT INTO s.t (id) WITH n AS (SELECT 5) SELECT * FROM n")
    assert sql("SELECT * FROM s.t ORDER BY id") == [(1, "a"), (2, "b"), (3, None), (4, "a"), (5, None)]


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (pa.int32(), "CAST(7 AS bigint)", 7),
        (pa.int32(), "2.5", 3),
        (pa.float64(), "1.5", 1.5),
        (pa.decimal128(5, 2), "1.005", Decimal("1.01")),
        (pa.timestamp("us"), "DATE '2024-01-02'", dt.datetime(2024, 1, 2)),
        (pa.date32(), "TIMESTAMP '2024-01-02 03:04:05'", dt.date(2024, 1, 2)),
        (pa.date32(), "NULL", None),
        (pa.list_(pa.int64()), "ARRAY[1, NULL]", [1, None]),
        (pa.list_(pa.int64()), "ARRAY[]", []),
        (pa.struct({"x": pa.int64(), "y": pa.string()}), "ROW(1, 'a')", {"x": 1, "y": "a"}),
    ],
)
def test_insert_coerces_as_trino_does(settings, sql, kind, value, expected):
    foreign_table(settings, pa.schema({"v": kind}))
    sql(f"INSERT INTO s.t SELECT {value}")
    assert read(settings) == [{"v": expected}]
    assert len(plain_table(settings).schemas()) == 1


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("VALUES ('1', NULL)", "column id: the table has integer and the query varchar"),
        ("VALUES (1, '2024-01-01')", "column day: the table has date"),
        ("VALUES (3000000000, NULL)", "3000000000"),
        ("VALUES (NULL, NULL)", "id is NOT NULL"),
        ("(day) VALUES DATE '2024-01-01'", "column id: it is NOT NULL"),
        ("VALUES 1", "needs 2 columns"),
        ("(id, id) VALUES (1, 1)", "two columns"),
        ("(nope) VALUES 1", "has no column nope"),
    ],
)
def test_insert_refuses(settings, sql, rest, message):
    foreign_table(settings, pa.schema([pa.field("id", pa.int32(), False), ("day", pa.date32())]))
    with pytest.raises(SqlError, match=message):
        sql(f"INSERT INTO s.t {rest}")
    assert not parquet_files(settings)


def test_into_creates_appends_once_and_replaces(settings, engine):
    append = Into(table="warehouse.new.t", write="append")
    counts = [engine.write_into("SELECT 1 AS id", append, write_id=run).rows for run in "aab"]
    assert counts == [1, 0, 1]
    engine.write_into("SELECT NULL AS id", append)
    assert read(settings, "new.t") == [{"id": None}, {"id": 1}, {"id": 1}]
    engine.write_into("SELECT 'x' AS name", Into(table=append.table), write_id="a")
    assert read(settings, "new.t") == [{"name": "x"}]


def test_statements_that_read_their_target_lose_no_update(lake, settings, engine):
    put(lake, pa.table({"id": [1], "n": [0]}))
    with ThreadPoolExecutor(6) as pool:
        query = "SELECT id, n + 1 AS n FROM s.t"
        list(pool.map(lambda into: engine.write_into(query, into), [UPSERT, Into(table=TABLE)] * 3))
    assert read(settings) == [{"id": 1, "n": 6}]


def test_upsert_rewrites_only_files_with_a_changed_key(lake, settings, engine, sql):
    put(lake, pa.table({"id": [1, 9], "v": ["a", "b"]}))
    untouched = live_files(settings)
    put(lake, pa.table({"id": [4, 5], "v": ["c", "d"]}))
    assert engine.write_into("SELECT 5 AS id, 'e' AS v, true AS added", UPSERT).rows == 1
    assert untouched < live_files(settings)
    assert sql("SELECT * FROM s.t WHERE id > 1 ORDER BY id") == [
        (4, "c", None),
        (5, "e", True),
        (9, "b", None),
    ]


def test_a_rewrite_keeps_every_type(lake, settings, engine):
    put(lake, pa.table({"id": [1, 2, 3]} | PRIMITIVES | NESTED))
    before = read(settings)
    engine.write_into("SELECT * FROM s.t WHERE id = 2", UPSERT)
    engine.write_into("SELECT * FROM s.t WHERE id = 3", Into(table=TABLE, where="t.id = 3"))
    assert sorted(read(settings), key=lambda row: row["id"]) == before


def test_upsert_moves_a_row_between_partitions(lake, settings, engine):
    rows = pa.table({"id": [1, 2], "ts": [dt.datetime(2024, 1, 1, hour) for hour in (1, 2)]})
    foreign_table(settings, rows.schema).update_spec().add_field("ts", "day", "day").commit()
    put(lake, rows)
    for day in (1, 2):
        engine.write_into(f"SELECT 1 AS id, TIMESTAMP '2024-01-0{day} 05:00:00' AS ts", UPSERT)
        assert ids(settings) == [1, 2]
    assert ids(settings, row_filter="ts >= '2024-01-02T00:00:00'") == [1]


@pytest.mark.parametrize(
    ("query", "into", "message"),
    [
        ("SELECT 1 AS id, v FROM (VALUES 1, 2) n(v)", UPSERT, "2 rows with id = 1"),
        ("SELECT NULL AS id, 1 AS v", UPSERT, "key column id is NULL"),
        ("SELECT 1 AS v", UPSERT, "key column id is not among v"),
        ("SELECT 1 AS id", UPSERT, "column v: an upsert replaces whole rows"),
        ("SELECT 'x' AS id, 1 AS v", UPSERT, "column id: the table has long"),
        ("SELECT 2 AS id, 1 AS v", Into(table=TABLE, where="id = 1"), "1 of the query's 1 rows lie outside"),
        ("SELECT NULL AS id, 1 AS v", Into(table=TABLE, where="id = 1"), "outside"),
        ("SELECT 1 AS id", Into(table=TABLE, where="id = 1 LIMIT 0"), "one condition"),
        ("SELECT 1 AS id", Into(table=TABLE, where="id ="), "not a condition"),
        ("SELECT 1 AS id", Into(table=TABLE, where="nope = 1"), "nope"),
        ("INSERT INTO s.t VALUES (1, 1)", Into(table=TABLE), "query is needed here, found INSERT"),
    ],
)
def test_a_refused_into_changes_nothing(lake, settings, engine, query, into, message):
    put(lake, pa.table({"id": [1], "v": [7]}))
    files = parquet_files(settings)
    with pytest.raises(SqlError, match=message):
        engine.write_into(query, into)
    assert read(settings) == [{"id": 1, "v": 7}]
    assert parquet_files(settings) == files


ROWS = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.none() | st.integers(0, 3)), min_size=1, max_size=5
)
STEPS = st.lists(
    st.tuples(st.sampled_from(["append", "upsert", "where"]), ROWS, st.integers(0, 3)), min_size=3, max_size=5
)


def test_upsert_and_replace_where_follow_a_model(lake, settings, engine):
    numbers = itertools.count()

    @hypothesis.settings(max_examples=6, phases=[hypothesis.Phase.generate])
    @hypothesis.given(STEPS, st.booleans())
    def check(steps, partitioned):
        name, model = TableName("warehouse", "s", f"t{next(numbers)}"), []
        if partitioned:
            table = lake.catalog().create_table(
                name[1:], pa.schema({"a": "int32", "b": "string", "v": "int32"})
            )
            table.update_spec().add_identity("v").commit()
        for mode, rows, bound in steps:
            if mode == "upsert":
                by_key = {row[:2]: row for row in rows}
                rows, into = list(by_key.values()), Into(table=str(name), write=mode, key=["a", "b"])
                model = [row for row in model if row[:2] not in by_key]
            elif mode == "where":
                rows = [row for row in rows if row[2] is not None and row[2] >= bound]
                into = Into(table=str(name), where=f"v >= {bound}")
                model = [row for row in model if row[2] is None or row[2] < bound]
            else:
                into = Into(table=str(name), write=mode)
            values = ", ".join(map(str, [(-1, "", 0), *rows])).replace("None", "NULL")
            written = engine.write_into(f"SELECT * FROM (VALUES {values}) n(a, b, v) WHERE a >= 0", into)
            model += rows
            assert written.rows == len(rows)
            found = [tuple(row.values()) for row in read(settings, name[1:])]
            assert sorted(found, key=repr) == sorted(model, key=repr)

    check()

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_nova.errors import SqlError
from tests.iceberg.support import foreign_table, ids, parquet_files, plain_table, put, read

CREATE = """CREATE TABLE "warehouse"."s"."t" (
   "id" bigint NOT NULL COMMENT 'it''s the key',
   "at" timestamp(6) with time zone,
   "born" date,
   "full name" varchar,
   "place" row("x" integer, "tags" array(varchar)),
   "prices" map(varchar, decimal(5,2))
)
COMMENT 'People'
WITH (
   format = 'PARQUET',
   partitioning = ARRAY['hour(at)','year(born)','bucket(id, 4)','truncate("full name", 2)','"place.x"']
)"""


def refuses(sql, cases):
    for statement, message in cases.items():
        with pytest.raises(SqlError, match=message):
            sql(statement)


def snapshot_ids(sql):
    return [row[0] for row in sql('SELECT snapshot_id FROM s."t$snapshots" ORDER BY committed_at')]


def test_a_table_is_shown_as_it_was_created(settings, sql):
    assert sql(CREATE) == []
    assert sql("SHOW CREATE TABLE s.t") == [(CREATE,)]
    assert sql("DESCRIBE s.t")[::4] == [
        ("id", "bigint", "", "it's the key"),
        ("place", "row(x integer, tags array(varchar))", "", ""),
    ]
    sql(
        "INSERT INTO s.t VALUES "
        "(1, TIMESTAMP '1970-01-02 01:30 UTC', DATE '1969-12-31', 'Ada', ROW(7, NULL), NULL)"
    )
    [task] = plain_table(settings).scan().plan_files()
    assert [task.file.partition[position] for position in range(5)] == [25, -1, 0, "Ad", 7]


def test_refused_definitions(lake, sql):
    table = "CREATE TABLE s.t (a integer, d date, l array(integer)) WITH (partitioning = ARRAY[{}])".format
    refuses(
        sql,
        {
            "CREATE TABLE s.t (a json)": "Iceberg has no type for json",
            "CREATE TABLE s.t (a decimal(39))": "Iceberg has no type",
            "CREATE TABLE s.t (a array)": "Iceberg has no type",
            "CREATE TABLE s.t (a row(integer))": "Iceberg has no type",
            "CREATE TABLE s.t (a integer, A date)": "two columns",
            table("'nope'"): "no column nope",
            table("'day(a)'"): "cannot be partitioned by day",
            table("'hour(d)'"): "cannot be partitioned by hour",
            table("'l'"): "cannot be partitioned by l",
            table("'bucket(a, 0)'"): "not a way to partition",
            table("'a', 'a'"): "twice",
            table("'day(d)', 'month(d)'"): "another unit",
        },
    )
    assert lake.catalog().list_tables("s") == []


def test_or_replace_takes_the_place_of_the_whole_definition(settings, sql):
    sql("CREATE TABLE s.t COMMENT 'old' WITH (partitioning = ARRAY['a']) AS SELECT 1 AS a, 2 AS id")
    sql("COMMENT ON COLUMN s.t.id IS 'old'")
    sql("CREATE OR REPLACE TABLE s.t WITH (partitioning = ARRAY['b']) AS SELECT 'x' AS b, id FROM s.t")
    sql("INSERT INTO s.t VALUES ('y', 3)")
    [(shown,)] = sql("SHOW CREATE TABLE s.t")
    assert "old" not in shown
    assert "ARRAY['b']" in shown
    assert ids(settings) == [2, 3]
    first = snapshot_ids(sql)[0]
    assert sql(f"SELECT * FROM s.t FOR VERSION AS OF {first} WHERE a = 1") == [(1, 2)]
    sql(f"ALTER TABLE s.t EXECUTE rollback_to_snapshot({first})")
    sql("INSERT INTO s.t VALUES (4, 5)")
    sql("UPDATE s.t SET id = id + 1")
    assert sorted(tuple(row.values()) for row in read(settings)) == [(1, 3), (4, 6)]


def test_alter_columns(lake, settings, sql):
    put(lake, pa.table({"Id": pa.array([1], pa.int32()), "a.b": ["x"], "gone": [2]}))
    for change in (
        "ALTER COLUMN id SET DATA TYPE bigint",
        'RENAME COLUMN "a.b" TO note',
        "DROP COLUMN gone",
        "ADD COLUMN gone array(row(x integer, y map(varchar, date))) COMMENT 'new'",
        "ADD COLUMN IF NOT EXISTS id date",
        "DROP COLUMN IF EXISTS nope",
        "RENAME COLUMN IF EXISTS nope TO id",
        "SET PROPERTIES partitioning = ARRAY['note']",
    ):
        sql(f"ALTER TABLE s.t {change}")
    sql("ALTER TABLE IF EXISTS s.nope DROP COLUMN a")
    refuses(
        sql,
        {
            "ALTER TABLE s.t ADD COLUMN id date": "already has a column id",
            "ALTER TABLE s.t RENAME COLUMN note TO id": "already has a column id",
            "ALTER TABLE s.t ADD COLUMN n date NOT NULL": "cannot be NOT NULL",
            "ALTER TABLE s.t ALTER COLUMN id SET DATA TYPE integer": "can only widen",
            "ALTER TABLE s.t DROP COLUMN note": "partitioned by note",
            "ALTER TABLE s.t DROP COLUMN nope": "no column nope",
            "ALTER TABLE s.nope DROP COLUMN a": "does not exist",
            "COMMENT ON COLUMN s.t.nope IS 'x'": "no column nope",
        },
    )
    sql("ALTER TABLE s.t RENAME COLUMN note TO remark")
    sql("INSERT INTO s.t VALUES (3000000000, 'y', ARRAY[ROW(1, NULL)])")
    assert sql("SELECT * FROM s.t ORDER BY id") == [
        (1, "x", None),
        (3_000_000_000, "y", [{"x": 1, "y": None}]),
    ]
    assert sql("SELECT remark FROM s.t WHERE id = 1") == [("x",)]
    assert len(read(settings)) == 2


def test_comments(lake, settings, sql):
    put(lake, pa.table({"id": [1]}))
    for text, stored in [("'a'", "a"), ("NULL", None), ("NULL", None), ("'a'", "a")]:
        sql(f"COMMENT ON TABLE s.t IS {text}")
        sql(f"COMMENT ON COLUMN s.t.id IS {text}")
        table = plain_table(settings)
        assert (table.properties.get("comment"), table.schema().fields[0].doc) == (stored, stored)


def test_a_name_that_is_used_again_shares_no_files(settings, sql):
    sql("CREATE TABLE s.t AS SELECT 1 AS id")
    sql("ALTER TABLE s.t RENAME TO s.kept")
    kept = parquet_files(settings)
    sql("CREATE TABLE s.t AS SELECT 2 AS id")
    refuses(
        sql, {"ALTER TABLE s.t RENAME TO s.kept": "already exists", "ALTER TABLE s.t RENAME TO x.t": "Schema"}
    )
    sql("DROP TABLE s.t")
    sql("DROP TABLE IF EXISTS s.t")
    refuses(sql, {"DROP TABLE s.t": "does not exist"})
    assert parquet_files(settings) == kept
    assert read(settings, "s.kept") == [{"id": 1}]


def test_dropping_another_tools_table_deletes_only_its_own_files(lake, settings, sql, tmp_path):
    rows = pa.table({"id": [1]})
    foreign_table(settings, rows.schema).append(rows)
    sql("ALTER TABLE s.t RENAME TO s.kept")
    kept = parquet_files(settings)
    pq.write_table(rows, tmp_path / "added.parquet")
    foreign_table(settings, rows.schema).add_files([f"file://{tmp_path}/added.parquet"])
    put(lake, rows)
    sql("DROP TABLE s.t")
    assert parquet_files(settings) == kept
    assert (tmp_path / "added.parquet").exists()
    assert read(settings, "s.kept") == [{"id": 1}]


def test_schemas(settings, sql):
    sql("CREATE TABLE s.t AS SELECT 1 AS id")
    sql("CREATE SCHEMA empty")
    refuses(
        sql,
        {
            "DROP SCHEMA s": "not empty",
            "DROP SCHEMA nope": "does not exist",
            "ALTER SCHEMA s RENAME TO empty": "already exists",
            "SHOW TABLES FROM nope": "does not exist",
        },
    )
    sql("ALTER SCHEMA s RENAME TO moved")
    assert sql("SHOW SCHEMAS") == [("empty",), ("moved",)]
    assert sql("SHOW TABLES FROM moved LIKE 't%'") == [("t",)]
    assert sql("SELECT * FROM moved.t") == [(1,)]
    for statement in ("DROP SCHEMA empty", "DROP SCHEMA IF EXISTS empty", "DROP SCHEMA moved CASCADE"):
        sql(statement)
    assert sql("SHOW SCHEMAS") == []
    assert not parquet_files(settings)


def test_time_travel_and_rollback(settings, engine, sql):
    sql("CREATE TABLE s.t AS SELECT 1 AS id")
    sql("ALTER TABLE s.t ADD COLUMN v varchar")
    sql("INSERT INTO s.t VALUES (2, 'b')")
    first, second = snapshot_ids(sql)
    [(at,)] = sql(f'SELECT committed_at FROM s."t$snapshots" WHERE snapshot_id = {first}')
    plain_table(settings).manage_snapshots().create_tag(first, "Audit").commit()
    in_berlin = f"TIMESTAMP '{at.astimezone(dt.timezone(dt.timedelta(hours=1))):%F %T.%f} +01:00'"
    for point in (f"VERSION AS OF {first}", "VERSION AS OF 'Audit'", f"TIMESTAMP AS OF {in_berlin}"):
        assert sql(f"SELECT * FROM s.t FOR {point}") == [(1,)]
    assert sql(f"SELECT id FROM s.t EXCEPT SELECT id FROM s.t FOR VERSION AS OF {first}") == [(2,)]
    refuses(
        sql,
        {
            "SELECT * FROM s.t FOR VERSION AS OF 1": "no snapshot 1",
            "SELECT * FROM s.t FOR VERSION AS OF 'nope'": "no tag or branch",
            "SELECT * FROM s.t FOR VERSION AS OF (SELECT max(id) FROM s.t)": "must be a constant",
            "SELECT * FROM s.t FOR TIMESTAMP AS OF 1": "takes timestamp or date",
            "SELECT * FROM s.t FOR TIMESTAMP AS OF now() - INTERVAL '1' DAY": "no snapshot for",
            "SELECT * FROM s.t FOR TIMESTAMP AS OF DATE '9000-01-01'": "in the past",
            "ALTER TABLE s.t EXECUTE rollback_to_snapshot(1)": "no snapshot 1",
        },
    )
    sql(f"ALTER TABLE s.t EXECUTE rollback_to_snapshot({first})")
    assert read(settings) == [{"id": 1, "v": None}]
    history = sql('SELECT snapshot_id, parent_id, is_current_ancestor FROM s."t$history"')
    assert history == [(first, None, True), (second, first, False), (first, None, True)]
    assert sql('SELECT content, record_count FROM s."t$files"') == [(0, 1)]
    assert sql("SELECT operation, summary['total-records'] FROM s.\"t$snapshots\"") == [
        ("append", "1"),
        ("append", "2"),
    ]


def test_a_moment_whose_snapshot_has_expired_is_not_read_from_an_older_tag(lake, settings, sql):
    for number in range(3):
        put(lake, pa.table({"id": [number]}))
    table = plain_table(settings)
    tagged, expired, _ = table.snapshots()
    table.manage_snapshots().create_tag(tagged.snapshot_id, "audit").commit()
    table.maintenance.expire_snapshots().by_id(expired.snapshot_id).commit()
    at = dt.datetime.fromtimestamp(expired.timestamp_ms / 1000, dt.UTC)
    refuses(sql, {f"SELECT * FROM s.t FOR TIMESTAMP AS OF TIMESTAMP '{at:%F %T.%f}'": "has expired"})


def test_explain_checks_all_and_runs_nothing(settings, sql):
    sql("CREATE TABLE s.t (id integer NOT NULL, v varchar)")
    sql("INSERT INTO s.t VALUES (1, 'a')")
    before = set(settings.lake_dir.rglob("*.json")), parquet_files(settings)
    for statement in (
        "SELECT 1 / (id - 1) FROM s.t",
        "INSERT INTO s.t SELECT id / 0, v FROM s.t",
        "CREATE TABLE s.u AS SELECT * FROM s.t",
        "CREATE OR REPLACE TABLE s.t AS SELECT id FROM s.t",
        "UPDATE s.t SET id = 2",
        "DELETE FROM s.t",
        "MERGE INTO s.t USING s.t o ON t.id = o.id WHEN MATCHED THEN DELETE",
    ):
        [(plan,)] = sql(f"EXPLAIN {statement}")
        assert "Read warehouse.s.t: 1 of 1 files" in plan
        assert "/" not in plan
    refuses(
        sql,
        {
            "EXPLAIN SELECT nope FROM s.t": "nope",
            "EXPLAIN INSERT INTO s.t (v) VALUES 'a'": "NOT NULL",
            "EXPLAIN CREATE TABLE s.t AS SELECT 1 AS a": "already exists",
            "EXPLAIN CREATE TABLE s.u (a json)": "no type",
            "EXPLAIN CREATE TABLE s.u WITH (partitioning = ARRAY['b']) AS SELECT 1 AS a": "no column b",
            "EXPLAIN UPDATE s.t SET id = v": "add a CAST",
            "EXPLAIN DROP TABLE s.t": "takes a query",
        },
    )
    assert (set(settings.lake_dir.rglob("*.json")), parquet_files(settings)) == before

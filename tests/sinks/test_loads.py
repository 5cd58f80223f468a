"""Whole loads from one database into another."""

import pytest

from airflow_nova.providers.postgres import splits
from airflow_nova.providers.sql_sink.stage import Stage
from airflow_nova.providers.sql_sink.write import SqlWrite
from tests.ingest.loading import Port, ingest
from tests.sinks.places import on
from tests.sinks.test_databases import reader

POSTGRES_COLUMNS = {
    "smallint": "-5",
    "character varying(5)": "'é\ta'",
    "character(4)": "'ab'",
    "numeric": "12345678901.123456789012345",
    "numeric(9,2)": "1.5",
    "real": "0.1",
    "uuid": "gen_random_uuid()",
    "jsonb": """'{"a": [1, "\\n"]}'""",
    "json": """'{"a":  1}'""",
    "interval": "'1 month -2 days 3.5 seconds'",
    "inet": "'127.0.0.1'",
    "timestamp(3) with time zone": "'0044-03-15 12:00:00.123+02 BC'",
    "time with time zone": "'12:00+02'",
    "bytea": "'\\x00ff'",
    "integer[][]": "'{{1,2},{3,NULL}}'",
    "text[]": """'{"a b",NULL,"NULL"}'""",
    "daterange": "'[2020-01-01,)'",
}
MYSQL_COLUMNS = {
    "tinyint(1)": "7",
    "int(10) unsigned": "4000000000",
    "bigint(20) unsigned": "18446744073709551615",
    "decimal(60,30)": "0.000000000000000000000000000001",
    "varchar(5)": "'é '",
    "char(4)": "'ab'",
    "enum('lo','it''s')": "'it''s'",
    "set('x','y')": "'x,y'",
    "time(3)": "'-100:30:00.125'",
    "year(4)": "2020",
    "bit(9)": "257",
    "binary(3)": "'a'",
    "datetime": "'2020-01-01 12:00:00'",
    "timestamp(6)": "'2020-01-01 12:00:00.000001'",
    "float": "0.1",
}


def load(place, source, tables="*", write=None):
    to = {"connection": "sink", "schema": place.schema}
    [result] = ingest(Port(source.connection, sink=place.connection), tables, write, to=to)
    return result


def fill(source, columns):
    definitions = ", ".join(f"c{n} {kind} NULL" for n, kind in enumerate(columns))
    source.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, {definitions}); INSERT INTO t (id) VALUES (1); "
        f"INSERT INTO t VALUES (2, {', '.join(columns.values())})"
    )


def without(monkeypatch, owner, method):
    monkeypatch.setattr(owner, method, lambda *_: None)


@on("postgres")
@pytest.mark.parametrize("is_piped", [True, False])
def test_postgres_keeps_its_own_types(place, postgres, monkeypatch, is_piped):
    without(monkeypatch, *(Stage, "write") if is_piped else (SqlWrite, "pipe"))
    fill(postgres, POSTGRES_COLUMNS)
    postgres.execute(
        "CREATE TYPE mood AS ENUM ('ok'); ALTER TABLE t ADD mood mood; UPDATE t SET mood = 'ok' WHERE id = 2"
    )
    for write in ("replace", "replace", "upsert"):
        result = load(place, postgres, write=write)
        assert result.error is None
        assert place.rows("t::text") == postgres.execute("SELECT t::text FROM t ORDER BY id")
    assert place.types() == ["integer", *(kind.replace("[][]", "[]") for kind in POSTGRES_COLUMNS), "text"]
    assert place.primary_key() == ["id"]


@on("mysql")
def test_mysql_keeps_its_own_types(place, mysql):
    fill(mysql, MYSQL_COLUMNS)
    for write in ("replace", "replace", "upsert"):
        assert load(place, mysql, write=write).error is None
        assert place.sql("SELECT * FROM t ORDER BY id") == mysql.execute("SELECT * FROM t ORDER BY id")
    assert place.types()[1:] == list(MYSQL_COLUMNS)


@on("postgres")
def test_a_piped_replace_takes_the_tables_place_and_shows_to_every_snapshot(place, postgres, monkeypatch):
    monkeypatch.setattr(splits, "RANGE_BYTES", 100_000)
    postgres.execute(
        "CREATE TABLE t AS SELECT n AS id, 'infinity'::date AS v FROM generate_series(1, 20000) n"
    )
    assert load(place, postgres).rows == 20_000
    before = place.sql("SELECT 't'::regclass::oid")
    postgres.execute("DELETE FROM t WHERE id > 15000")
    with reader(place) as session:
        assert load(place, postgres).rows == 15_000
        cursor = session.cursor()
        cursor.execute(f"SELECT count(DISTINCT id), min(v)::text FROM {place.schema}.t")
        assert cursor.fetchall() == [(15_000, "infinity")]
    assert place.sql("SELECT 't'::regclass::oid") != before


@on("postgres")
def test_a_pipe_that_either_end_breaks_leaves_the_old_rows(place, postgres):
    postgres.execute("CREATE TABLE t AS SELECT n AS id, nullif(n, 2) AS v FROM generate_series(1, 50000) n")
    assert load(place, postgres, {"t": {"where": "id = 1"}}).error is None
    assert "division by zero" in load(place, postgres, {"t": {"where": "1 / (40000 - id) >= 0"}}).error
    place.sql("ALTER TABLE t ALTER v SET NOT NULL")
    assert "column v, row id = 2, v = NULL: found NULL" in load(place, postgres).error
    assert place.rows() == [(1, 1)]


@on("postgres")
def test_a_native_type_follows_its_source(place, postgres):
    postgres.execute("CREATE TABLE t (id smallint PRIMARY KEY, v varchar(2)); INSERT INTO t VALUES (1, 'a')")
    assert load(place, postgres, write="upsert").error is None
    postgres.execute(
        "ALTER TABLE t ALTER id TYPE int, ALTER v TYPE varchar(9); INSERT INTO t VALUES (99999, 'longer')"
    )
    assert load(place, postgres, write="upsert").error is None
    assert place.rows() == [(1, "a"), (99999, "longer")]


@on("postgres", "mysql")
def test_a_repeated_or_older_key_loses_to_the_newest_version(place, postgres):
    tables = {"t": {"key": ["id"], "version": "v"}}
    postgres.execute("CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 3), (1, 2)")
    assert load(place, postgres, tables, "upsert").error is None
    postgres.execute("TRUNCATE t; INSERT INTO t VALUES (1, 1), (2, 1)")
    assert load(place, postgres, tables, "upsert").error is None
    assert place.rows() == [(1, 3), (2, 1)]


@on("postgres", "mysql", "s3")
def test_an_incremental_append_repeats_nothing(place, postgres):
    tables = {"t": {"read": "incremental"}}
    postgres.execute("CREATE TABLE t (id int, v bool, updated_at timestamptz DEFAULT '2020-01-01')")
    for number in range(2):
        postgres.execute(f"INSERT INTO t VALUES ({number}, true)")
        assert [(r.error, r.rows) for r in (load(place, postgres, tables, "append") for _ in range(2))] == [
            (None, 1),
            (None, 0),
        ]
    assert place.rows() == [(0, True), (1, True)]

"""Postgres and MySQL: tables that users made or hung things on, values that do not fit, and failures."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from threading import Barrier

import psycopg2
import pyarrow as pa
import pytest

from airflow_nova.errors import CommitUnknownError, ConfigError, DataError, UnavailableError
from airflow_nova.providers.sink import LostRaceError
from airflow_nova.providers.sql_sink.mysql import Mysql, MysqlSession
from airflow_nova.providers.sql_sink.postgres import Postgres, PostgresSession
from airflow_nova.resources.ingest import SinkOptions
from tests.sinks.places import PAIRS, on

both = on("postgres", "mysql")
SESSIONS = {"postgres": PostgresSession, "mysql": MysqlSession}
OLD = [(1, "a"), (2, "b"), (3, "c")]
RETYPED = pa.schema({"id": pa.int64(), "v": pa.int32()})


def reader(place):
    """In a transaction that has its snapshot, and has not touched the table."""
    if place.kind == "postgres":
        session = psycopg2.connect(place.server.url)
        session.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    else:
        session = place.server.session()
        session.query("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    return closing(session)


@both
def test_a_replace_that_breaks_a_rule_leaves_the_old_rows(place):
    place.make("CREATE TABLE t (id bigint PRIMARY KEY, v text NOT NULL CHECK (v <> 'bad'))")
    place.load(OLD, checkpoint="one")
    for value, problem in ((None, "t, column v, row id = 5000: found NULL"), ("bad", "(?i)constraint")):
        with place.staged([(n, value if n == 5000 else "new") for n in range(10_000)]) as commit:
            assert place.rows() == OLD
            with pytest.raises(DataError, match=problem):
                commit("two")
        assert (place.rows(), place.open().checkpoint) == (OLD, "one")
    assert place.tables() == ["_nova_loads", "t"]


@both
def test_a_replace_keeps_what_hangs_on_the_table(place):
    place.load(OLD)
    place.sql(
        "ALTER TABLE t ADD note varchar(9) DEFAULT 'mine'; CREATE INDEX by_note ON t (note); "
        "CREATE VIEW seen AS SELECT id FROM t; "
        "CREATE TABLE child (id bigint, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE); "
        "INSERT INTO child VALUES (1)"
    )
    place.load([(1, "new", 7), (4, "d", 8)], schema=PAIRS.append(pa.field("n", pa.int32())))
    assert place.rows("id, v, note, n") == [(1, "new", "mine", 7), (4, "d", "mine", 8)]
    assert place.sql("SELECT id FROM seen ORDER BY id") == [(1,), (4,)]
    assert place.sql("SELECT id FROM child") == [(1,)]
    place.sql("DROP INDEX by_note" + " ON t" * (place.kind == "mysql"))


@both
def test_a_replace_does_not_fold_rows_that_repeat_the_tables_own_key(place):
    place.make(
        "CREATE TABLE t (id bigint PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old'); "
        "CREATE TABLE child (id bigint, FOREIGN KEY (id) REFERENCES t (id))"
    )
    with pytest.raises(DataError, match="several rows have id = 1"):
        place.load([(1, "a"), (1, "b")], key=[])
    assert place.rows() == [(1, "old")]


@both
def test_a_replace_with_other_columns_keeps_indexes_and_grants(place):
    schema = PAIRS.append(pa.field("gone", pa.date32()))
    place.load([(1, "a", None)], schema=schema)
    if place.kind == "postgres":
        user = place.server.create_role()
        place.sql(f"GRANT USAGE ON SCHEMA {place.schema} TO {user.user}; GRANT SELECT ON t TO {user.user}")
    else:
        user = place.server.create_user(f"SELECT ON {place.schema}.t", "SELECT ON mysql.help_topic")
    place.sql("CREATE INDEX mine ON t (id)")
    place.load([(2, 20)], schema=RETYPED, checkpoint="two")
    assert user.execute(f"SELECT * FROM {place.schema}.t") == [(2, 20)]
    assert (place.open().checkpoint, place.primary_key()) == ("two", ["id"])
    assert place.tables() == ["_nova_loads", "t"]
    place.sql("DROP INDEX mine" + " ON t" * (place.kind == "mysql"))


@on("postgres")
def test_any_one_thing_on_a_table_keeps_it_from_being_swapped(place):
    def is_swapped():
        before = place.sql("SELECT 't'::regclass::oid")
        place.load(OLD)
        return place.sql("SELECT 't'::regclass::oid") != before

    for hung in (
        "GRANT SELECT ON t TO PUBLIC",
        "GRANT SELECT (v) ON t TO PUBLIC",
        "CREATE VIEW seen AS SELECT 1 FROM t",
        "CREATE INDEX ON t (v)",
        "ALTER TABLE t ADD CHECK (id > 0)",
        "ALTER TABLE t ALTER v SET NOT NULL",
        "ALTER TABLE t ALTER v SET DEFAULT 'x'",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
        "COMMENT ON COLUMN t.v IS 'mine'",
        "CREATE TRIGGER mine BEFORE UPDATE ON t FOR EACH ROW "
        "EXECUTE FUNCTION suppress_redundant_updates_trigger()",
    ):
        place.load(OLD)
        assert is_swapped()
        place.sql(hung)
        assert not is_swapped(), hung
        place.sql("DROP TABLE t CASCADE")


@both
def test_a_reader_with_an_older_snapshot_sees_the_old_rows(place):
    place.load(OLD)
    with reader(place) as session:
        place.load([(9, "new")])
        cursor = session.cursor()
        cursor.execute(f"SELECT id, v FROM {place.schema}.t ORDER BY id")
        assert list(cursor.fetchall()) == OLD


@both
def test_only_the_key_that_nova_gave_follows_the_load(place):
    place.load(OLD)
    assert place.primary_key() == ["id"]
    place.load([(4, "d")], "append")
    assert place.primary_key() == []
    place.load([(4, "e", False)], "merge")
    assert place.primary_key() == ["id"]
    place.load([(1, "a"), (1, "b")], key=["v"])
    assert (place.primary_key(), place.rows()) == (["v"], [(1, "a"), (1, "b")])
    place.load([(1, "long" * 1000), (1, None)], "append")
    assert len(place.rows()) == 4

    place.sql("DROP TABLE t; DELETE FROM _nova_loads; CREATE TABLE t (id bigint PRIMARY KEY, v text)")
    place.load(OLD, "append")
    with pytest.raises(DataError, match=r"Duplicate entry '1'|Key \(id\)=\(1\)"):
        place.load([(1, "again")], "append")
    assert place.rows() == OLD


@both
def test_a_merge_onto_a_table_without_an_index(place):
    serial = "serial" if place.kind == "postgres" else "int AUTO_INCREMENT"
    place.make(f"CREATE TABLE t (n {serial} PRIMARY KEY, id bigint, v text)")
    place.load([(n, f"key {n}") for n in range(20_000)], "append")
    place.load([(-n, f"key {n}", n % 2 == 1) for n in range(10_000, 30_000)], "merge", key=["v"])
    assert place.sql("SELECT count(*), sum(CASE WHEN id < 0 THEN 1 END) FROM t") == [(20_000, 10_000)]
    assert place.sql("SELECT n, id FROM t WHERE v = 'key 10000'") == [(10_001, -10_000)]


NARROWER = [
    ("numeric(5,1)", pa.decimal128(9, 2), Decimal("1.50"), Decimal("1.25")),
    ("numeric(5,1)", pa.int64(), 9999, 10_000),
    ("smallint", pa.int64(), 5, 40_000),
    ("float4", pa.float64(), 0.5, 0.1),
    ("varchar(3)", pa.string(), "éé ", "abc "),
    (
        "timestamp(3) NULL",
        pa.timestamp("us"),
        datetime(2020, 1, 1, 0, 0, 0, 1000),
        datetime(2020, 1, 1, 0, 0, 0, 1),
    ),
]
ONLY = {
    "postgres": [("uuid", pa.string(), "00000000-0000-0000-0000-000000000000", "nonsense")],
    "mysql": [
        ("char(3)", pa.string(), "a", "a "),
        ("tinytext", pa.string(), "a", "a" * 256),
        ("text CHARACTER SET latin1", pa.string(), "é", "🙂"),
        ("enum('a', 'it''s')", pa.string(), "it's", "A"),
        ("set('x', 'y')", pa.string(), "x,y", "y,x"),
        ("binary(2)", pa.binary(), b"ab", b"a"),
        ("year", pa.int32(), 2020, 20),
        ("double", pa.float64(), 1e-7, float("nan")),
        ("date", pa.date32(), date.max, 3_000_000),
    ],
}


@both
def test_a_value_that_a_users_column_would_change_is_named(place):
    for sql, kind, good, bad in NARROWER + ONLY[place.kind]:
        sql = sql.replace("timestamp", "datetime") if place.kind == "mysql" else sql
        place.make(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint, v {sql})")
        schema = pa.schema({"id": pa.int64(), "v": kind})
        place.load([(1, good)], schema=schema)
        with pytest.raises(DataError, match=r"\.t, column v, row id = 3: "):
            place.load([(1, good), (2, None), (3, bad), (4, good)], schema=schema)
        assert place.read(schema) == [(1, good)], sql


@on("postgres")
def test_postgres_holds_far_dates_and_numbers_that_are_not_finite(place):
    schema = pa.schema(
        {"id": pa.int64(), "day": pa.date32(), "at": pa.timestamp("us", "UTC"), "x": pa.float64()}
    )
    days = [3_663_382, -735_160, 0]
    rows = [
        (n, day, day * 86_400_000_000 + 1, x)
        for n, (day, x) in enumerate(zip(days, [float("nan"), float("-inf"), 1e-7], strict=True))
    ]
    place.load(rows, schema=schema)
    assert place.rows("id, day::text, (at AT TIME ZONE 'UTC')::text, x::text") == [
        (0, "12000-01-01", "12000-01-01 00:00:00.000001", "NaN"),
        (1, "0044-03-15 BC", "0044-03-15 00:00:00.000001 BC", "-Infinity"),
        (2, "1970-01-01", "1970-01-01 00:00:00.000001", "1e-07"),
    ]


@on("mysql")
def test_keys_that_a_users_collation_takes_for_one_do_not_overwrite_each_other(place):
    place.make("CREATE TABLE t (id bigint, v varchar(9) PRIMARY KEY); INSERT INTO t VALUES (1, 'a')")
    for twin in ("A", "a "):
        with pytest.raises(DataError, match=f"Duplicate entry '{twin}'"):
            place.load([(2, twin, False)], "merge", key=["v"])
        place.load([(None, twin, True)], "merge", key=["v"])
    assert place.rows() == [(1, "a")]


@on("mysql")
def test_mysql_refuses_what_it_could_not_undo_or_send(place):
    with pytest.raises(DataError, match=r"column v, row id = 2: .* max_allowed_packet"):
        place.load([(1, "a"), (2, "x" * 17 * 2**20)])
    place.make("CREATE TABLE t (id bigint) ENGINE = MyISAM")
    with pytest.raises(ConfigError, match="not an InnoDB table"):
        place.open()


@on("postgres")
def test_rows_that_a_trigger_swallows_fail_the_load(place):
    place.load(OLD)
    place.sql(
        "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; "
        "CREATE TRIGGER skip BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 5) EXECUTE FUNCTION skip()"
    )
    with pytest.raises(DataError, match="2 rows were read, but the database took 1"):
        place.load([(4, "d"), (5, "e")], "append")
    assert place.rows() == OLD


@both
def test_names_are_never_cut_or_taken_for_sql(place):
    schema = pa.schema({"select": pa.int64(), 'a"`%s b': pa.string()})
    hostile = {place.kind.replace("postgres", "postgresql"): "text); DROP TABLE _nova_loads; --"}
    schema = schema.set(1, schema.field(1).with_metadata(hostile))
    place.load([(1, "a")], schema=schema, key=["select"])
    place.load([(1, "b", False)], "merge", schema=schema, key=["select"])
    assert place.read(schema) == [(1, "b")]
    with pytest.raises(ConfigError, match="shorten it"):
        place.load([(1,)], "append", schema=pa.schema({"x" * 65: pa.int64()}))
    with pytest.raises(ConfigError, match="keeps this name"):
        place.sink.open("_nova_loads")


@both
def test_an_emptied_table_is_behind_its_checkpoint(place):
    place.load(OLD, "append", "one", write_id="run-1")
    before = place.open()
    place.sql("TRUNCATE t")
    table = place.open()
    assert (table.checkpoint, table.is_rolled_back, table.has_landed("run-1")) == ("one", True, False)
    with pytest.raises(LostRaceError):
        place.load([(4, "d")], "append", "two", table=before)
    place.load(OLD, "append", "two")
    assert not place.open().is_rolled_back
    place.sql("DROP TABLE t")
    assert (place.open().schema, place.open().checkpoint) == (None, "")


@on("postgres", "mysql")
@pytest.mark.parametrize("mode", ["replace", "append"])
def test_one_of_several_simultaneous_commits_wins(place, mode):
    def race(number, start):
        with place.opened() as sink, place.staged([(number, "x")], mode, table=sink.open("t")) as commit:
            start.wait(60)
            try:
                return commit(f"{number}") and number
            except LostRaceError:
                return None

    with ThreadPoolExecutor(3) as threads:
        for numbers in ([1, 2, 3], [4, 5, 6]):  # The first race is also to create the schema.
            before = place.read() if mode == "append" else []
            [winner] = filter(None, threads.map(race, numbers, [Barrier(3)] * 3))
            assert (place.rows(), place.open().checkpoint) == ([*before, (winner, "x")], str(winner))


def cut_off(monkeypatch, place, method, *, has_effect):
    """The publishing session loses its connection at this step, before or after the server takes it."""
    session = SESSIONS[place.kind]
    real = getattr(session, method)

    def step(self, *arguments, **options):
        monkeypatch.setattr(session, method, real)
        if has_effect:
            real(self, *arguments, **options)
        raise UnavailableError("the session was lost")

    monkeypatch.setattr(session, method, step)


@both
@pytest.mark.parametrize("has_effect", [True, False])
def test_a_lost_reply_is_settled_by_looking(place, monkeypatch, has_effect):
    # On MySQL, a new table and a retyped one take effect with a rename.
    for schema, row, mode in (
        (PAIRS, (1, "a"), "replace"),
        (PAIRS, (2, "b"), "append"),
        (RETYPED, (3, 4), "replace"),
    ):
        before = place.open().checkpoint
        with place.staged([row], mode, schema) as commit:
            cut_off(
                monkeypatch,
                place,
                "swap" if (place.kind, mode) == ("mysql", "replace") else "commit",
                has_effect=has_effect,
            )
            if has_effect:
                commit(str(row))
            else:
                with pytest.raises(UnavailableError, match="session was lost"):
                    commit(str(row))
        if not has_effect:
            assert place.open().checkpoint == before
            place.load([row], mode, str(row), schema=schema)
        assert (place.rows().count(row), place.open().checkpoint) == (1, str(row))
    assert place.tables() == ["_nova_loads", "t"]


@both
def test_a_lost_reply_that_cannot_be_settled_says_so(place, monkeypatch):
    def down(*_):
        raise UnavailableError("down")

    place.load(OLD)
    with place.staged([(4, "d")], "append") as commit, monkeypatch.context() as patch:
        cut_off(patch, place, "commit", has_effect=True)
        patch.setattr(Postgres if place.kind == "postgres" else Mysql, "session", down)
        with pytest.raises(CommitUnknownError):
            commit("two")
    assert place.open().checkpoint == "two"


STAGE_AND_WAIT = """
import pickle, sys, pyarrow as pa
from airflow_nova.providers.connectors import open_sink
from airflow_nova.providers.sink import Shape
with open_sink(*pickle.load(sys.stdin.buffer)) as sink:
    rows = pa.record_batch({"id": [1]})
    with sink.open("other").write(Shape(rows.schema), "append") as write:
        write.target.write([rows])
        print(flush=True)
        sys.stdin.read()
"""


@both
def test_a_killed_writes_stage_is_cleared_and_a_live_ones_is_not(place):
    options = SinkOptions(connection="sink", schema=place.schema)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STAGE_AND_WAIT], **pipes) as writer:
        writer.stdin.write(pickle.dumps((place.connection, options, place.settings)))
        writer.stdin.flush()
        assert writer.stdout.readline() == b"\n"
        place.load(OLD)
        assert len(place.tables()) == 3
        writer.kill()
    for _ in range(50):  # Until the server has noticed.
        place.load(OLD)
        if len(place.tables()) == 2:
            break
    assert place.tables() == ["_nova_loads", "t"]

import datetime as dt
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from airflow_nova.providers.change_log import COMMITTED_AT, POSITION, UNCHANGED, Changes, Reached, Truncated
from airflow_nova.providers.postgres import copy_rows
from tests.postgres.following import Mirror
from tests.postgres.reading import read_table
from tests.postgres.test_types import CASES, ODD_SETTINGS, OWN_TYPES, texts

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0, doc text);"
LARGE = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 3200))"


def started(database, statements=TABLE, tables=("t",)):
    database.execute(statements)
    return Mirror(database, tables).sync()


def assert_logged_as_read(mirror, table="t"):
    expected = read_table(mirror.database, table, **mirror.tables[table])
    logged = pa.Table.from_batches(mirror.batches(table)).select(expected.schema.names)
    assert logged.schema.types == expected.schema.types
    # Python has no form for some of the dates, and NaN equals nothing.
    assert logged.combine_chunks().to_string(preview_cols=99) == expected.to_string(preview_cols=99)
    for ours, theirs in zip(logged, expected, strict=True):
        assert ours.equals(theirs) or repr(ours.to_pylist()) == repr(theirs.to_pylist())


def logged(database, tables, statements):
    """A mirror whose events are those of `statements`."""
    mirror = Mirror(database, tables).sync()
    database.execute(*statements)
    with mirror.following() as log:
        mirror.events = list(log.read(mirror.saved))
    return mirror


def test_every_type_is_logged_as_it_is_read(postgres):
    postgres.execute(
        OWN_TYPES
        + "".join(f"ALTER DATABASE {postgres.name} SET {n} = '{v}';" for n, v in ODD_SETTINGS.items())
    )
    tables, inserts = {}, "SET standard_conforming_strings = on; SET DateStyle = ISO;"
    cases = {declaration: list(values) for declaration, (_, values) in CASES.items()}
    far = ["12000-01-01", "0044-03-15 BC", "2024-02-29"]
    cases |= {
        "date": far,
        "timestamp": far,
        "timestamptz": far,
        "money": [*cases["money"], "0.05", "0", "1000"],
    }
    for number, declaration in enumerate(cases):
        tables[f"t{number}"] = {}
        inserts += f"""INSERT INTO t{number} SELECT id, v::{declaration}, ARRAY[v::{declaration}, NULL]
            FROM unnest(%s::text[]) WITH ORDINALITY s (v, id);"""
    postgres.execute(
        "".join(f"CREATE TABLE t{n} (id int PRIMARY KEY, v {d}, a {d}[]);" for n, d in enumerate(cases))
    )
    mirror = logged(postgres, tables, [inserts, [[*values, None] for values in cases.values()]])
    for table in tables:
        assert_logged_as_read(mirror, table)


def test_declared_types_apply_to_the_log(postgres):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, f float8, m money, n numeric, s text, d date)")
    types = {"f": "decimal(38,8)", "m": "varchar", "n": "decimal(9,1)", "s": "integer", "d": "varchar"}
    rows = "(1, 1e-7, -1234.5, 1.50, '0042', 'infinity'), (2, 1e22, 0.01, NULL, NULL, NULL)"
    assert_logged_as_read(logged(postgres, {"t": {"types": types}}, [f"INSERT INTO t VALUES {rows}"]))


@pytest.mark.parametrize(
    ("declaration", "text"), [("date", "infinity"), ("timestamptz", "-infinity"), ("numeric(5,2)", "NaN")]
)
def test_an_unfit_value_stops_its_table_alone(postgres, declaration, text):
    mirror = started(
        postgres, f"{TABLE} ALTER TABLE t ADD v {declaration}; CREATE TABLE u (id int PRIMARY KEY)", "tu"
    )
    postgres.execute(f"INSERT INTO t (id, v) VALUES (10, NULL), (20, '{text}'); INSERT INTO u VALUES (1)")
    with pytest.raises(DataError) as in_a_read:
        read_table(postgres)
    for _ in range(2):
        mirror.sync()
        assert mirror.failed["t"].startswith("public.t, column v, row id = '20': ")
        assert str(in_a_read.value).startswith("public.t, column v, row id = '20': ")
        assert list(mirror.rows["u"]) == [1]


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_a_large_value_that_did_not_change_is_kept(postgres, identity):
    mirror = started(
        postgres, f"{TABLE} ALTER TABLE t REPLICA IDENTITY {identity}; INSERT INTO t VALUES (1, 0, {LARGE})"
    )
    postgres.execute(
        f"INSERT INTO t VALUES (2, 0, {LARGE}); UPDATE t SET n = 1; UPDATE t SET id = 3 WHERE id = 2"
    )
    mirror.sync().assert_equal()
    assert mirror.changes("id") == [("insert", 2), ("update", 1), ("update", 2), ("delete", 2), ("insert", 3)]
    assert (f"{UNCHANGED}doc" in mirror.batches()[0].schema.names) == (identity == "DEFAULT")
    postgres.execute("UPDATE t SET doc = NULL WHERE id = 1; DELETE FROM t WHERE id = 3")
    assert mirror.sync().rows["t"] == {1: {"id": 1, "n": 1, "doc": None}}


def test_a_large_key_that_did_not_change_is_no_key_change(postgres):
    mirror = started(
        postgres,
        """
        CREATE TABLE t (id text PRIMARY KEY, n int); ALTER TABLE t ALTER id SET STORAGE EXTERNAL;
        INSERT INTO t VALUES (repeat('k', 2500), 0)
    """,
    )
    postgres.execute("UPDATE t SET n = 1")
    assert mirror.sync().changes("id", "n") == [("update", "k" * 2500, 1)]


def test_a_truncate_comes_in_its_place_with_the_commits_time(postgres):
    mirror = started(postgres, f"{TABLE} CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)", "tu")
    [(before, start)] = postgres.execute("SELECT now(), pg_current_wal_lsn()")
    postgres.execute("INSERT INTO t VALUES (1), (2); TRUNCATE t, u; INSERT INTO t VALUES (3)")
    mirror.sync().assert_equal()
    first, truncated, last = (event for event in mirror.events if getattr(event, "table", None) == "t")
    assert (type(first), type(truncated), type(last)) == (Changes, Truncated, Changes)
    [row] = last.batch.to_pylist()
    assert before < row[COMMITTED_AT] < dt.datetime.now(dt.UTC)
    assert truncated[1:] == (row[POSITION], last.batch[COMMITTED_AT][0].value)
    assert postgres.execute("SELECT %s::pg_lsn > %s", [row[POSITION], start]) == [(True,)]
    assert len(mirror.sync().events) == 1


def test_a_run_may_stop_anywhere_and_go_on_from_the_last_position(postgres, monkeypatch):
    monkeypatch.setattr(copy_rows, "CHUNK_BYTES", 3000)
    mirror = started(postgres)
    with closing(psycopg2.connect(postgres.url)) as session:
        for low, high in [(0, 3), (3, 503), *((n, n + 10) for n in range(503, 703, 10))]:
            session.cursor().execute(f"INSERT INTO t SELECT generate_series({low}, {high - 1})")
            session.commit()
    ids, runs = [], 0
    while len(ids) < 703:
        runs += 1
        with mirror.following() as log, closing(log.read(mirror.saved)) as events:
            for event in events:
                if isinstance(event, Reached):
                    mirror.saved["t"] = event.position
                    log.acknowledge([event.position])
                    break
                assert event.batch.num_rows < 200
                ids += event.batch["id"].to_pylist()
    assert ids == list(range(703))
    assert runs > 3


def test_a_commit_that_is_not_flushed_yet_is_read(postgres):
    mirror = started(postgres)
    postgres.execute("SET synchronous_commit = off; INSERT INTO t VALUES (1)")
    assert mirror.sync().changes("id") == [("insert", 1)]


def test_columns_come_as_they_were_logged(postgres):
    mirror = started(
        postgres,
        "CREATE TABLE t (id int PRIMARY KEY, v numeric(4,1), old date, hash text)",
        {"t": {"exclude": ["hash"]}},
    )
    postgres.execute("""
        INSERT INTO t VALUES (1, 1.5, '2024-01-01', 'x');
        ALTER TABLE t ALTER v TYPE numeric(6,3), DROP old, ADD new int[];
        INSERT INTO t VALUES (2, 1.125, 'x', '{1}')
    """)
    first, second = (batch.select(range(3)).schema for batch in mirror.sync().batches())
    assert first == pa.schema({"id": pa.int32(), "v": pa.decimal128(4, 1), "old": pa.date32()})
    assert second == read_table(postgres, exclude=["hash"]).schema
    postgres.execute("INSERT INTO t VALUES (3); ALTER TABLE t RENAME hash TO secret")
    mirror.tables["t"]["exclude"] = ["secret"]
    assert "an excluded one under another name" in mirror.sync().failed["t"]


def test_a_key_that_the_table_does_not_declare_splits_updates_too(postgres):
    mirror = started(
        postgres,
        "CREATE TABLE t (id int, n int); ALTER TABLE t REPLICA IDENTITY FULL",
        {"t": {"key": ["ID"]}},
    )
    postgres.execute("INSERT INTO t VALUES (NULL, 0); UPDATE t SET n = 1; UPDATE t SET id = 2")
    assert mirror.sync().changes("id") == [
        ("insert", None),
        ("update", None),
        ("delete", None),
        ("insert", 2),
    ]


def test_where_moves_rows_in_and_out(postgres):
    tables = {"t": {"where": "n > 0 AND doc NOT LIKE 'x%' -- ends"}}
    mirror = started(
        postgres,
        f"{TABLE} ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 0, {LARGE}), (2, 1, '')",
        tables,
    )
    postgres.execute("UPDATE t SET n = 1 - n; INSERT INTO t VALUES (3, 0, '')")
    mirror.sync().assert_equal()
    assert mirror.changes("id") == [("insert", 1), ("delete", 2)]
    tables["t"]["where"] = "n = 0"
    mirror.sync().assert_equal()
    assert list(mirror.lost) == ["t"]


def test_a_row_that_enters_the_filter_without_its_large_value_fails(postgres):
    mirror = started(postgres, f"{TABLE} INSERT INTO t VALUES (1, 0, {LARGE})", {"t": {"where": "id > 5"}})
    postgres.execute("UPDATE t SET id = 6")
    assert "column doc, row id = '6'" in mirror.sync().failed["t"]


def test_partitions_are_one_table(postgres):
    mirror = started(
        postgres,
        """
        CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
        CREATE TABLE low (n int, id int NOT NULL);
        ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)
    """,
    )
    new = "CREATE TABLE p{0} PARTITION OF t FOR VALUES FROM ({0}) TO ({0} + 10)".format
    for *statements, is_altered in [
        ("INSERT INTO t VALUES (1, 5), (2, 6); UPDATE t SET id = 11 WHERE id = 1", False),
        (new(20), "INSERT INTO p20 VALUES (21)", False),
        ("TRUNCATE low", True),
        ("DROP TABLE high", True),
        (
            "CREATE TABLE x (LIKE t); INSERT INTO x VALUES (99); ALTER TABLE t ATTACH PARTITION x DEFAULT",
            True,
        ),
        ("ALTER TABLE t DETACH PARTITION x", True),
        (new(30), "INSERT INTO t VALUES (31)", "DROP TABLE p30", True),
        (new(40), "INSERT INTO t VALUES (41)", "TRUNCATE p40", True),
        ("UPDATE t SET n = 0", False),
    ]:
        for statement in statements:
            postgres.execute(statement)
        mirror.sync().assert_equal()
        assert bool(mirror.altered) == is_altered, statements


def test_snapshots_meet_the_log_exactly_while_writers_go_on(postgres):
    names = [f"t{number}" for number in range(4)]
    postgres.execute("".join(f"CREATE TABLE {name} (id serial PRIMARY KEY, n int);" for name in names))
    is_done = threading.Event()

    def write(seed):
        chance = random.Random(seed)
        with closing(psycopg2.connect(postgres.url)) as session:
            while not is_done.is_set():
                for name in sorted(chance.sample(names, 2)):
                    session.cursor().execute(f"INSERT INTO {name} (n) VALUES (0)")
                    is_done.wait(chance.random() / 200)
                session.commit()

    mirror = Mirror(postgres, {})
    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write, seed) for seed in range(4)]
        try:
            for name in names:
                mirror.tables[name] = {}
                mirror.sync()
                del mirror.saved[name]
                mirror.sync()
                assert not mirror.lost
        finally:
            is_done.set()
    assert not any(writer.result() for writer in writers)
    mirror.sync().assert_equal()


def test_a_transaction_that_is_open_during_a_snapshot_comes_in_the_log(postgres):
    mirror = started(postgres, f"{TABLE} CREATE TABLE other (id int)")
    with closing(psycopg2.connect(postgres.url)) as early, mirror.following() as log:
        early.cursor().execute("INSERT INTO other VALUES (1)")
        postgres.execute("INSERT INTO t VALUES (1)")
        mirror.copy(log, "t")
        early.cursor().execute("INSERT INTO t VALUES (2)")
        early.commit()
        mirror.catch_up(log, ["t"])
    assert mirror.changes("id") == [("insert", 2)]


ids = st.integers(0, 5)
statements = st.one_of(
    st.tuples(
        st.just("INSERT INTO {} VALUES (%s, %s, %s::text[]) ON CONFLICT DO NOTHING"),
        ids,
        texts,
        st.lists(texts, max_size=2),
    ),
    st.tuples(st.just("UPDATE {} SET v = %s WHERE id >= %s"), texts, ids),
    st.tuples(st.just("UPDATE {} SET v = repeat('large', 900) || id WHERE id <= %s"), ids),
    st.tuples(st.just("UPDATE {} SET a = NULL WHERE id <= %s"), ids),
    st.tuples(st.just("UPDATE {0} SET id = (SELECT max(id) + 1 FROM {0}) WHERE id = %s"), ids),
    st.tuples(st.just("DELETE FROM {} WHERE id = %s"), ids),
    st.tuples(st.sampled_from(["TRUNCATE {}", "ANALYZE {}", "COMMIT; BEGIN", "ROLLBACK; BEGIN"])),
)


@pytest.fixture
def two_tables(postgres):
    return started(
        postgres,
        """
        CREATE TABLE t (id int PRIMARY KEY, v text, a text[]); ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
        CREATE TABLE u (LIKE t INCLUDING ALL); ALTER TABLE u REPLICA IDENTITY FULL
    """,
        "tu",
    )


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    steps=st.lists(st.tuples(st.sampled_from("tu"), statements), min_size=10, max_size=30),
    chunk=st.integers(20, 2000),
)
def test_the_log_rebuilds_any_table(two_tables, monkeypatch, steps, chunk):
    monkeypatch.setattr(copy_rows, "CHUNK_BYTES", chunk)
    script = ";".join(sql.format(table) for table, (sql, *_) in steps)
    two_tables.database.execute(
        f"BEGIN; {script}; COMMIT", [value for _, (_, *values) in steps for value in values]
    )
    two_tables.sync().assert_equal()

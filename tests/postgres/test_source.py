import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psycopg2
import pytest

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.postgres import copy_rows, sessions, splits
from airflow_nova.resources.ingest import TableOptions
from tests.postgres.reading import opened, read_table, rows_of
from tests.support.servers import free_port

NUMBERS = "CREATE TABLE t AS SELECT id FROM generate_series(1, 2000) id;"


@pytest.fixture(autouse=True)
def one_page_ranges(monkeypatch):
    monkeypatch.setattr(splits, "RANGE_BYTES", 8192)


def ids(table):
    return sorted(table["id"].to_pylist())


def ids_by_table(source, tables):
    source.select(tables)
    found = {}
    for table in tables:
        with source.read(table, TableOptions()) as read:
            found[table] = ids(rows_of(read))
    return found


def test_ranges_share_one_snapshot_while_a_writer_moves_rows(postgres):
    postgres.execute(NUMBERS)

    def write_then_read(part):
        postgres.execute("UPDATE t SET id = id + 1; INSERT INTO t VALUES (-1)")
        return [id for batch in pickle.loads(pickle.dumps(part))() for id in batch["id"].to_pylist()]

    with opened(postgres) as source, source.read("t", TableOptions()) as read, ThreadPoolExecutor(1) as one:
        assert len(read.parts) > 5
        found = [id for part in one.map(write_then_read, reversed(read.parts)) for id in part]
    assert sorted(found) == list(range(1, 2001))


def test_a_table_that_is_being_refilled_is_read_after_that(postgres, monkeypatch):
    monkeypatch.setattr(sessions, "LOCK_WAIT_SECONDS", 0.05)
    postgres.execute(NUMBERS)
    with closing(psycopg2.connect(postgres.url)) as writer, ThreadPoolExecutor(1) as thread:
        writer.cursor().execute("TRUNCATE t; INSERT INTO t VALUES (7)")
        reading = thread.submit(read_table, postgres)
        while not postgres.execute("SELECT FROM pg_locks WHERE NOT granted"):
            assert not reading.done()
        time.sleep(0.1)
        writer.commit()
        assert ids(reading.result()) == [7]


def test_a_queued_exclusive_lock_fails_the_read_instead_of_hanging_both(postgres, monkeypatch):
    monkeypatch.setattr(sessions, "LOCK_WAIT_SECONDS", 0.05)
    postgres.execute(NUMBERS)
    with (
        ThreadPoolExecutor(1) as thread,
        opened(postgres) as source,
        source.read("t", TableOptions()) as read,
    ):
        truncating = thread.submit(postgres.execute, "TRUNCATE t")
        while not postgres.execute("SELECT FROM pg_locks WHERE NOT granted"):
            assert not truncating.done()
        with pytest.raises(UnavailableError, match="exclusive lock"):
            rows_of(read)


def test_every_table_means_each_row_once(postgres):
    postgres.execute("""
        CREATE SCHEMA other;
        CREATE TABLE parted (id int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (1000) PARTITION BY RANGE (id);
        CREATE TABLE lowest PARTITION OF low DEFAULT;
        CREATE TABLE other.high PARTITION OF parted DEFAULT;
        INSERT INTO parted SELECT generate_series(1, 1500);
        CREATE TABLE hollow (id int) PARTITION BY RANGE (id);
        CREATE TABLE parent (id int);
        CREATE TABLE child (extra text) INHERITS (parent);
        CREATE TABLE other.chunk () INHERITS (parent);
        CREATE TABLE grandchild () INHERITS (child);
        INSERT INTO parent VALUES (1); INSERT INTO child VALUES (2);
        INSERT INTO other.chunk VALUES (3); INSERT INTO grandchild VALUES (4);
        CREATE VIEW "A ""View"" %s" AS TABLE parent;
        CREATE MATERIALIZED VIEW kept AS TABLE parted;
    """)
    everything = list(range(1, 1501))
    with opened(postgres) as source:
        assert ids_by_table(source, source.discover()) == {
            "parted": everything,
            "hollow": [],
            "parent": [1, 3],
            "child": [2],
            "grandchild": [4],
        }
        assert ids_by_table(source, ["parent", 'A "View" %s', "kept", "low", "parted"]) == {
            "parent": [1, 2, 3, 4],
            'A "View" %s': [1, 2, 3, 4],
            "kept": everything,
            "low": everything[:999],
            "parted": everything,
        }
    with opened(postgres, "other") as source:
        assert source.discover() == ["chunk", "high"]


def test_a_partition_attached_during_the_read_is_left_out_whole(postgres):
    postgres.execute(f"""{NUMBERS}
        CREATE TABLE late AS SELECT -id id FROM t;
        CREATE TABLE parted (id int) PARTITION BY RANGE (id);
        ALTER TABLE parted ATTACH PARTITION t FOR VALUES FROM (0) TO (9999)
    """)
    with opened(postgres) as source, source.read("parted", TableOptions()) as read:
        postgres.execute("ALTER TABLE parted ATTACH PARTITION late FOR VALUES FROM (-9999) TO (0)")
        assert ids(rows_of(read)) == list(range(1, 2001))


def test_where_applies_to_every_range(postgres):
    postgres.execute(NUMBERS)
    assert ids(read_table(postgres, where="id = 1 OR id::text LIKE '200_%' -- ends")) == [1, 2000]


@pytest.mark.parametrize(
    "where", ["id = 1) OR (true", "true; SELECT 1", "true LIMIT 1", "idd = 1", "id = 'x'"]
)
def test_where_must_be_one_valid_condition(postgres, where):
    postgres.execute(NUMBERS)
    with pytest.raises(ConfigError, match=r"public\.t: `where`"):
        read_table(postgres, where=where)


def test_an_excluded_column_needs_no_privilege(postgres):
    reader = postgres.create_role()
    postgres.execute(f"{NUMBERS} ALTER TABLE t ADD hash text; GRANT SELECT (id) ON t TO {reader.user}")
    assert read_table(reader, exclude=["hash"]).to_pydict() == {"id": list(range(1, 2001))}
    with pytest.raises(ConfigError, match=r"public\.t: permission denied"):
        read_table(reader)


def test_row_level_security_does_not_thin_a_table(postgres):
    reader = postgres.create_role()
    postgres.execute(f"""{NUMBERS}
        GRANT SELECT ON t TO {reader.user};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY few ON t USING (id < 5)
    """)
    with pytest.raises(ConfigError, match=r"public\.t: row-level security .* BYPASSRLS"):
        read_table(reader)
    postgres.execute(f"ALTER ROLE {reader.user} BYPASSRLS")
    assert read_table(reader).num_rows == 2000


def test_a_roles_timeouts_do_not_end_a_read(postgres):
    reader = postgres.create_role()
    postgres.execute(f"CREATE VIEW t AS SELECT 1 id FROM pg_sleep(0.4); GRANT SELECT ON t TO {reader.user}")
    for name in ("statement_timeout", "idle_in_transaction_session_timeout", "idle_session_timeout"):
        postgres.execute(f"ALTER ROLE {reader.user} SET {name} = 250")
    with opened(reader) as source:
        time.sleep(0.4)
        assert ids_by_table(source, ["t"]) == {"t": [1]}


def test_wide_rows_come_in_bounded_batches(postgres, monkeypatch):
    monkeypatch.setattr(copy_rows, "CHUNK_BYTES", 100_000)
    postgres.execute(
        "CREATE VIEW t AS SELECT repeat('x', 30000 * (1 + n % 5)) v FROM generate_series(1, 40) n"
    )
    column = read_table(postgres)["v"]
    assert column.to_pylist() == ["x" * 30000 * (1 + n % 5) for n in range(1, 41)]
    assert max(chunk.nbytes for chunk in column.chunks) < 160_000


def test_quotes_and_newlines_survive_any_cut_between_chunks(postgres, monkeypatch):
    values = [None if n % 7 == 0 else '"\n\t'[n % 3 :] * (n % 50) for n in range(20000)]
    postgres.execute("CREATE TABLE t AS SELECT unnest(%s::text[]) v", [values])
    for size in (2**22, 5000):
        monkeypatch.setattr(copy_rows, "CHUNK_BYTES", size)
        monkeypatch.setattr(splits, "RANGE_BYTES", 2**30)
        assert read_table(postgres)["v"].to_pylist() == values


def test_a_read_that_is_given_up_stops_its_query(postgres, monkeypatch):
    monkeypatch.setattr(copy_rows, "CHUNK_BYTES", 1000)
    postgres.execute(
        "CREATE VIEW t AS SELECT n, pg_sleep(n / 5000 * 1000)::text FROM generate_series(1, 5000) n"
    )
    with (
        opened(postgres) as source,
        source.read("t", TableOptions()) as read,
        closing(read.parts[0]()) as part,
    ):
        assert next(part).num_rows
    assert not postgres.execute("SELECT FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'COPY%'")


def test_a_session_lost_halfway_fails_the_read(postgres):
    postgres.execute("""
        CREATE VIEW t AS SELECT n, CASE n WHEN 5000 THEN pg_terminate_backend(pg_backend_pid()) END
        FROM generate_series(1, 9000) n
    """)
    with pytest.raises(UnavailableError, match=r"public\.t: "):
        read_table(postgres)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"password": "wrong-secret"}, ConfigError, "password authentication failed"),
        ({"name": "nowhere"}, ConfigError, 'database "nowhere" does not exist'),
        ({"port": None}, UnavailableError, "check its host and port"),
    ],
)
def test_a_wrong_connection_is_explained_without_its_secrets(postgres_server, change, error, words):
    database = replace(postgres_server.create_role(), **{k: v or free_port() for k, v in change.items()})
    with pytest.raises(error, match=f"connection shop: .*{words}") as raised:
        read_table(database)
    assert database.password not in str(raised.value)
    assert database.user not in str(raised.value)


@pytest.mark.parametrize(
    ("schema", "words"), [(None, "'public' has no tables"), ("sale", "'sale' does not exist")]
)
def test_a_missing_or_empty_schema_fails(postgres, schema, words):
    postgres.execute("CREATE SCHEMA sales")
    with pytest.raises(ConfigError, match=f"{words}.*public, sales"), opened(postgres, schema):
        pass

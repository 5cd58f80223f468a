import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest

from airflow_nova.errors import ConfigError, ConflictError, NotFoundError, UnavailableError
from airflow_nova.providers.change_log import Follower
from airflow_nova.providers.postgres import reads
from airflow_nova.providers.postgres.cdc.slots import drop_slot, list_slots
from tests.postgres.following import Mirror
from tests.support.postgres import find_binaries, running_postgres

TABLES = """
    CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1), (2);
    CREATE TABLE u (id int PRIMARY KEY, n int);
"""
GENERATED = "CREATE TABLE t (id int PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a * 2) STORED);"


def slot_of(database):
    [slot] = list_slots(database.connection).slots
    return slot


def published(database):
    return [name for (name,) in database.execute("SELECT tablename FROM pg_publication_tables ORDER BY 1")]


def test_missing_settings_and_privileges_are_named_together():
    with running_postgres(wal_level="replica") as server:
        server.execute(TABLES)
        with pytest.raises(ConfigError, match=r"SET wal_level = logical.*ALTER ROLE \.\.\. REPLICATION"):
            Mirror(server.create_role()).sync()


def test_each_missing_grant_is_named_until_the_load_works(postgres):
    role = postgres.create_role()
    postgres.execute(f"{TABLES} ALTER ROLE {role.user} REPLICATION")
    mirror = Mirror(role)
    with pytest.raises(ConfigError, match="grant it CREATE on the database"):
        mirror.sync()
    postgres.execute(f"GRANT CREATE ON DATABASE {postgres.name} TO {role.user}")
    assert "only its owner may publish it" in mirror.sync().refused["t"]
    assert not slot_of(postgres).exists
    postgres.execute(f"ALTER TABLE t OWNER TO {role.user}")
    mirror.sync()
    postgres.execute("DELETE FROM t WHERE id = 1")
    mirror.sync().assert_equal()


@pytest.mark.parametrize(
    ("statements", "options", "words"),
    [
        ("CREATE TABLE t (id int)", {}, "give it a primary key, or run ALTER TABLE t REPLICA IDENTITY FULL"),
        (
            "CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING",
            {},
            "no replica identity",
        ),
        (
            "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE); ALTER TABLE t REPLICA IDENTITY FULL",
            {},
            "deferrable",
        ),
        (
            "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0 UNIQUE);"
            "ALTER TABLE t REPLICA IDENTITY USING INDEX t_n_key",
            {},
            "old values of its key (id)",
        ),
        (
            "CREATE TABLE t (id int) PARTITION BY LIST (id); ALTER TABLE t REPLICA IDENTITY FULL;"
            "CREATE TABLE p PARTITION OF t DEFAULT",
            {},
            "ALTER TABLE p REPLICA IDENTITY FULL",
        ),
        ("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE c () INHERITS (t)", {}, "its child c"),
        ("CREATE UNLOGGED TABLE t (id int PRIMARY KEY)", {}, "unlogged"),
        ("CREATE VIEW t AS SELECT id FROM u", {}, "only a table has a log"),
        (GENERATED, {}, "add `exclude: [b]`"),
        ("CREATE TABLE t (id int PRIMARY KEY, n int)", {"where": "n > 0"}, "t REPLICA IDENTITY FULL"),
        ("CREATE TABLE t (id int PRIMARY KEY)", {"where": "id > random()"}, "cannot apply this `where`"),
        ("CREATE TABLE t (id int PRIMARY KEY)", {"where": "true), TABLE u WHERE (true"}, "one condition"),
    ],
)
def test_a_table_that_cannot_be_followed_is_refused_before_it_is_published(
    postgres, statements, options, words
):
    postgres.execute(f"CREATE TABLE u (id int PRIMARY KEY); {statements}")
    mirror = Mirror(postgres, {"t": options, "u": {}}).sync()
    assert list(mirror.refused) == ["t"]
    assert words in mirror.refused["t"]
    assert published(postgres) == ["u"]
    postgres.execute("INSERT INTO t (id) VALUES (1); UPDATE t SET id = 2; DELETE FROM t")


def test_a_table_that_loses_its_key_is_unpublished(postgres):
    postgres.execute(TABLES)
    mirror = Mirror(postgres).sync()
    postgres.execute("ALTER TABLE t DROP CONSTRAINT t_pkey")
    assert "no replica identity" in mirror.sync().refused["t"]
    postgres.execute("UPDATE t SET n = 1; ALTER TABLE t ADD PRIMARY KEY (id)")
    mirror.sync().assert_equal()


def test_changes_made_under_another_identity_stop_the_table(postgres):
    postgres.execute(f"{TABLES} UPDATE t SET n = id; ALTER TABLE t ALTER n SET NOT NULL, ADD UNIQUE (n)")
    mirror = Mirror(postgres).sync()
    postgres.execute("""
        ALTER TABLE t REPLICA IDENTITY USING INDEX t_n_key; UPDATE t SET id = -id;
        ALTER TABLE t REPLICA IDENTITY DEFAULT
    """)
    assert "another key or replica identity" in mirror.sync().failed["t"]


def test_an_excluded_column_hinders_no_change_to_the_table(postgres):
    postgres.execute(GENERATED)
    mirror = Mirror(postgres, {"t": {"exclude": ["b"]}}).sync()
    postgres.execute("""
        ALTER TABLE t REPLICA IDENTITY FULL, ALTER id TYPE bigint;
        INSERT INTO t VALUES (1, 1); UPDATE t SET a = 5
    """)
    assert mirror.sync().rows["t"] == {1: {"id": 1, "a": 5}}


def test_postgres_18_logs_stored_generated_columns_and_has_its_slots_counted():
    binaries = find_binaries("pginstall18")
    if "pginstall18" not in binaries.parts:
        pytest.skip("Postgres 18 comes with the `dev` extra")
    with running_postgres(binaries, max_replication_slots=1) as server:
        server.execute(f"""{GENERATED} ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1);
            CREATE TABLE v (id int, b int GENERATED ALWAYS AS (id) VIRTUAL);
            ALTER TABLE v REPLICA IDENTITY FULL
        """)
        mirror = Mirror(server, {"t": {}, "v": {"exclude": ["b"]}}).sync()
        server.execute("UPDATE t SET a = 5; UPDATE v SET id = 1")
        assert mirror.sync().rows == {"t": {1: {"id": 1, "a": 5, "b": 10}}}
        assert "generated column that is not in the log" in mirror.refused["v"]
        with pytest.raises(ConfigError, match="all 1 replication slots are taken"):
            Mirror(server, name="second").sync()
        assert slot_of(server).follower.name == "mirror"


@pytest.mark.parametrize(
    ("statements", "lost"),
    [
        (["SELECT pg_drop_replication_slot('{slot}')"], "tu"),
        (
            [
                "SELECT pg_drop_replication_slot('{slot}')",
                "SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')",
            ],
            "tu",
        ),
        (["SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())"], "tu"),
        (["DROP PUBLICATION {slot}", "INSERT INTO u VALUES (1)"], "tu"),
        (["ALTER PUBLICATION {slot} DROP TABLE t", "UPDATE t SET n = 1"], "t"),
        (
            [
                "ALTER PUBLICATION {slot} DROP TABLE t",
                "UPDATE t SET n = 1",
                "ALTER PUBLICATION {slot} ADD TABLE t",
            ],
            "t",
        ),
        (["DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7)"], "t"),
    ],
)
def test_a_lost_position_is_noticed_even_by_the_run_after_a_killed_one(postgres, statements, lost):
    postgres.execute(TABLES)
    mirror = Mirror(postgres, "tu").sync()
    slot = slot_of(postgres).name
    for statement in ["DELETE FROM t WHERE id = 1", *statements]:
        postgres.execute(statement.format(slot=slot))
    with mirror.following():
        assert sorted(mirror.lost) == list(lost)
    mirror.sync().assert_equal()
    assert sorted(mirror.lost) == list(lost)
    postgres.execute("INSERT INTO t VALUES (3)")
    mirror.sync().assert_equal()
    assert not mirror.lost
    assert slot_of(postgres).name == slot


def test_the_slot_keeps_up_with_other_tables_and_is_made_anew_once_invalidated():
    filler = "INSERT INTO filler SELECT repeat('x', 1900) FROM generate_series(1, 25000)"
    with running_postgres(max_slot_wal_keep_size="1MB", checkpoint_timeout="1d") as server:
        server.execute(f"{TABLES} CREATE TABLE filler (v text)")
        mirror = Mirror(server).sync()
        holder = psycopg2.connect(server.url)
        holder.cursor().execute("INSERT INTO u VALUES (1)")
        server.execute(f"INSERT INTO t VALUES (3); {filler}")
        with mirror.following() as log:
            assert log.retained_bytes() > 40e6
            *_, reached = log.read(mirror.saved)
            assert log.is_far(mirror.saved["t"], reached.position)
            log.acknowledge([mirror.saved["t"], reached.position])
        assert mirror.sync().changes("id") == [("insert", 3)]
        assert slot_of(server).retained_bytes > 40e6
        holder.close()
        for is_far in (True, False):
            with mirror.following() as log:
                before = mirror.saved["t"]
                mirror.catch_up(log, ["t"])
                assert log.is_far(before, mirror.saved["t"]) == is_far
        assert slot_of(server).retained_bytes < 1e6
        assert len(server.execute("SELECT FROM pg_replication_slots")) == 1

        server.execute(f"DELETE FROM t WHERE id = 1; {filler}")
        server.execute("CHECKPOINT")
        assert slot_of(server).is_invalid
        mirror.sync().assert_equal()
        assert "invalidated" in mirror.lost["t"]


def test_the_slot_follows_the_positions_when_the_tables_change(postgres):
    postgres.execute(TABLES)
    mirror = Mirror(postgres, "t").sync()
    slot = slot_of(postgres).name
    for tables, lost in [("tu", []), ("u", []), ("tu", ["t"])]:
        postgres.execute("UPDATE t SET id = id + 10; INSERT INTO u SELECT max(id) FROM t")
        mirror.tables, mirror.follower = {table: {} for table in tables}, Follower(tables, f"100% {tables}")
        mirror.sync().assert_equal()
        assert (list(mirror.lost), published(postgres)) == (lost, list(tables))
        assert slot_of(postgres)[:2] == (slot, mirror.follower)


def test_a_load_that_is_split_in_two_ends_with_a_slot_each(postgres):
    postgres.execute(TABLES)
    whole = Mirror(postgres, "tu").sync()
    halves = [Mirror(postgres, table, name=table) for table in "tu"]
    for half in halves:
        half.rows, half.saved = whole.rows, dict(whole.saved)
    for round in range(2):
        postgres.execute(f"UPDATE t SET n = {round}; INSERT INTO u VALUES ({round})")
        for half in halves:
            half.sync().assert_equal()
    assert not any(half.lost for half in halves)
    assert len(list_slots(postgres.connection).slots) == 2


def test_a_table_is_published_only_after_its_open_writers_end(postgres):
    postgres.execute(TABLES)
    mirror = Mirror(postgres).sync()
    mirror.tables["u"] = {}
    with ThreadPoolExecutor(1) as thread, closing(psycopg2.connect(postgres.url)) as writer:
        writer.cursor().execute("INSERT INTO u VALUES (1)")
        syncing = thread.submit(mirror.sync)
        time.sleep(0.5)
        postgres.execute("SET lock_timeout = '5s'; INSERT INTO u VALUES (2)")
        assert published(postgres) == ["t"]
        writer.commit()
        syncing.result().assert_equal()


def test_an_unmanaged_publication_is_checked_and_left_alone(postgres):
    reader = postgres.create_role()
    postgres.execute(f"{TABLES} ALTER ROLE {reader.user} REPLICATION; GRANT SELECT ON t, u TO {reader.user}")
    mirror = Mirror(reader, "tu", publication="Own one")
    with pytest.raises(ConfigError, match="no publication Own one"):
        mirror.sync()
    postgres.execute(
        """CREATE PUBLICATION "Own one" FOR TABLE t (id) WHERE (id > 1) WITH (publish = insert)"""
    )
    with pytest.raises(ConfigError, match="leaves out some kinds of change"):
        mirror.sync()
    postgres.execute("""ALTER PUBLICATION "Own one" SET (publish = 'insert, update, delete, truncate')""")
    assert "ADD TABLE u" in mirror.sync().refused["u"]
    assert "rows where (id > 1) and the columns id;" in mirror.refused["t"]
    mirror.tables = {"t": {"where": "ID>1", "exclude": ["n"]}}
    mirror.sync()
    postgres.execute("INSERT INTO t VALUES (0, 0), (3, 3)")
    mirror.sync().assert_equal()
    assert mirror.changes("id") == [("insert", 3)]
    drop_slot(reader.connection, slot_of(postgres).name)
    assert published(postgres) == ["t"]


def test_a_slot_in_use_is_neither_shared_nor_dropped(postgres, monkeypatch):
    monkeypatch.setattr(reads, "LOCK_PATIENCE_SECONDS", 1)
    postgres.execute(f"{TABLES} CREATE PUBLICATION nova_other")
    with Mirror(postgres).following():
        slot = slot_of(postgres)
        assert slot.is_active
        with pytest.raises(UnavailableError, match="another load is reading the slot"):
            Mirror(postgres).sync()
        with pytest.raises(ConflictError):
            drop_slot(postgres.connection, slot.name)
    with pytest.raises(NotFoundError):
        drop_slot(postgres.connection, "nova_other")
    drop_slot(postgres.connection, slot.name)
    assert not list_slots(postgres.connection).slots

import io
import random
from contextlib import closing
from functools import partial

import psycopg2
import pytest

from airflow_nova.providers.iceberg import Lake, alterations
from airflow_nova.providers.postgres import copy_rows
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.ingest import cdc
from airflow_nova.runtime.ingest.pending import Pending
from tests.ingest.loading import Port, commits, ingest, lake_rows, lake_table

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int, doc text); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;"
CDC = {"connection": "shop", "replication": "cdc"}
DROP_SLOTS = (
    "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()"
)


@pytest.fixture
def load(postgres, load):
    postgres.execute(TABLE + "INSERT INTO t VALUES (1, 0, 'one'), (2, 0, 'two')")
    return partial(load, source=CDC)


def events():
    return [row[1:] for row in lake_rows("_nova_sequence", "id", "_nova_op", "n")]


def replayed():
    rows = {}
    log = lake_rows("_nova_sequence", "_nova_op", "id", "n", "doc")
    for _, op, id_, n, doc in log:
        rows = {} if op == "truncate" else rows | {id_: None if op == "delete" else (id_, n, doc)}
    return sorted(filter(None, rows.values()))


def versions():
    rows = lake_rows("id", "_nova_version", "n", "_nova_valid_from", "_nova_valid_to", table="t_history")
    assert all(until is None or since <= until for *_, since, until in rows)
    return [(id_, version, n, until is None) for id_, version, n, _, until in rows]


@pytest.mark.parametrize("write", ["merge", "append"])
def test_random_changes_with_large_values_give_the_sources_rows(postgres, load, write):
    chance, options = random.Random(7), {"history": "t_history"} if write == "merge" else {}
    for _ in range(5):
        for _ in range(25):
            id_, other, doc = chance.randrange(6), chance.randrange(6), chance.randbytes(2000).hex()
            choices = {
                f"INSERT INTO t VALUES ({id_}, 0, '{doc}') ON CONFLICT DO NOTHING": 8,
                f"UPDATE t SET n = n + 1 WHERE id = {id_}": 8,
                f"UPDATE t SET id = {other} WHERE id = {id_} AND {other} NOT IN (SELECT id FROM t)": 8,
                f"UPDATE t SET doc = NULL WHERE id = {id_}": 1,
                f"DELETE FROM t WHERE id = {id_}": 2,
                "TRUNCATE t": 0.5,
            }
            postgres.execute(chance.choices([*choices], [*choices.values()])[0])
        load(write, **options)
        source = postgres.execute("SELECT * FROM t ORDER BY id")
        assert (lake_rows("id", "n", "doc") if write == "merge" else replayed()) == source
        if options:
            history = lake_rows("_nova_valid_to", "id", "n", "doc", table="t_history")
            assert [row[1:] for row in history if row[0] is None] == source


def test_an_append_has_every_change_in_order_and_a_reload_keeps_them(postgres, load):
    load("append")
    postgres.execute("UPDATE t SET n = 1 WHERE id = 1; DELETE FROM t WHERE id = 2")
    load("append")
    load("append", reload=["t"])
    assert events() == [
        (1, "insert", 0),
        (2, "insert", 0),
        (1, "update", 1),
        (2, "delete", None),
        (None, "truncate", None),
        (1, "insert", 1),
    ]


def test_nothing_new_commits_nothing(postgres, load):
    load()
    postgres.execute("CREATE TABLE other AS SELECT 1")
    assert (load().is_unchanged, commits()) == (True, 1)


def test_a_lost_position_is_mended_by_a_snapshot_or_stops_an_event_log(postgres, load):
    load()
    postgres.execute("DELETE FROM t WHERE id = 1")
    postgres.execute(DROP_SLOTS)
    assert "loaded afresh" in load().notes[0]
    assert lake_rows("id") == [(2,)]
    load("append", reload=["t"])
    postgres.execute(DROP_SLOTS)
    assert "--reload t" in load("append", fails=True).error


def test_a_rollback_stops_the_table(settings, postgres, load):
    load()
    postgres.execute("DELETE FROM t WHERE id = 1")
    load()
    name, lake = TableName("warehouse", "raw", "t"), Lake(settings)
    alterations.roll_back(name, lake.find_table(name), lake.find_table(name).snapshots()[0])
    assert "it was rolled back" in load(fails=True).error
    load(reload=["t"])
    assert lake_rows("id") == [(2,)]


def test_adding_a_table_reloads_no_other_and_a_failed_one_loses_no_change(postgres, load):
    load()
    postgres.execute("CREATE TABLE u (id int PRIMARY KEY, x int); INSERT INTO u VALUES (1, 1)")
    port = Port(postgres.connection)
    assert [result.rows for result in ingest(port, source=CDC)] == [0, 1]
    postgres.execute("INSERT INTO u VALUES (2, 2); ALTER TABLE u DROP x; UPDATE t SET n = 1")
    assert [bool(result.error) for result in ingest(port, source=CDC)] == [False, True]
    ingest(port, {"t": {}, "u": {"dropped": ["x"]}}, source=CDC)
    assert lake_rows("id", table="u") == [(1,), (2,)]


def test_without_a_snapshot_only_changes_arrive(postgres, load):
    load(source=CDC | {"snapshot": "none"})
    postgres.execute("UPDATE t SET n = 1 WHERE id = 2")
    load(source=CDC | {"snapshot": "none"})
    assert lake_rows("id", "n") == [(2, 1)]
    load()
    assert lake_rows("id", "n") == [(1, 0), (2, 1)]


def test_a_history_has_each_version_once_though_a_run_dies_between_the_commits(postgres, load, monkeypatch):
    load(history="t_history")
    for change in ("n = 1", "n = 1", "n = 2"):
        postgres.execute(f"UPDATE t SET {change} WHERE id = 1")
    with monkeypatch.context() as patch:
        patch.setattr(Pending, "merge", lambda *_: 1 / 0)
        load(history="t_history", fails=True)
    postgres.execute("DELETE FROM t WHERE id = 2")
    load(history="t_history")
    assert versions() == [(1, 1, 0, False), (1, 2, 1, False), (1, 3, 2, True), (2, 1, 0, False)]


def test_full_reads_keep_a_history_too(postgres, load):
    for change in (
        "SELECT",
        "UPDATE t SET n = 1 WHERE id = 1; DELETE FROM t WHERE id = 2",
        "INSERT INTO t VALUES (2, 0)",
    ):
        postgres.execute(change)
        load(source={}, history="t_history")
    assert versions() == [(1, 1, 0, False), (1, 2, 1, True), (2, 1, 0, False), (2, 2, 0, True)]


def test_a_history_keeps_the_versions_from_before_an_alteration(postgres, load):
    load(history="t_history")
    for change in (
        "UPDATE t SET n = 1 WHERE id = 1",
        "UPDATE t SET n = 2 WHERE id = 1",
        "ALTER TABLE t ADD x int",
    ):
        postgres.execute(change)
    load(history="t_history")
    assert versions() == [(1, 1, 0, False), (1, 2, 1, False), (1, 3, 2, True), (2, 1, 0, True)]
    assert lake_rows("n", "x") == [(0, None), (2, None)]


def test_a_declared_key_must_be_unique(postgres, load):
    postgres.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL")
    assert "1 rows repeat the key n" in load(key=["n"], fails=True).error


def test_a_run_that_stops_within_the_rows_of_one_copy_repeats_and_loses_none(postgres, load):
    load("append")
    with closing(psycopg2.connect(postgres.url)) as session, session:
        session.cursor().copy_from(io.StringIO("".join(f"{n}\n" for n in range(3, 503))), "t", columns=["id"])
    [stopped] = ingest(Port(postgres.connection, lambda: 1 / 0), write="append", source=CDC)
    assert (bool(stopped.error), load("append").rows) == (True, 500)
    assert lake_rows("id") == [(n,) for n in range(1, 503)]


@pytest.mark.parametrize("snapshot", ["initial", "none"])
def test_a_merge_keeps_the_values_written_just_before_their_columns_were_dropped(postgres, load, snapshot):
    source = CDC | {"snapshot": snapshot}
    load(source=source)
    postgres.execute(f"UPDATE t SET n = 5; INSERT INTO t VALUES (3, 0, '{'x' * 5000}')")
    load(source=source)
    for change in (
        "UPDATE t SET n = 1, doc = 'last' WHERE id = 1; UPDATE t SET n = NULL WHERE id = 3",
        "INSERT INTO t VALUES (4, 4, 'four'); ALTER TABLE t DROP doc",
        "UPDATE t SET n = 2 WHERE id = 1; ALTER TABLE t DROP n; INSERT INTO t VALUES (5)",
    ):
        postgres.execute(change)
    load(source=source, dropped=["n", "doc"])
    expected = [(1, 2, "last"), (2, 5, "two"), (3, None, "x" * 5000), (4, 4, "four"), (5, None, None)]
    assert lake_rows("id", "n", "doc") == expected


@pytest.mark.parametrize("others", [["t", "u"], ["t"]])
def test_an_unreadable_checkpoint_fails_its_table_alone_and_holds_the_log_back(postgres, load, others):
    postgres.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
    port = Port(postgres.connection)
    ingest(port, dict.fromkeys(others), "append", CDC)
    readable = lake_table("t").properties["nova.checkpoint"]
    lake_table("t").transaction().set_properties({"nova.checkpoint": "{}"}).commit_transaction()
    postgres.execute("UPDATE t SET n = 1 WHERE id = 1; INSERT INTO u VALUES (2)")
    failed, spared = ingest(port, write="append", source=CDC)
    assert "cannot read" in failed.error
    assert spared.error is None if "u" in others else "mend that table first" in spared.error
    lake_table("t").transaction().set_properties({"nova.checkpoint": readable}).commit_transaction()
    assert [result.error for result in ingest(port, write="append", source=CDC)] == [None, None]
    assert (events()[-1], lake_rows("id", table="u")) == ((1, "update", 1), [(1,), (2,)])


@pytest.mark.parametrize("options", [{"write": "append"}, {"history": "t_history"}])
def test_a_reload_first_takes_the_changes_that_its_snapshot_would_pass_over(postgres, load, options):
    load(**options)
    postgres.execute("UPDATE t SET n = 1 WHERE id = 1")
    postgres.execute("UPDATE t SET n = 2 WHERE id = 1; DELETE FROM t WHERE id = 2")
    assert load(reload=["t"], **options).notes == []
    if "history" in options:
        assert versions() == [(1, 1, 0, False), (1, 2, 1, False), (1, 3, 2, True), (2, 1, 0, False)]
        assert lake_rows("id", "n") == [(1, 2)]
    else:
        changes = [(1, "update", 1), (1, "update", 2), (2, "delete", None)]
        assert events()[2:] == [*changes, (None, "truncate", None), (1, "insert", 2)]


@pytest.mark.parametrize(
    "obstacle", [DROP_SLOTS, "ALTER TABLE t ADD x int; UPDATE t SET x = 1; ALTER TABLE t DROP x"]
)
def test_a_reload_goes_ahead_and_says_so_when_those_changes_cannot_be_read(postgres, load, obstacle):
    load("append")
    postgres.execute("UPDATE t SET n = 1")
    postgres.execute(obstacle)
    assert "could not be read" in load("append", reload=["t"]).notes[0]
    postgres.execute("DELETE FROM t WHERE id = 2")
    load("append")
    assert replayed() == [(1, 1, "one")]


def test_a_history_has_a_gap_for_each_truncate_though_the_row_comes_back(postgres, load):
    load(history="t_history")
    for change in ("TRUNCATE t", "INSERT INTO t VALUES (1, 0, 'one')") * 2:
        postgres.execute(change)
    load(history="t_history")
    assert versions() == [(1, 1, 0, False), (1, 2, 0, False), (1, 3, 0, True), (2, 1, 0, False)]
    *spans, other = lake_rows("id", "_nova_valid_from", "_nova_valid_to", table="t_history")
    assert spans[0][2] == other[2] < spans[1][1] < spans[1][2] < spans[2][1]


@pytest.mark.parametrize("change", ["SELECT 1", "ALTER TABLE t ADD x int DEFAULT 7"])
def test_a_history_has_every_version_of_a_log_too_long_for_one_commit(postgres, load, monkeypatch, change):
    monkeypatch.setattr(cdc, "COMMIT_ROWS", 1)
    monkeypatch.setattr(copy_rows, "CHUNK_BYTES", 1)
    load(history="t_history")
    postgres.execute(change)
    for n in range(1, 5):
        postgres.execute(f"UPDATE t SET n = {n} WHERE id = 1")
    load(history="t_history")
    assert [n for key, _, n, _ in versions() if key == 1] == [0, 1, 2, 3, 4]
    assert lake_rows("id", "n") == [(1, 4), (2, 0)]

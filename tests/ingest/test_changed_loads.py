"""What a load does when the source's columns, or its own options, are not what they were."""

from functools import partial

import pytest

from tests.ingest.loading import Port, ingest, lake_rows, lake_table

TABLE = """
    CREATE TABLE t (id int PRIMARY KEY, qty int, note text, updated_at timestamptz DEFAULT clock_timestamp());
    INSERT INTO t VALUES (1, 10, 'a', '2025-01-01'), (2, 20, 'b', '2025-02-01');
"""
MODES = {"upsert": {"read": "incremental"}, "cdc": {"source": {"replication": "cdc"}}}


@pytest.fixture(params=MODES)
def follow(request, postgres, load):
    """A load that keeps one row for each key, and has run once."""
    postgres.execute(TABLE)
    run = partial(load, **MODES[request.param])
    run()
    return run


def test_old_rows_get_a_new_columns_default_and_a_type_widens(postgres, follow):
    postgres.execute("ALTER TABLE t ADD tier int NOT NULL DEFAULT 5")
    follow()
    postgres.execute("ALTER TABLE t ALTER qty TYPE bigint; INSERT INTO t VALUES (3, 3000000000)")
    follow()
    assert lake_rows("qty", "tier") == [(10, 5), (20, 5), (3_000_000_000, 5)]


def test_a_column_that_is_dropped_and_added_again_loses_its_old_values(postgres, follow):
    postgres.execute("ALTER TABLE t DROP note, ADD note text")
    follow()
    assert lake_rows("id", "note") == [(1, None), (2, None)]


def test_a_rename_stops_the_table_until_it_is_reloaded(postgres, follow):
    postgres.execute(
        "ALTER TABLE t RENAME qty TO units; UPDATE t SET units = 11, updated_at = now() WHERE id = 1"
    )
    assert "column qty: the source no longer has it, and units is new" in follow(fails=True).error
    assert lake_rows("qty") == [(10,), (20,)]
    follow(reload=["t"])
    assert lake_rows("units") == [(11,), (20,)]
    assert "qty" not in lake_table("t").schema().column_names


def test_a_dropped_column_stays_once_that_is_declared(postgres, follow):
    postgres.execute("ALTER TABLE t DROP note; INSERT INTO t VALUES (3, 30)")
    assert "add `dropped: [note]`" in follow(fails=True).error
    follow(dropped=["note"])
    postgres.execute("UPDATE t SET qty = 0, updated_at = now()")
    assert follow(dropped=["note"]).rows == 3
    assert lake_rows("id", "note") == [(1, "a"), (2, "b"), (3, None)]


def test_a_type_that_does_not_widen_stops_the_table(postgres, follow):
    postgres.execute("ALTER TABLE t ALTER qty TYPE text")
    assert "its type changed from int32 to string" in follow(fails=True).error


def test_strict_refuses_a_new_column(postgres, follow):
    postgres.execute("ALTER TABLE t ADD tier int")
    assert "column tier: it changed" in follow(to={"schemaChanges": "strict"}, fails=True).error


def test_excluding_a_loaded_column_reloads_the_table_without_it(follow):
    assert "loaded afresh" in follow(exclude=["note"]).notes[0]
    assert lake_table("t").schema().column_names == ["id", "qty", "updated_at"]


@pytest.mark.parametrize("write", ["upsert", "append"])
def test_a_new_filter_reloads_only_if_that_loses_nothing(postgres, load, write):
    postgres.execute(TABLE)
    load(write, read="incremental", where="id = 2")
    assert "its filter changed" in load(write, read="incremental", where="id < 9").notes[0]
    postgres.execute("DELETE FROM t WHERE id = 1")
    assert "--reload t" in load(write, read="incremental", fails=True).error
    assert "--reload t" in load("replace", fails=True).error
    assert lake_rows("id") == [(1,), (2,)]
    load(write, read="incremental", reload=["warehouse.raw.t"])
    assert lake_rows("id") == [(2,)]


def test_an_append_reports_a_new_column_and_repeats_no_row(postgres, load):
    postgres.execute(TABLE)
    load("append", read="incremental")
    postgres.execute("ALTER TABLE t ADD tier int DEFAULT 5")
    assert "no value for tier" in load("append", read="incremental").notes[0]
    postgres.execute("INSERT INTO t VALUES (3, 30, 'c', '2025-02-01')")
    load("append", read="incremental")
    assert lake_rows("id", "tier") == [(1, None), (2, None), (3, 5)]


def test_a_table_has_one_source_unless_it_is_shared(settings, postgres):
    postgres.execute("CREATE TABLE a AS SELECT 1 id, 1 n; CREATE TABLE b AS SELECT 2 id, 1 n")
    port = Port(postgres.connection)
    ingest(port, {"a": {"name": "t"}})
    assert "is loaded from a of shop" in ingest(port, {"b": {"name": "t"}})[0].error
    shared = {"name": "u", "shared": True, "read": "incremental", "cursor": "n", "key": ["id"]}
    results = [ingest(port, {table: shared})[0] for table in "abab"]
    assert [(result.rows, result.error) for result in results] == [(1, None), (1, None), (0, None), (0, None)]
    assert (lake_rows("id"), lake_rows("id", table="u")) == ([(1,)], [(1,), (2,)])


def test_the_same_table_of_another_schema_is_another_source(postgres, load):
    postgres.execute(TABLE + "CREATE SCHEMA us; CREATE TABLE us.t AS SELECT 9 id")
    load()
    assert "is loaded from t of shop" in load(source={"schema": "us"}, fails=True).error
    assert (
        "say `shared: true` in both"
        in load("upsert", source={"schema": "us"}, shared=True, key=["id"], fails=True).error
    )


def test_a_conversion_that_widens_reaches_old_rows(postgres, follow):
    postgres.execute("ALTER TABLE t ALTER qty TYPE bigint USING qty * 100")
    follow()
    assert lake_rows("qty") == [(1000,), (2000,)]


def test_dropped_values_outlast_a_new_filter_and_are_not_given_up_unasked(postgres, follow):
    postgres.execute("ALTER TABLE t DROP note")
    assert "add `dropped: [note]`" in follow(where="id < 9", fails=True).error
    follow(dropped=["note"])
    follow(dropped=["note"], where="id < 9")
    assert "add `dropped: [note]`" in follow(where="id < 9", fails=True).error
    assert lake_rows("note") == [("a",), ("b",)]


def test_a_full_upsert_does_not_give_up_the_rows_that_it_has_kept(postgres, load):
    postgres.execute(TABLE)
    load("upsert")
    postgres.execute("DELETE FROM t WHERE id = 1")
    for changed in ({"write": "upsert", "exclude": ["note"]}, {"write": "upsert", "key": ["qty"]}, {}):
        assert "--reload t" in load(**changed, fails=True).error
    assert load("upsert", where="id = 2").rows == 1


def test_a_table_from_before_checkpoints_is_taken_over(postgres, follow):
    lake_table("t").transaction().remove_properties("nova.checkpoint").commit_transaction()
    postgres.execute("UPDATE t SET qty = 11 WHERE id = 1")
    follow()
    assert lake_rows("qty") == [(11,), (20,)]

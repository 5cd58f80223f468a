from contextlib import closing, nullcontext
from functools import partial

import psycopg2
import pyarrow as pa
import pytest
from pyiceberg.manifest import DataFileContent

from airflow_nova.providers.iceberg import Lake, alterations
from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.ingest import incremental
from airflow_nova.runtime.ingest.cursors import cursor_candidates
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.route import Route
from tests.iceberg.support import add_deletes
from tests.ingest.loading import Port, commits, ingest, lake_rows, lake_table

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int, updated_at timestamptz);"
both_writes = pytest.mark.parametrize("write", ["upsert", "append"])


@pytest.fixture
def load(load):
    return partial(load, read="incremental")


def insert(id_, time, v=0):
    moment = f"'2025-01-01 {time}Z'" if time else "NULL"
    return f"INSERT INTO t VALUES ({id_}, {v}, {moment});"


def test_candidates_are_ranked_by_name_then_type():
    kinds = {
        "id": "int64",
        "note": "string",
        "CreatedAt": "timestamp",
        "modified": "date",
        "UpdatedAt": "timestamptz",
    }
    columns = [SourceColumn(name, "", kind, name == "modified", name == "id") for name, kind in kinds.items()]
    found = [(c.column.name, c.rank, c.recommended, bool(c.warning)) for c in cursor_candidates(columns)]
    assert found == [
        ("UpdatedAt", 1, True, False),
        ("modified", 2, False, True),
        ("CreatedAt", 3, False, True),
        ("id", 4, False, True),
    ]


def test_a_table_without_an_evident_cursor_names_the_candidates(postgres, load):
    postgres.execute("CREATE TABLE t (id int, made date, note text)")
    assert "set `cursor` to one of made, id" in load(fails=True).error
    assert "'note' is not one of" in load(cursor="note", fails=True).error


@both_writes
def test_ties_and_null_cursors_load_once_each(postgres, load, write):
    postgres.execute(TABLE + insert(1, "10:00"))
    load(write, lookbackSeconds=0)
    postgres.execute(insert(2, "10:00") + insert(3, None))
    assert load(write, lookbackSeconds=0).rows == 2
    assert load(write, lookbackSeconds=0).is_unchanged
    assert (lake_rows("id"), commits()) == ([(1,), (2,), (3,)], 2)


@both_writes
@pytest.mark.parametrize("cursor", ["updated_at", "id"])
def test_a_late_commit_arrives_however_late(postgres, load, write, cursor):
    postgres.execute(TABLE + insert(0, "01:00"))
    load(write, cursor=cursor)
    with closing(psycopg2.connect(postgres.url)) as slow:
        slow.cursor().execute(insert(1, "02:00"))
        for id_, time in ((2, "12:00"), (3, "20:00")):
            postgres.execute(insert(id_, time))
            load(write, cursor=cursor)
        slow.commit()
    load(write, cursor=cursor)
    assert lake_rows("id") == [(0,), (1,), (2,), (3,)]


def test_a_writer_that_outlasts_the_first_load_is_not_passed_over(postgres, load, monkeypatch):
    monkeypatch.setattr(incremental, "_WRITERS_PATIENCE_SECONDS", 0)
    postgres.execute(TABLE + insert(2, "12:00"))
    with closing(psycopg2.connect(postgres.url)) as slow:
        slow.cursor().execute(insert(1, "02:00"))
        load()
        slow.commit()
    assert load().rows == 1
    assert lake_rows("id") == [(1,), (2,)]


def test_an_old_transaction_that_first_writes_after_a_load_in_steps_is_not_passed_over(
    postgres, load, monkeypatch
):
    monkeypatch.setattr(incremental, "_WRITERS_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(incremental, "STEP_ROWS", 2)
    with closing(psycopg2.connect(postgres.url)) as slow:
        slow.cursor().execute("SELECT")
        postgres.execute(f"{TABLE} INSERT INTO t SELECT n, 0, now() FROM generate_series(1, 4) n; ANALYZE t")
        load(lookbackSeconds=0)
        slow.cursor().execute("INSERT INTO t VALUES (5, 0, now())")
        slow.commit()
    load(lookbackSeconds=0)
    assert lake_rows("id") == [(n,) for n in range(1, 6)]


def test_a_row_from_the_future_does_not_hide_later_ones(postgres, load):
    postgres.execute(TABLE + "INSERT INTO t VALUES (1, 0, '2999-01-01')")
    for id_ in (2, 3):
        load()
        postgres.execute(f"INSERT INTO t VALUES ({id_}, 0, now())")
    load()
    assert lake_rows("id") == [(1,), (2,), (3,)]


def test_a_time_without_a_zone_that_lies_hours_ahead_hides_no_row(postgres, load):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, updated_at timestamp)")
    for id_, hours in enumerate((9, -8, -7)):
        postgres.execute(f"INSERT INTO t VALUES ({id_}, now() AT TIME ZONE 'UTC' + interval '{hours} h')")
        load()
    assert lake_rows("id") == [(0,), (1,), (2,)]


def test_rows_that_share_the_top_value_are_appended_once_and_the_checkpoint_stays_small(postgres, load):
    rows = "SELECT n % 1000 v, date '2025-01-01' updated_at FROM generate_series(1, {}) n"
    postgres.execute(f"CREATE TABLE t AS {rows.format(200_000)}")
    first = load()
    assert (first.rows, load().rows, load().rows) == (200_000, 0, 0)
    assert "appended" in first.notes[0]
    postgres.execute(f"INSERT INTO t {rows.format(3)}")
    assert load().rows == 3
    assert lake_table("t").scan().count() == 200_003
    assert len(lake_table("t").properties["nova.checkpoint"]) < 600


def test_the_greatest_version_of_a_key_stays(postgres, load):
    postgres.execute("CREATE TABLE t (n int, id int, v int); INSERT INTO t VALUES (1, 1, 3), (2, 1, 2)")
    load(cursor="n", key=["id"], version="v")
    postgres.execute("INSERT INTO t VALUES (3, 1, 1), (4, 2, NULL)")
    load(cursor="n", key=["id"], version="v")
    assert lake_rows("id", "v") == [(1, 3), (2, None)]


def test_a_repeated_or_null_key_with_no_order_is_refused(postgres, load):
    postgres.execute("CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 3), (1, 2)")
    assert "1 rows repeat the key id" in load("upsert", read="full", key=["id"], fails=True).error
    postgres.execute("INSERT INTO t VALUES (NULL, 1)")
    assert "column id: it is part of the key" in load("upsert", read="full", key=["id"], fails=True).error


def test_an_upsert_moves_a_row_between_partitions_and_keeps_deleted_rows(postgres, load):
    postgres.execute(TABLE + insert(1, "10:00") + insert(2, "11:00"))
    load(partitionBy=["day(updated_at)"])
    for change in ("v = 1, updated_at = '2025-01-01 12:00Z'", "updated_at = '2025-01-02 12:00Z'"):
        postgres.execute(f"UPDATE t SET {change} WHERE id = 1; DELETE FROM t WHERE id = 2")
        load(partitionBy=["day(updated_at)"])
        assert lake_rows("id", "v") == [(1, 1), (2, 0)]
    assert len({task.file.partition for task in lake_table("t").scan().plan_files()}) == 2


@both_writes
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_large_first_load_resumes_where_it_stopped(postgres, load, monkeypatch, write, key):
    monkeypatch.setattr(incremental, "STEP_ROWS", 25)
    postgres.execute(f"""
        CREATE TABLE t (id int {key}, v int, updated_at timestamp);
        INSERT INTO t SELECT n, 0, date '2025-01-01' + n FROM generate_series(1, 99) n;
        {insert(100, None)} ANALYZE t""")
    step = incremental.IncrementalLoad._load_step
    with monkeypatch.context() as patch:
        patch.setattr(
            incremental.IncrementalLoad,
            "_load_step",
            lambda self, position: step(self, position) if len(position.cuts) > 2 else 1 / 0,
        )
        stopped = load(write, fails=True)
    postgres.execute("UPDATE t SET v = 1, updated_at = now() WHERE id = 1")
    resumed = load(write)
    assert 40 < stopped.rows < 60 and stopped.rows + resumed.rows == 101
    earlier = [] if key and write == "upsert" else [(1, 0)]
    assert lake_rows("id", "v") == [*earlier, (1, 1), *((n, 0) for n in range(2, 101))]


@both_writes
def test_what_a_rollback_undid_is_read_again(settings, postgres, load, write):
    postgres.execute(TABLE + insert(1, "01:00"))
    load(write)
    postgres.execute(insert(2, "05:00") + insert(3, "12:00"))
    load(write)
    name, lake = TableName("warehouse", "raw", "t"), Lake(settings)
    alterations.roll_back(name, lake.find_table(name), lake.find_table(name).snapshots()[0])
    lake_table("t").append(lake_table("t").scan().to_arrow().slice(0, 0))
    assert "rolled back" in load(write).notes[0]
    assert lake_rows("id") == [(1,), (2,), (3,)]
    assert load(write).is_unchanged


def test_a_rollback_repeats_no_row_from_before_a_new_column(settings, postgres, load):
    postgres.execute(TABLE + insert(1, "01:00"))
    load("append")
    for change in ("ALTER TABLE t ADD a int DEFAULT 1", "ALTER TABLE t ADD b int DEFAULT 2", "SELECT"):
        postgres.execute(f"{change}; INSERT INTO t SELECT max(id) + 1, 0, '2025-01-02' FROM t")
        load("append")
    postgres.execute("UPDATE t SET b = 7 WHERE id = 3")
    name, lake = TableName("warehouse", "raw", "t"), Lake(settings)
    alterations.roll_back(name, lake.find_table(name), lake.find_table(name).snapshots()[-2])
    load("append")
    assert lake_rows("id", "a", "b") == [(1, None, None), (2, 1, None), (3, 1, 2), (3, 1, 7), (4, 1, 2)]


def test_a_checkpoint_outlives_other_writers_and_the_expiry_of_its_snapshot(postgres, load):
    postgres.execute(TABLE + insert(1, "01:00"))
    load("append")
    table = lake_table("t")
    own = table.current_snapshot().snapshot_id
    table.append(table.scan().to_arrow().slice(0, 0))
    table.maintenance.expire_snapshots().by_id(own).commit()
    result = load("append")
    assert result.is_unchanged and not result.notes


def test_the_loser_of_a_race_reads_again(settings, postgres, load, monkeypatch):
    postgres.execute(TABLE + insert(1, "10:00"))
    load("append")
    postgres.execute(insert(2, "10:00"))
    commit = Destination.commit

    def lose(self, *arguments, **keywords):
        monkeypatch.setattr(Destination, "commit", commit)
        # As from another machine, which does not see this home's lock.
        monkeypatch.setattr(type(self.route), "lock", lambda *_: nullcontext())
        assert load("append").rows == 1
        commit(self, *arguments, **keywords)

    monkeypatch.setattr(Destination, "commit", lose)
    assert load("append").rows == 0
    assert lake_rows("id") == [(1,), (2,)]


def test_a_run_that_is_overtaken_between_two_steps_repeats_no_row(postgres, load, monkeypatch):
    monkeypatch.setattr(incremental, "STEP_ROWS", 2)
    postgres.execute(TABLE + "".join(insert(n, f"1{n}:00") for n in range(4)) + "ANALYZE t")
    step = incremental.IncrementalLoad._load_step

    def overtaken(self, position):
        monkeypatch.setattr(incremental.IncrementalLoad, "_load_step", step)
        monkeypatch.setattr(Route, "lock", lambda *_: nullcontext())
        load("append")
        return step(self, position)

    monkeypatch.setattr(incremental.IncrementalLoad, "_load_step", overtaken)
    load("append")
    assert lake_rows("id") == [(n,) for n in range(4)]


def test_frequent_small_loads_keep_the_files_few(postgres, load, monkeypatch):
    monkeypatch.setattr("airflow_nova.providers.iceberg.upkeep._MANY_FILES", 3)
    postgres.execute(TABLE)
    for id_ in range(8):
        postgres.execute(insert(id_, f"1{id_}:00"))
        load()
    assert lake_rows("id") == [(id_,) for id_ in range(8)]
    assert len(lake_table("t").scan().plan_files()) <= 3


@pytest.fixture
def load_files(settings, tmp_path):
    def load_files(*, reload=(), to=None, **contents):
        for name, text in contents.items():
            (tmp_path / f"{name}.csv").write_text(text)
        files = {path.name: path for path in tmp_path.glob("*.csv")}
        source, tables = {"files": "*.csv", "table": "t"}, {"*": {"read": "incremental"}}
        return ingest(Port(None), tables, source=source, to=to, bundle_files=files, reload=reload)[0]

    return load_files


def test_a_file_with_fewer_decimal_places_is_no_change_of_schema(load_files):
    load_files(a="price\n1.25\n")
    assert load_files(b="price\n1.5\n", to={"schemaChanges": "strict"}).error is None
    assert "`schemaChanges` is strict" in load_files(c="price\n1.125\n", to={"schemaChanges": "strict"}).error
    assert lake_rows("price") == [(1.25,), (1.5,)]


def test_a_run_that_dies_after_widening_a_table_does_not_hide_its_rollback(load_files, monkeypatch):
    load_files(a="n\n1\n")
    load_files(b="n\n2\n")
    table = lake_table("t")
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    with monkeypatch.context() as patch:
        patch.setattr("airflow_nova.runtime.ingest.new_files.commit_read", lambda *_: 1 / 0)
        assert load_files(c="n\n2.5\n").error
    load_files()
    assert lake_rows("n") == [(1,), (2,), (2.5,)]


def test_each_file_loads_once_whatever_its_time(load_files):
    assert load_files(b="id,code\n1,x\n").rows == 1
    assert load_files(a="id,code\n2,1.50\n", b="id,code\n1,x\n", c="id\n3\n").rows == 2
    assert load_files().is_unchanged
    assert lake_rows("id", "code") == [(1, "x"), (2, "1.50"), (3, None)]
    assert "c.csv has changed since it was loaded" in load_files(c="id\n3\n4\n").error
    assert load_files(reload=["t"]).rows == 4
    assert load_files(e="id,code\n,7\n", f="id\n").rows == 1
    assert "`schemaChanges` is add" in load_files(g="id\n100.25\n", to={"schemaChanges": "add"}).error
    assert lake_table("t").scan().to_arrow()["id"].type == pa.int64()
    assert "more decimal places" in load_files().notes[1]
    assert lake_rows("id") == [(None,), (1,), (2,), (3,), (4,), (100.25,)]
    assert "may have been renamed" in load_files(d="id,label\n5,y\n").error


def test_many_rows_are_upserted_on_a_key_of_two_columns(postgres, load):
    postgres.execute("""
        CREATE TABLE t AS SELECT n / 7 a, (n % 7)::text b, 0 v FROM generate_series(1, 100000) n;
        ALTER TABLE t ADD PRIMARY KEY (a, b)""")
    load(cursor="v")
    postgres.execute("UPDATE t SET v = 1 WHERE a % 2 = 0")
    assert load(cursor="v").rows == postgres.execute("SELECT sum(v) FROM t")[0][0] > 49_000
    assert lake_rows("a", "b", "v") == postgres.execute("SELECT * FROM t ORDER BY 1, 2")


def test_rows_that_another_writer_deleted_by_equality_never_come_back(settings, postgres, load):
    postgres.execute(TABLE + insert(1, "01:00") + insert(2, "02:00"))
    load(to={"schema": "s"})
    add_deletes(settings, pa.table({"id": [1]}), DataFileContent.EQUALITY_DELETES)
    postgres.execute(insert(3, "03:00"))
    assert "has equality deletes" in load(to={"schema": "s"}, fails=True).error

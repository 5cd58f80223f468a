import datetime as dt
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import time_machine
from pyiceberg.manifest import DataFileContent
from pyiceberg.types import StringType

from airflow_nova.errors import CommitUnknownError, ConfigError, UnavailableError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.views import View, Views
from airflow_nova.resources.names import TableName
from tests.iceberg.support import NAME, add_deletes, foreign_table, ids, parquet_files, plain_table, put, read

PRELUDE = """
import os, signal, sys
import pyarrow as pa
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.views import View, Views
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
lake, name = Lake(Settings.load()), TableName("warehouse", "s", "t")
"""
APPENDER = """
import pyiceberg.catalog.sql
print(flush=True)
sys.stdin.read()
for n in (0, int(sys.argv[1])):
    rows = pa.table({"id": [n]})
    with lake.write(name, rows.schema, "append", f"run-{n}") as write:
        write.commit(write.target.write(rows.to_batches()))
"""
KILLED = """
def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

rows = pa.table({"id": [7], "added": ["x"]})
with lake.write(name, rows.schema, "replace") as write:
    files = write.target.write(rows.to_batches())
    lake.catalog().commit_table = die
    write.commit(files)
"""


def rows(*values):
    return pa.table({"id": pa.array(values, pa.int64())})


def test_replace_and_append(lake, settings):
    put(lake, rows(1, 2), "replace", "run")
    put(lake, rows(3))
    assert ids(settings) == [1, 2, 3]
    assert not put(lake, rows(4), "replace", "run").already_committed
    assert ids(settings) == [4]
    assert plain_table(settings).current_snapshot().summary["total-records"] == "1"
    put(lake, rows(), "replace")
    assert ids(settings) == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (TableName("../other", "s", "t"), "cannot name a catalog"),
        (TableName("warehouse", "..", "t"), "cannot name a schema"),
        (TableName("warehouse", "s", "a/b"), "cannot name a table"),
    ],
)
def test_bad_names(lake, name, message):
    with pytest.raises(ConfigError, match=message):
        put(lake, rows(1), name=name)


def test_leaving_without_a_commit_leaves_nothing(lake, settings):
    with lake.write(NAME, rows().schema, "append") as write:
        write.target.write(rows(1).to_batches())
        assert parquet_files(settings)
    assert not parquet_files(settings)
    assert not lake.has_schema("warehouse", "s")


def test_a_killed_write_changes_nothing_and_frees_the_lock(lake, settings):
    assert subprocess.run([sys.executable, "-c", PRELUDE + KILLED]).returncode == -9
    assert lake.find_table(NAME) is None
    put(lake, rows(1))
    assert subprocess.run([sys.executable, "-c", PRELUDE + KILLED]).returncode == -9
    put(lake, rows(2))
    assert read(settings) == [{"id": 2}, {"id": 1}]


def test_processes_open_a_new_home_and_append_at_once(settings):
    command = [sys.executable, "-c", PRELUDE + APPENDER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([*command, str(n)], **pipes) for n in range(1, 5)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 4
    assert ids(settings) == [0, 1, 2, 3, 4]


def test_twenty_threads_all_commit(settings):
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: put(Lake(settings), rows(n)), range(20)))
    assert ids(settings) == list(range(20))


def test_an_append_lands_once_across_expiry_and_again_after_a_rollback(lake, settings):
    put(lake, rows(1), write_id="a")
    put(lake, rows(2), write_id="b")
    put(lake, rows(3), write_id="c")
    table = plain_table(settings)
    first, second, _ = (snapshot.snapshot_id for snapshot in table.snapshots())
    table.maintenance.expire_snapshots().by_id(first).commit()
    table.manage_snapshots().rollback_to_snapshot(second).commit()
    landed = [put(lake, rows(n), write_id=key).already_committed for n, key in enumerate("abcc", 1)]
    assert landed == [True, True, False, True]
    assert ids(settings) == [1, 2, 3]


@pytest.mark.parametrize("catalog_stays_down", [False, True])
def test_a_lost_reply_appends_once(lake, settings, monkeypatch, catalog_stays_down):
    catalog = lake.catalog()
    commit = catalog.commit_table

    def fail(*_):
        raise ConnectionError("no reply")

    def commit_and_lose_reply(*arguments):
        commit(*arguments)
        if catalog_stays_down:
            monkeypatch.setattr(catalog, "load_table", fail)
        fail()

    monkeypatch.setattr(catalog, "commit_table", commit_and_lose_reply)
    if catalog_stays_down:
        with pytest.raises(CommitUnknownError):
            put(lake, rows(1), write_id="run")
    else:
        put(lake, rows(1), write_id="run")
    assert put(Lake(settings), rows(1), write_id="run").already_committed
    assert ids(settings) == [1]


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize(("mode", "expected"), [("append", [1, 2, 3]), ("replace", [3])])
def test_a_commit_goes_on_top_of_an_outside_writers(lake, settings, mode, expected, version):
    table = foreign_table(settings, rows().schema, properties={"format-version": version})
    table.append(rows(1))
    with lake.write(NAME, rows().schema, mode) as write:
        files = write.target.write(rows(3).to_batches())
        table.append(rows(2))
        write.commit(files)
    assert ids(settings) == expected


def test_the_loser_of_a_race_under_one_write_id_adds_nothing(lake, settings):
    foreign_table(settings, rows().schema)
    with lake.write(NAME, rows().schema, "append", "run") as loser:
        files = loser.target.write(rows(1).to_batches())
        put(lake, rows(1), write_id="run")
        loser.commit(files)
    assert ids(settings) == [1]
    assert len(parquet_files(settings)) == 1


def test_an_outside_schema_change_stops_the_write(lake, settings):
    put(lake, rows(1))
    wider = pa.table({"id": [2], "ours": ["x"]})
    with lake.write(NAME, wider.schema, "append") as write:
        files = write.target.write(wider.to_batches())
        plain_table(settings).update_schema().add_column("theirs", StringType()).commit()
        with pytest.raises(UnavailableError, match="another writer changed"):
            write.commit(files)
    assert read(settings) == [{"id": 1, "theirs": None}]


def test_a_rewrite_stops_if_rows_changed_meanwhile(lake, settings):
    put(lake, rows(1))
    with lake.write(NAME, rows().schema, "append") as write:
        old = [task.file for task in write.table.scan().plan_files()]
        plain_table(settings).append(rows(2))
        with pytest.raises(UnavailableError):
            write.commit_rewrite(write.target.write(rows(3).to_batches()), old)
    assert ids(settings) == [1, 2]


def test_a_compaction_drops_the_delete_files_once_none_applies(lake, settings):
    put(lake, rows(1, 2))
    [with_deletes] = (task.file for task in plain_table(settings).scan().plan_files())
    put(lake, rows(3))
    [whole] = {task.file for task in plain_table(settings).scan().plan_files()} - {with_deletes}
    deletes = pa.table({"file_path": [with_deletes.file_path], "pos": [0]})
    add_deletes(settings, deletes, DataFileContent.POSITION_DELETES)
    for file, kept, delete_files in [(whole, 3, "1"), (with_deletes, 2, "0")]:
        with lake.write(NAME, rows().schema, "append") as write:
            write.commit_compaction(write.target.write(rows(kept).to_batches()), [file])
        summary = plain_table(settings).current_snapshot().summary
        assert (summary.operation.value, summary["total-delete-files"]) == ("replace", delete_files)
        assert ids(settings) == [2, 3]


def test_a_load_does_not_take_the_name_of_a_view(lake, settings):
    Views(settings).save(NAME, View(sql="SELECT 1 AS id", columns=["id"]))
    with pytest.raises(ConfigError, match="is a view"):
        put(lake, rows(1))
    assert lake.find_table(NAME) is None


def test_commits_expire_only_what_no_moment_of_the_last_week_needs(lake, settings):
    with time_machine.travel(dt.datetime.now(dt.UTC) - dt.timedelta(days=8)):
        put(lake, rows(0), write_id="0")
        plain_table(settings).transaction().set_properties({"nova.max-snapshots": "5"}).commit_transaction()
        for n in range(1, 12):
            put(lake, rows(n), write_id=str(n))
    assert len(plain_table(settings).snapshots()) == 12
    for n in range(12, 20):
        put(lake, rows(n), write_id=str(n))
    table = plain_table(settings)
    # The eight new ones, and the one that was current seven days ago.
    assert len(table.snapshots()) == len(list(settings.lake_dir.rglob("snap-*"))) == 9
    assert len(table.current_snapshot().manifests(table.io)) <= 17
    assert len(list(settings.lake_dir.rglob("*.metadata.json"))) == 11
    assert put(lake, rows(0), write_id="0").already_committed
    assert ids(settings) == list(range(20))


def test_a_write_adds_nothing_to_the_task_s_log(lake, caplog):
    with caplog.at_level("INFO"):
        put(lake, pa.table({"id": [1]}))
    assert caplog.messages == []

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

from airflow_nova import sql
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName

NAME = TableName("warehouse", "s", "t")


def days_ago(days):
    return time_machine.travel(datetime.now(UTC) - timedelta(days))


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def ids():
    return sorted(sql("SELECT id FROM s.t")["id"])


@pytest.fixture
def table(settings):
    with days_ago(30):
        sql("CREATE SCHEMA s")
        sql("CREATE TABLE s.t (id int, part int) WITH (partitioning = ARRAY['part'])")
    return lambda: Lake(settings).find_table(NAME)


@pytest.fixture
def optimize(run):
    def optimize(pattern=str(NAME)):
        result = run(optimize=[pattern])
        assert result.error is None
        return result.upkeep[0]

    return optimize


def test_compaction_bounds_the_files_and_keeps_the_rows(table, optimize):
    for number in range(12):
        sql(f"INSERT INTO s.t VALUES ({number}, {number % 2})")
    sql("ALTER TABLE s.t RENAME COLUMN id TO old")
    sql("ALTER TABLE s.t RENAME COLUMN old TO renamed")
    before = sql("SELECT * FROM s.t ORDER BY 1").rows()
    result = optimize("warehouse.s.*")
    assert (result.files_compacted, result.files_written, result.snapshots_expired) == (12, 2, 0)
    assert sql("SELECT * FROM s.t ORDER BY 1").rows() == before
    assert (len(table().scan().plan_files()), table().current_snapshot().summary.operation.value) == (
        2,
        "replace",
    )
    assert optimize().files_compacted == 0


def test_every_moment_of_the_last_week_stays_readable_and_older_files_go(table, optimize):
    for days in (20, 10, 5, 1):
        with days_ago(days):
            sql(f"CREATE OR REPLACE TABLE s.t AS SELECT {days} AS id")
    folder = Path(table().location().removeprefix("file://"))
    for path in folder.rglob("*.*"):
        age(path, 4)
    assert optimize().snapshots_expired == 2
    assert len(list(folder.rglob("*.parquet"))) == 3
    moment = datetime.now(UTC) - timedelta(6.9)
    assert sql(f"SELECT id FROM s.t FOR TIMESTAMP AS OF TIMESTAMP '{moment:%F %T} UTC'").item() == 10
    assert ids() == [1]


def test_only_old_unused_files_are_orphans(table, optimize):
    sql("INSERT INTO s.t VALUES (1, 1)")
    folder = Path(table().location().removeprefix("file://"))
    used = list(folder.rglob("*.*"))
    old, young = folder / "data" / "old.parquet", folder / "data" / "young.parquet"
    for path, days in [(old, 3.1), (young, 2.9), *((path, 100) for path in used)]:
        path.touch()
        age(path, days)
    assert optimize().files_removed == 1
    assert set(folder.rglob("*.*")) == {young, *used}


def test_the_files_of_an_unfinished_write_are_spared_however_old(settings, table, optimize):
    rows = sql("SELECT 7 AS id, 1 AS part").to_arrow()
    with ThreadPoolExecutor() as pool, Lake(settings).write(NAME, rows.schema, "append") as write:
        [file] = write.target.write(rows.to_batches())
        age(file.file_path.removeprefix("file://"), 10)
        upkeep = pool.submit(optimize)
        time.sleep(0.5)
        write.commit([file])
    assert (upkeep.result().files_removed, ids()) == (0, [7])


def test_upkeep_beside_writers_loses_nothing(table, optimize):
    with ThreadPoolExecutor(3) as pool:
        for number in range(15):
            pool.submit(sql, f"INSERT INTO s.t VALUES ({number}, 0)")
            if number % 4 == 3:
                optimize()
    assert ids() == list(range(15))


def test_the_command_goes_on_past_a_failure(table, home):
    done = home.nova("table", "optimize", "warehouse.s.nope", "warehouse.s.t", code=1)
    assert done.stdout.startswith("warehouse.s.nope: no such table\nwarehouse.s.t: 0 files compacted")

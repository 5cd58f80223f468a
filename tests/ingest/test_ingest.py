import multiprocessing
import os
import signal
import time
from contextlib import suppress

import psutil
import pytest

from airflow_nova.errors import ConfigError
from airflow_nova.providers.postgres import splits
from airflow_nova.resources.connection import Connection
from airflow_nova.runtime.ingest import pool
from tests.ingest.loading import Port, ingest, lake_table

NUMBERS = "CREATE TABLE t AS SELECT id, date '2020-01-01' since FROM generate_series(1, 5000) id; ANALYZE t;"
ALL_IDS = list(range(1, 5001))
SLOWLY = {"t": {"where": "pg_sleep((id % 100 = 0)::int * 0.08) IS NOT NULL"}}
SLEEPERS = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"

pytestmark = pytest.mark.usefixtures("settings")


def ids(name="t"):
    return sorted(lake_table(name).scan().to_arrow()["id"].to_pylist())


def workers(pid=None):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.NoSuchProcess):
            if "ingest.worker" in " ".join(child.cmdline()):
                found.append(child)
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@pytest.fixture
def parallel(monkeypatch):
    """Makes a table of a few pages load as a large one does."""
    monkeypatch.setattr(splits, "RANGE_BYTES", 8192)
    monkeypatch.setattr(pool, "ALONE_SECONDS", 0)
    monkeypatch.setattr(pool, "available_cpus", lambda: 2)


@pytest.fixture
def loaded(postgres):
    """The lake's table holds ids 1 and 2; the source has many more."""
    postgres.execute(NUMBERS)
    ingest(Port(postgres.connection), {"t": {"where": "id < 3"}})
    return postgres


def test_small_tables_load_in_this_process_and_one_failure_spares_the_rest(postgres):
    postgres.execute("""
        CREATE TABLE "Bad" AS SELECT date 'infinity' d;
        CREATE TABLE empty (id int);
        CREATE TABLE "OrderLine" AS SELECT 1 "LineID", ARRAY['a', NULL] tags, 'x' "PasswordHash";
        CREATE VIEW named AS SELECT 2 id;
        CREATE VIEW unnamed AS SELECT 3 id
    """)
    started = []
    port = Port(postgres.connection, lambda: started.extend(workers()))
    results = ingest(port, {"*": {}, "order_line": {"exclude": ["password_hash"]}, "named": {}})
    assert [(r.table.removeprefix("warehouse.raw."), r.rows, bool(r.error)) for r in results] == [
        ("bad", 0, True),
        ("order_line", 1, False),
        ("empty", 0, False),
        ("named", 1, False),
    ]
    assert "public.Bad, column d, row" in results[0].error
    assert lake_table("order_line").scan().to_arrow().to_pylist() == [{"line_id": 1, "tags": ["a", None]}]
    assert (ids("empty"), ids("named"), started) == ([], [2], [])


def test_an_unknown_table_is_an_error(postgres):
    postgres.execute("CREATE TABLE orders (id int)")
    with pytest.raises(ConfigError, match=r"'order'.*did you mean 'orders'"):
        ingest(Port(postgres.connection), {"order": {}})


def test_a_retry_repeats_nothing(postgres):
    postgres.execute("CREATE TABLE t AS SELECT 1 id")
    port = Port(postgres.connection)
    for write_id in ("run-1", "run-1", "run-2"):
        ingest(port, write="append", write_id=write_id)
    assert ingest(port, landed=["warehouse.raw.t"]) == []
    assert ids() == [1, 1]


def test_files_come_from_the_bundle_or_a_folder_connection(tmp_path):
    (tmp_path / "T.csv").write_text("ID\n7\n")
    ingest(Port(None), source={"files": "data/*.csv"}, bundle_files={"data/T.csv": tmp_path / "T.csv"})
    folder = Connection(name="drop", type="folder", config={"path": str(tmp_path)}, secret={})
    source = {"connection": "drop", "files": "*.csv"}
    ingest(Port(folder), write="append", source=source)
    assert ids() == [7, 7]
    with pytest.raises(ConfigError, match="needs a folder"):
        ingest(Port(folder.model_copy(update={"type": "postgresql"})), source=source)
    with pytest.raises(ConfigError, match="no tables to read"):
        ingest(Port(folder))


def test_workers_read_one_snapshot_beside_a_writer(postgres, parallel):
    postgres.execute(NUMBERS)
    port = Port(postgres.connection, lambda: postgres.execute("UPDATE t SET id = -id WHERE id % 97 = 0"))
    [result] = ingest(port, SLOWLY)
    assert (result.rows, result.error) == (5000, None)
    assert ids() == ALL_IDS
    assert len(lake_table("t").scan().plan_files()) == 2
    assert port.reports[-1][:2] == ("warehouse.raw.t", 5000)
    assert not workers()


def test_a_load_that_fails_late_leaves_the_table_as_it_was(loaded, parallel):
    loaded.execute("INSERT INTO t VALUES (0, 'infinity')")
    [result] = ingest(Port(loaded.connection))
    assert "column since, row" in result.error
    assert ids() == [1, 2]
    assert not workers()


def test_a_killed_worker_fails_its_table_and_the_next_loads(loaded, parallel):
    loaded.execute("CREATE TABLE u AS TABLE t")

    def kill_workers():
        if port.reports[-1][0] == "warehouse.raw.t":
            for worker in workers():
                worker.kill()

    port = Port(loaded.connection, kill_workers)
    killed, spared = ingest(port, SLOWLY | {"u": {}})
    assert "killed by signal 9" in killed.error
    assert (spared.error, ids("u"), ids("t")) == (None, ALL_IDS, [1, 2])


def load_until_stopped(connection):
    splits.RANGE_BYTES, pool.ALONE_SECONDS, pool.available_cpus = 8192, 0, lambda: 2
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ingest(Port(connection), {"t": {"where": "pg_sleep((id > 250)::int) IS NOT NULL"}})


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_daemonic_task_leaves_no_worker_and_the_table_as_it_was(loaded, stop):
    context = multiprocessing.get_context("spawn")
    task = context.Process(target=load_until_stopped, args=[loaded.connection], daemon=True)
    task.start()
    wait_for(lambda: len(loaded.execute(SLEEPERS)) == 2)
    [worker] = workers(task.pid)
    os.kill(task.pid, stop)
    task.join()
    wait_for(lambda: has_ended(worker))
    assert ids() == [1, 2]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

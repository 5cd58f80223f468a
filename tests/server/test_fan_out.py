"""A load that fans out, on a real Airflow."""

import os
import signal

import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.ingestion_rpc.support import Rpc
from tests.support.bundles import unique, write_bundle
from tests.support.gates import gates_at
from tests.support.nova import wait_for

# With a row to a page, the table has three ranges.
ROWS = 10_000
TABLES = f"""
CREATE TABLE big (id int PRIMARY KEY, n int, pad char(900)) WITH (fillfactor = 10, autovacuum_enabled = off);
INSERT INTO big SELECT id, 0, '' FROM generate_series(1, {ROWS}) id;
CREATE TABLE small AS SELECT 1 AS id;
ANALYZE"""
CONTENT = "SELECT id, n FROM big ORDER BY id"


class FanOut:
    def __init__(self, server, database, folder, gates, **options):
        self.server, self.name, self.schema = server, unique("p"), unique("s")
        connection = {"name": unique("c"), "type": "postgresql", "scope": "group", "ownerGroup": "data"}
        given = database.connection
        server.client.call(
            "connections_create", body=connection | {"config": given.config, "secret": given.secret}
        )
        ingest = {
            "from": {"connection": connection["name"]},
            "to": {"schema": self.schema},
            "tables": {"small": {}, "big": {"where": gates.where}},
            "fanOut": 2,
        }
        count = {"sql": f"SELECT count(*) AS n FROM {self.schema}.big"}
        tasks = [
            {"name": "load", "ingest": ingest},
            {"name": "count", "into": {"table": f"warehouse.{self.schema}.counted"}, **count},
        ]
        server.deploy(write_bundle(folder, [{"name": self.name, "options": options, "tasks": tasks}]))
        self.run_id = server.trigger(self.name)

    def call(self, operation, path=None, **request):
        run = {"namespace": "nova", "name": self.name, "run_id": self.run_id}
        return self.server.client.call(f"pipelines_run_{operation}", run | (path or {}), **request)

    def kill(self, task):
        path = f"/dags/nova__{self.name}/dagRuns/{self.run_id}/taskInstances/{task}"
        os.kill(self.server.airflow("GET", path)["pid"], signal.SIGKILL)

    def states(self):
        return {task["taskId"]: task["state"] for task in self.call("get")["tasks"]}

    def files(self):
        return {str(path) for path in self.server.path.glob(f"lake/*/{self.schema}/big-*/data/*.parquet")}

    def assert_landed_once(self, expected):
        server = self.server
        assert server.finished(self.name, self.run_id) == "success"
        assert sorted((row["id"], row["n"]) for row in server.rows(f"{self.schema}.big")) == expected
        assert server.rows(f"{self.schema}.counted") == [{"n": len(expected)}]
        catalog = SqlCatalog("warehouse", uri=f"sqlite:///{server.path}/lake/catalog.db")
        big, small = (catalog.load_table((self.schema, name)) for name in ("big", "small"))
        assert (len(big.snapshots()), len(small.snapshots())) == (1, 1)
        assert self.files() == {
            task.file.file_path.removeprefix("file://") for task in big.scan().plan_files()
        }
        assert not list(server.path.glob("lake/_fan_outs/*/*"))
        tables = self.call("results")["tasks"]["load"]["tables"]
        assert {table["source"]: table["rows"] for table in tables} == {"big": len(expected), "small": 1}


@pytest.fixture
def gates(postgres):
    postgres.execute(TABLES)
    with gates_at(postgres, 1, ROWS) as gates:
        gates.close(1)
        yield gates


def test_killing_the_load_and_then_its_helper_leaves_one_commit_of_one_moment(
    server, postgres, gates, tmp_path
):
    run = FanOut(server, postgres, tmp_path, gates, retries=1, backoffMinutes=0)
    gates.await_arrivals(1)
    staged = wait_for(run.files)
    postgres.execute("UPDATE big SET n = 1 WHERE id % 1000 = 500")
    gates.close(ROWS)
    run.kill("load")

    gates.await_arrivals(3)
    assert not staged & run.files()
    at_the_snapshot = postgres.execute(CONTENT)
    # An updated row moves to another page, and so to another range.
    postgres.execute("DELETE FROM big WHERE id % 7 = 0; UPDATE big SET n = 2, id = -id WHERE id % 5 = 0")
    run.kill("load.helper/0")
    gates.open()

    run.assert_landed_once(at_the_snapshot)
    assert run.states().keys() == {"load", "load.helper.0", "count"}
    log = run.call("task_logs", {"task_id": "load.helper.0"}, query={"try": 1})["lines"]
    assert any("staged 2 of 3 ranges" in line["text"] for line in log)
    where = {"catalog": "warehouse", "schema": run.schema}
    for table in ("big", "small"):
        assert server.client.call("lineage_graph", query=where | {"table": table})["edges"]


@pytest.mark.long
def test_a_stopped_fan_out_publishes_nothing_and_a_retry_has_helpers_again(server, postgres, gates, tmp_path):
    run = FanOut(server, postgres, tmp_path, gates, retries=0)
    gates.await_arrivals(1)
    wait_for(run.files)
    run.call("stop")
    wait_for(lambda: not run.files())
    assert run.states() == {"load": "failed", "load.helper.0": "failed", "count": "skipped"}

    run.call("retry")
    wait_for(run.files)
    gates.open()
    run.assert_landed_once(postgres.execute(CONTENT))
    assert set(run.states().values()) == {"success"}


@pytest.mark.long
def test_helpers_fail_pause_and_wait_without_deciding_how_the_run_ends(server, postgres, gates, tmp_path):
    run = FanOut(server, postgres, tmp_path, gates, retries=1, backoffMinutes=60)
    gates.await_arrivals(1)
    wait_for(run.files)
    route = wait_for(lambda: next((t["load"] for t in run.call("report")["tasks"] if t["load"]), None))["id"]
    routes = Rpc(base_url=server.url, token=(server.path / "admin.token").read_text).run

    def rows_so_far():
        return routes.get(run_id=route).snapshot.run.records

    wait_for(rows_so_far)
    run.kill("load")
    wait_for(lambda: run.states()["load.helper.0"] == "up_for_reschedule")
    assert not run.files()
    routes.signal(run_id=route, signal="RUN_SIGNAL_PAUSE")
    assert server.finished(run.name, run.run_id) == "failed"
    assert routes.get(run_id=route).snapshot.run.status == "RUN_STATUS_PAUSED"

    routes.signal(run_id=route, signal="RUN_SIGNAL_RESUME")
    wait_for(run.files)
    helper = f"/dags/nova__{run.name}/dagRuns/{run.run_id}/taskInstances/load.helper/0"
    server.airflow("PATCH", helper, json={"new_state": "failed"})
    gates.open()
    run.assert_landed_once(postgres.execute(CONTENT))
    assert run.states() == {"load": "success", "load.helper.0": "failed", "count": "success"}

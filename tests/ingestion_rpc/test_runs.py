"""Runs and their notifiers on a real Airflow, driven by the unmodified client."""

import os
import pickle
import signal
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta

import psycopg2
import pytest
import time_machine

from airflow_nova.control.services import Services
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.resources.schedule import Schedule
from airflow_nova.settings import Settings
from tests.ingestion_rpc.support import Rpc, refused
from tests.support.bundles import unique, write_bundle
from tests.support.nova import json_lines, wait_for
from tests.support.receiver import running_receiver
from tests.support.stage import ADMIN

EVENTS = ["STARTED", "COMPLETED", "FAILED", "PARTIAL", "CANCELED", "PAUSED"]
SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, name text, updated_at timestamptz NOT NULL);
CREATE TABLE orders (id int PRIMARY KEY, updated_at timestamptz NOT NULL);
INSERT INTO customers VALUES (1, 'Ann', '2025-01-01'), (2, 'Bob', '2025-01-02');
INSERT INTO orders VALUES (1, '2025-01-01');
CREATE VIEW waiting AS SELECT 1 AS id WHERE pg_advisory_xact_lock_shared(1)::text = '';
"""


class Shop:
    """A pipeline from a Postgres database to two schemas of the lake, and a receiver of all its events."""

    def __init__(self, server, postgres, receiver):
        self.server, self.postgres, self.receiver = server, postgres, receiver
        token = (server.path / "admin.token").read_text()
        self.rpc = Rpc(base_url=server.url, token=token, headers={"Nova-Owner-Group": "data"})
        self.schema, self.name = unique("s"), unique("p")
        self.id = self.rpc.pipeline.create(name=self.name).pipeline.id
        self.lake = self.rpc.sink("iceberg").id
        self.source = self.rpc.source("postgres", dsn=postgres.url).id
        settings = {
            "notification_type": "NOTIFICATION_TYPE_WEBHOOK",
            "is_enabled": True,
            "events": [f"NOTIFIER_EVENT_RUN_{event}" for event in EVENTS],
            "config": {"url": receiver.url, "headers": {"X-Api-Key": "key-of-the-receiver"}},
        }
        self.notifier = self.rpc.pipeline.notifier.create(pipeline_id=self.id, notifier=settings).notifier

    def save(self, *resources, other=(), **modes):
        """`resources` go to the node `main`, and `other` to the node `side`."""
        routes = {"main": resources, "side": other}
        sinks = [
            {"id": node, "kind": "CONNECTOR_KIND_SINK", "connection_id": self.lake}
            | {"config": {"namespace": f"{self.schema}_{node}"}}
            for node, names in routes.items()
            if names
        ]
        graph = {
            "nodes": [{"id": "db", "kind": "CONNECTOR_KIND_SOURCE", "connection_id": self.source}, *sinks],
            "edges": [
                {"from_node": "db", "to_node": node, "resource": name, **modes}
                for node, names in routes.items()
                for name in names
            ],
        }
        return self.rpc.pipeline.version.create(pipeline_id=self.id, graph=graph).version

    def start(self, **keys):
        return [edge.run for edge in self.rpc.pipeline.run(pipeline_id=self.id, **keys).edge_runs]

    def get(self, run):
        return self.rpc.run.get(run_id=run.id).snapshot

    def signal(self, run, name):
        self.rpc.run.signal(run_id=run.id, signal=f"RUN_SIGNAL_{name}")
        return self.get(run).run.status.removeprefix("RUN_STATUS_")

    def ended(self, run, status="COMPLETED"):
        """The records of each table."""
        wait_for(lambda: self.get(run).run.ended_at)
        snapshot = self.get(run)
        assert snapshot.run.status == f"RUN_STATUS_{status}", snapshot
        return {each.resource_name: int(each.records) for each in snapshot.resources}

    def rows(self, table, node="main"):
        return sorted(self.server.rows(f"{self.schema}_{node}.{table}"), key=lambda row: row["id"])

    def told(self, run, count):
        def events():
            return [event for event in self.receiver.events if event["run_id"] == run.id]

        wait_for(lambda: len(events()) >= count)
        return [event["type"].removeprefix("run.") for event in events()]

    def is_waiting(self):
        return self.postgres.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        )

    @contextmanager
    def gate(self):
        """Reads of the view `waiting` wait until this ends."""
        with closing(psycopg2.connect(self.postgres.url)) as session:
            session.cursor().execute("SELECT pg_advisory_lock(1)")
            yield


def in_airflow(server, pipeline, sql):
    with closing(sqlite3.connect(server.path / "airflow" / "airflow.db", timeout=30)) as database, database:
        return database.execute(sql, [f"nova__{pipeline}"]).fetchall()


@pytest.fixture
def shop(server, postgres):
    postgres.execute(SHOP)
    with running_receiver() as receiver:
        made = Shop(server, postgres, receiver)
        yield made
        made.rpc.pipeline.delete(id=made.id)


def test_incremental_loads_continue_and_adding_a_table_reloads_no_other(server, shop):
    modes = {"read_mode": "READ_MODE_INCREMENTAL"}
    shop.save("customers", **modes)
    workers = {"resources": {"limits": {"memory": "2Gi"}}}
    [first] = shop.start(client_token="once", worker_configuration=workers)
    assert (first.source_connection_id, first.sink_connection_id) == (shop.source, shop.lake)
    assert shop.ended(first) == {"customers": 2}
    assert [run.id for run in shop.start(client_token="once")] == [first.id]
    done = shop.get(first).run
    assert int(done.requested_at) <= int(done.started_at) <= int(done.ended_at)
    assert min(int(done.bytes), done.cpu_seconds, int(done.memory_peak_bytes)) > 0
    [(config,)] = in_airflow(
        shop.server, shop.name, "SELECT executor_config FROM task_instance WHERE dag_id = ?"
    )
    assert "2Gi" in str(pickle.loads(config))

    shop.postgres.execute("INSERT INTO customers VALUES (3, 'Cy', '2025-02-01')")
    # An old row that changes without its cursor shows whether the table is read again.
    shop.postgres.execute("UPDATE customers SET name = 'Anne' WHERE id = 1")
    version = shop.save("customers", "orders", **modes)
    [second] = shop.start()
    assert second.pipeline_version_id == version.id != first.pipeline_version_id
    assert shop.ended(second)["orders"] == 1
    assert [row["name"] for row in shop.rows("customers")] == ["Ann", "Bob", "Cy"]

    server.nova("trigger", shop.name, "--reload", "customers", "--reload", "orders", "--wait")
    assert [row["name"] for row in shop.rows("customers")] == ["Anne", "Bob", "Cy"]
    third, *earlier = shop.rpc.run.list(pipeline_id=shop.id).runs
    assert [run.id for run in earlier] == [second.id, first.id]
    assert shop.rpc.pipeline.get(id=shop.id, include_last_run=True).pipeline.last_run == third
    assert shop.told(third, 2) == shop.told(first, 2) == ["started", "completed"]
    assert {post.headers["X-Api-Key"] for post in shop.receiver.posts} == {"key-of-the-receiver"}
    assert "key-of-the-receiver" not in (server.path / "logs" / "api-server.log").read_text()


def test_cdc_follows_deletes_and_refuses_a_second_run(shop):
    shop.source = shop.rpc.source("postgres", dsn=shop.postgres.url, replication="cdc").id
    shop.save("customers", write_mode="WRITE_MODE_MERGE")
    [first] = shop.start()
    with refused("failed_precondition", "already has"):
        shop.start()
    assert shop.ended(first) == {"customers": 2}

    notifiers, ids = shop.rpc.pipeline.notifier, {"pipeline_id": shop.id, "notifier_id": shop.notifier.id}
    only_the_end = {
        "is_enabled": True,
        "events": ["NOTIFIER_EVENT_RUN_COMPLETED"],
        "config": shop.notifier.config,
    }
    notifiers.update(**ids, notifier=only_the_end)
    shop.postgres.execute("DELETE FROM customers WHERE id = 1; UPDATE customers SET name = 'Rob'")
    [second] = shop.start()
    shop.ended(second)
    assert [(row["id"], row["name"]) for row in shop.rows("customers")] == [(2, "Rob")]
    assert shop.told(second, 1) == ["completed"]
    notifiers.delete(**ids)
    assert notifiers.list(pipeline_id=shop.id).notifiers == []


def test_cdc_appends_by_default_also_without_a_key(shop):
    shop.postgres.execute("CREATE TABLE visits AS SELECT 1 AS id; ALTER TABLE visits REPLICA IDENTITY FULL")
    shop.source = shop.rpc.source("postgres", dsn=shop.postgres.url, replication="cdc").id
    shop.save("visits")
    assert shop.ended(*shop.start()) == {"visits": 1}
    shop.postgres.execute("INSERT INTO visits VALUES (2); DELETE FROM visits WHERE id = 1")
    assert shop.ended(*shop.start()) == {"visits": 2}
    assert [row["id"] for row in shop.rows("visits")] == [1, 1, 2]


def test_a_paused_route_spares_its_sibling_and_resumes_on_its_own_version(shop):
    first = shop.save("customers", "waiting", other=["orders"], write_mode="WRITE_MODE_APPEND")
    with shop.gate():
        main, side = shop.start()
        wait_for(lambda: shop.is_waiting() and shop.get(main).run.records == "2")
        assert shop.get(main).run.status == "RUN_STATUS_RUNNING"
        shop.save(other=["customers"])
        # A start waits until Airflow has the new version, which lacks the first route.
        [later] = shop.start()
        assert shop.signal(later, "CANCEL") == "CANCELED"
        assert shop.signal(main, "PAUSE") == "PAUSED"
        assert shop.ended(side) == {"orders": 1}
    assert shop.signal(main, "RESUME") in ("REQUESTED", "RUNNING")
    assert shop.ended(main) == {"customers": 2, "waiting": 1}
    assert shop.get(main).run.pipeline_version_id == first.id
    assert (len(shop.rows("customers")), len(shop.rows("orders", "side"))) == (2, 1)
    assert shop.told(main, 4) == ["started", "paused", "started", "completed"]
    assert shop.told(side, 2) == ["started", "completed"]
    assert shop.get(later).run.status == "RUN_STATUS_CANCELED"


def test_a_partial_run_resumes_and_keeps_its_reload(server, shop):
    shop.postgres.execute("INSERT INTO orders VALUES (2, 'infinity')")
    shop.save("customers", "orders", write_mode="WRITE_MODE_APPEND")
    [started] = json_lines(server.nova("trigger", shop.name, "--reload", "orders").stdout)
    [run] = shop.rpc.run.list(pipeline_id=shop.id).runs
    assert shop.ended(run, "PARTIAL") == {"customers": 2, "orders": 0}
    assert "updated_at" in shop.get(run).resources[1].error
    assert shop.told(run, 2) == ["started", "partial"]
    event = shop.receiver.events[1]
    assert (event["task"], event["table"]) == ("db__main", f"warehouse.{shop.schema}_main.orders")
    assert event["log_url"].startswith(f"{server.url}/dags/nova__{shop.name}/runs/manual__")

    shop.postgres.execute("DELETE FROM orders WHERE id = 2")
    shop.signal(run, "RESUME")
    assert shop.ended(run) == {"customers": 2, "orders": 1} and len(shop.rows("customers")) == 2
    kept = server.airflow("GET", f"/dags/nova__{shop.name}/dagRuns/{started['runId']}")["conf"]
    assert kept["_nova"]["reload"] == ["orders"]


def test_runs_that_are_killed_or_marked_failed_notify_once_and_keep_their_lineage(server, shop):
    shop.save("customers", "waiting")
    with shop.gate():
        [killed] = shop.start()
        wait_for(lambda: shop.is_waiting() and shop.get(killed).resources[0].status == "RUN_STATUS_COMPLETED")
        [(pid,)] = in_airflow(shop.server, shop.name, "SELECT pid FROM task_instance WHERE dag_id = ?")
        assert pid in [process.pid for process in server.processes()]
        os.kill(pid, signal.SIGKILL)
        assert shop.ended(killed, "FAILED") == {"customers": 2, "waiting": 0}
        landed = {"catalog": "warehouse", "schema": f"{shop.schema}_main", "table": "customers"}
        assert len(server.client.request("GET", "/api/lineage", params=landed).json()["edges"]) == 1

        [marked] = shop.start(client_token="marked")
        wait_for(lambda: shop.get(marked).run.started_at)
        [(run_id,)] = in_airflow(
            shop.server, shop.name, "SELECT run_id FROM dag_run WHERE dag_id = ? AND run_id LIKE '%token%'"
        )
        server.airflow("PATCH", f"/dags/nova__{shop.name}/dagRuns/{run_id}", json={"state": "failed"})
        assert shop.told(marked, 2) == shop.told(killed, 2) == ["started", "failed"]


def fire_at(shop, minutes_ago):
    """Gives the pipeline a schedule as if that had been done just before one fire, which is now due."""
    fire = now() - timedelta(minutes=minutes_ago)
    schedule = Schedule(cron=f"{fire.minute} {fire.hour} * * *", overlap="skip")
    services = Services(Settings(shop.server.path), None, None)
    with time_machine.travel(fire - timedelta(minutes=2)), services.store.write() as session:
        services.pipelines.amend(session, ADMIN, session.get(PipelineRow, shop.id), schedule=schedule)
    return shop.rpc.run.list(pipeline_id=shop.id, status=["RUN_STATUS_SCHEDULED"]).runs[0]


def test_a_fire_keeps_the_scheduled_runs_id_and_the_next_is_skipped_while_it_goes(shop):
    shop.save("waiting")
    with shop.gate():
        first = fire_at(shop, 20)
        wait_for(shop.is_waiting)
        assert shop.get(first).run.status == "RUN_STATUS_RUNNING"
        second = fire_at(shop, 10)
        wait_for(lambda: second.id not in [run.id for run in shop.rpc.run.list(pipeline_id=shop.id).runs])
    shop.ended(first)
    wait_for(lambda: len(in_airflow(shop.server, shop.name, "SELECT id FROM dag_run WHERE dag_id = ?")) == 1)
    planned, fired = shop.rpc.run.list(pipeline_id=shop.id).runs
    assert (planned.status, fired.id) == ("RUN_STATUS_SCHEDULED", first.id)
    schedule = shop.rpc.pipeline.get(id=shop.id, include_schedule=True).pipeline.schedule
    assert (schedule.last_fired_at, schedule.next_fire_at) == (first.scheduled_at, planned.scheduled_at)


def test_a_bundles_sql_pipelines_tell_of_lateness_a_last_failure_and_a_timeout(server, tmp_path):
    retried, timed_out = unique("p"), unique("p")
    task = {
        "name": "sum",
        "sql": "SELECT CAST('private' AS integer) AS n",
        "into": {"table": "warehouse.s.t"},
    }
    with running_receiver() as first, running_receiver() as second:
        late = {"webhook": {"url": first.url}, "when": ["failed", "late"], "lateAfter": "1s"}
        pipelines = [
            {"name": retried, "options": {"backoffMinutes": 0}, "notify": [late], "tasks": [task]},
            {
                "name": timed_out,
                "notify": [{"webhook": {"url": second.url}}],
                "tasks": [{"name": "sum", "sql": task["sql"]}],
            },
        ]
        server.deploy(write_bundle(tmp_path, pipelines))
        assert "no load" in server.nova("trigger", retried, "--reload", "t", code=1).stderr
        server.trigger(timed_out)
        [run] = json_lines(server.nova("trigger", retried, "--wait", code=1).stdout)

        waiting = "SELECT 1 FROM task_instance WHERE dag_id = ? AND state = 'up_for_retry'"
        wait_for(lambda: in_airflow(server, timed_out, waiting))
        assert second.posts == []
        in_airflow(
            server, timed_out, "UPDATE dag_run SET start_date = '2020-01-01 00:00:00' WHERE dag_id = ?"
        )
        wait_for(lambda: "failed" in first.types and second.posts)
        server.nova("bundle", "destroy", tmp_path, "-t", "prod", "--yes")
    assert first.types == ["late", "failed"] and run["tasks"][0]["tryNumber"] == 2
    failure = first.events[1]
    assert (failure["run_id"], failure["task"], failure["table"]) == (run["runId"], "sum", "warehouse.s.t")
    assert [(event["type"], event["task"]) for event in second.events] == [("run.failed", "sum")]
    assert "private" not in str(first.events)

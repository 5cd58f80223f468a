import json
import logging
from dataclasses import replace
from datetime import timedelta

import pytest

from airflow_nova.control import slot_chores, slots
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import find_pipeline
from airflow_nova.control.workers import Workers
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.lake_sink.sink import LakeSink
from airflow_nova.providers.postgres.cdc.slots import list_slots
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.plan import plan_pipeline
from airflow_nova.runtime.ingest.followers import follower_of
from airflow_nova.settings import Settings
from tests.postgres.following import Mirror
from tests.support.bundles import unique, write_bundle
from tests.support.nova import wait_for
from tests.support.people_api import PeopleApi

TABLES = "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY);"
ANN = Caller("ann", "ann", "Ann", frozenset(["sales"]), is_admin=False)


def ingest(tables="t", connection="shop", schema="bronze"):
    source = {"connection": connection, "replication": "cdc"}
    return {"from": source, "to": {"schema": schema}, "tables": {table: {} for table in tables}}


def connection_body(database, name, **more):
    connection = database.connection
    return {
        "name": name,
        "type": "postgresql",
        "config": connection.config,
        "secret": connection.secret,
    } | more


class Site:
    """The services in this process, with the group `sales` and its connection `shop`."""

    def __init__(self, settings, database, workers):
        self.api, self.database = PeopleApi(settings), database
        self.services = self.api.services
        self.services.slots.workers = workers
        self.restart()
        usable = {"scope": "managed", "usableBy": ["sales"]}
        self.api("admin", "POST /connections", 201, connection_body(database, "shop", **usable))

    def restart(self):
        services = self.services
        self.chores = slot_chores.SlotChores(
            services.settings, services.store, services.connections, services.slots.workers
        )

    def save(self, name, tables="t"):
        tasks = [{"name": "load", "ingest": ingest(tables)}]
        pipeline = Pipeline.model_validate({"name": name, "ownerGroup": "sales", "tasks": tasks})
        with self.services.store.write() as session:
            row = find_pipeline(session, name)
            self.services.pipelines.save(session, ANN, row, pipeline, plan_pipeline(pipeline))

    def delete(self, name):
        with self.services.store.write() as session:
            self.services.pipelines.delete(find_pipeline(session, name))

    def run(self, tables="t", mirror=None, settings=None):
        mirror = mirror or Mirror(self.database)
        sink = LakeSink(Lake(settings or self.services.settings), "warehouse", "bronze")
        mirror.tables = {table: {} for table in tables}
        mirror.follower = follower_of(Ingest.model_validate(ingest(tables)), sink.identity)
        return mirror.sync()

    def listed(self, person="ann"):
        return self.api(person, "GET /slots")["slots"]

    def left_after_release(self):
        self.restart()
        self.chores.release_deleted()
        return [slot.follower for slot in list_slots(self.database.connection).slots]


@pytest.fixture(scope="module")
def workers():
    workers = Workers()
    yield workers
    for worker in workers._idle:
        worker.end()


@pytest.fixture
def site(tmp_path, postgres, workers, monkeypatch):
    monkeypatch.setattr(slot_chores, "SETTLING", timedelta())
    postgres.execute(TABLES)
    return Site(Settings(tmp_path / "home"), postgres, workers)


def test_slots_are_listed_with_their_pipelines_and_their_lag(site, monkeypatch, caplog):
    site.save("orders")
    mirror = site.run("t")
    site.run("u")
    listed = {slot["destination"]: slot for slot in site.listed()}
    assert {key: (s["pipelines"], s["used"], s["active"], s["warning"]) for key, s in listed.items()} == {
        "warehouse.bronze: t": (["orders"], True, False, None),
        "warehouse.bronze: u": ([], False, False, None),
    }
    assert site.listed("bob") == []
    site.api("bob", "GET /slots?connection=shop", 404)

    monkeypatch.setattr(slots, "LARGE_LAG_BYTES", 10**6)
    site.database.execute("INSERT INTO t SELECT generate_series(1, 20000)")
    with mirror.following():
        [slot] = [slot for slot in site.listed() if slot["active"]]
    assert slot["retainedBytes"] > 10**6
    assert "run its pipeline" in slot["warning"]
    with caplog.at_level(logging.WARNING, slot_chores.log.name):
        site.chores.report_lag()
    assert f"Slot {slot['name']} on connection shop (orders): the source keeps" in caplog.text
    assert "(no pipeline)" in caplog.text


def test_a_pipelines_slot_is_dropped_only_on_purpose_and_by_its_own(site, monkeypatch):
    site.save("orders")
    site.run()
    path = f"DELETE /slots/{site.listed()[0]['name']}"
    site.api("bob", path, 404)
    site.api("ann", f"{path}?force=true", 403)
    monkeypatch.setattr("airflow_nova.control.connections.checked_addresses", lambda *_: None)
    site.api("bob", "POST /connections", 201, connection_body(site.database, "own", scope="personal"))
    site.api.execute("UPDATE connections SET guarded = 0")
    [seen] = site.listed("bob")
    assert (seen["used"], seen["pipelines"], seen["destination"]) == (True, [], "")
    assert "another group" in str(site.api("bob", f"{path}?force=true", 403))
    assert "the pipeline orders reads this slot" in str(site.api("admin", path, 409))
    site.api("admin", f"{path}?force=true", 204)
    assert site.listed() == []
    assert site.database.execute("SELECT FROM pg_publication") == []


def test_deleting_a_pipeline_drops_its_slot_and_no_other(site, tmp_path):
    site.save("orders", "t")
    site.save("users", "u")
    site.run("t")
    site.save("orders", "tx")
    kept = [site.run("u").follower, site.run("t", settings=Settings(tmp_path / "other")).follower]
    site.delete("orders")
    assert sorted(site.left_after_release(), key=repr) == sorted(kept, key=repr)
    # It is done with, so a later `nova run` keeps its slot.
    site.run("t")
    assert len(site.left_after_release()) == 3


def test_a_slot_stays_for_a_pipeline_that_goes_on_from_it(site):
    site.save("old", "t")
    mirror = site.run("t")
    site.delete("old")
    site.save("new", "tu")
    assert len(site.left_after_release()) == 1
    assert site.listed()[0]["pipelines"] == ["new"]
    assert not site.run("tu", mirror).lost
    assert site.left_after_release() == [mirror.follower]
    site.delete("new")
    assert site.left_after_release() == []


def test_the_drop_waits_out_a_source_that_is_down(site, postgres_server, caplog):
    site.save("orders")
    site.run()
    site.delete("orders")
    postgres_server.execute(f"ALTER DATABASE {site.database.name} ALLOW_CONNECTIONS false")
    with caplog.at_level(logging.WARNING, slot_chores.log.name):
        site.chores.release_deleted()
    assert "orders stays for now" in caplog.text
    assert site.api("ann", "GET /slots")["unread"][0]["connection"] == "shop"
    postgres_server.execute(f"ALTER DATABASE {site.database.name} ALLOW_CONNECTIONS true")
    assert site.left_after_release() == []


def test_the_command_works_without_a_server(home, postgres):
    postgres.execute(TABLES)
    Mirror(postgres).sync()
    environment = {"AIRFLOW_CONN_SHOP": postgres.url, "AIRFLOW_CONN_OTHER": "{}"}
    broken = replace(postgres, password="wrong-secret").url
    done = home.nova("slot", "list", code=1, AIRFLOW_CONN_BROKEN=broken, **environment)
    assert "connection broken: " in done.stderr
    name, connection, *rest = done.stdout.splitlines()[2].split()
    assert (connection, rest[1:]) == ("shop", ["MiB", "no", "none", "deployed", "warehouse.bronze"])
    home.nova("slot", "drop", name, **environment)
    assert list_slots(postgres.connection).slots == []


def test_destroying_a_bundle_drops_the_slot_of_its_runs(server, postgres, tmp_path):
    postgres.execute(TABLES)
    name, connection = unique("p"), unique("c")
    body = connection_body(postgres, connection, scope="group", ownerGroup="data")
    server.client.call("connections_create", body=body)
    tasks = [{"name": "load", "ingest": ingest("t", connection, unique("s"))}]
    bundle = write_bundle(tmp_path, [{"name": name, "tasks": tasks}])
    server.deploy(bundle)
    assert server.finished(name, server.trigger(name)) == "success"
    remote = {"NOVA_URL": server.url, "NOVA_TOKEN": (server.path / "admin.token").read_text()}
    listed = server.nova("slot", "list", "--json", "--connection", connection, **remote)
    assert json.loads(listed.stdout)["slots"][0]["pipelines"] == [name]
    server.nova("bundle", "destroy", bundle, "-t", "prod", "--yes")
    wait_for(lambda: not list_slots(postgres.connection).slots)
    server.client.call("connections_group_delete", {"group": "data", "name": connection})

"""Retention and metrics, on runs whose clock the test moves."""

from collections import Counter
from datetime import timedelta

import pytest

from airflow_nova.control import stats
from airflow_nova.control.connections import ConnectionName
from airflow_nova.control.notifiers.service import NotifierSettings
from airflow_nova.control.principals import add_principal
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.queries import QueryRow
from airflow_nova.control.workers import Workers
from airflow_nova.errors import UnavailableError
from airflow_nova.providers.objects import open_objects
from airflow_nova.resources.object_keys import run_key
from tests.postgres.test_slots import TABLES, Site
from tests.support.kafka import Kafka
from tests.support.stage import ADMIN, table

DAY = 86_400


@pytest.fixture
def aging(stage):
    def expire(pipeline, run_id, ended_before):
        if run := stage.airflow.runs.get((pipeline, run_id)):
            if not run.facts.has_ended:
                return False
            stage.airflow.discard(pipeline, run_id)
        return True

    stage.airflow.expire = expire
    stage.save()
    return stage


def play(stage, run_id, fire=None, **outcome):
    run = stage.airflow.add_run("shop", run_id, fire=fire).play(table("users"), **outcome)
    open_objects(stage.settings).write(run_key("data", "shop", run_id, "report.ipynb"), [b"{}"])
    stage.tick(1)
    return run


def kept(stage, days):
    stage.restart(retention_days=days)
    stage.services.retention.remove_old()
    return {run_id for (run_id,) in stage.query("SELECT run_id FROM runs")}


def test_old_runs_go_except_those_that_something_counts_from(aging):
    play(aging, "old-fire", fire=now() - timedelta(hours=1))
    play(aging, "last-fire", fire=now(), error="no")
    play(aging, "old")
    play(aging, "last-success")
    play(aging, "old-failure", error="no")
    retried = play(aging, "retried", error="no")
    aging.airflow.add_run("shop", "running").begin()
    paused = aging.airflow.add_run("shop", "paused")
    paused.begin()
    paused.report(has_ended=True)
    aging.tick()
    [(route,)] = aging.query(
        "SELECT r.id FROM route_runs r JOIN runs ON runs.id = run WHERE run_id = 'paused'"
    )
    aging.services.runs.signals.send(ADMIN, route, "pause")
    aging.tick(10 * DAY)
    play(aging, "recent", error="no")
    play(aging, "last", error="no")
    audit = aging.query("SELECT * FROM audit")
    assert len(kept(aging, 0)) == len(kept(aging, 11)) == len(kept(aging, 10**12)) == 10
    aging.airflow.run_again(ADMIN, "shop", retried.run_id, ["load"], False)  # The store has not seen it yet.
    staying = {"last-fire", "last-success", "retried", "recent", "last"}
    assert kept(aging, 9) == {run_id for _, run_id in aging.airflow.runs} == staying | {"running", "paused"}
    assert {entry.key.split("/")[3] for entry in open_objects(aging.settings).under("_runs")} == staying
    assert (
        aging.query("SELECT count(*) FROM attempts")
        == aging.query("SELECT count(*) FROM route_runs")
        == [(7,)]
    )
    assert aging.query("SELECT * FROM audit") == audit


def test_a_round_that_is_cut_short_is_finished_by_the_next(aging, monkeypatch):
    def outage(*_):
        raise UnavailableError("down")

    play(aging, "old")
    play(aging, "last")
    aging.tick(2 * DAY)
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(type(open_objects(aging.settings)), "delete_under", outage)
        kept(aging, 1)
    assert kept(aging, 1) == {"last"} and len(list(open_objects(aging.settings).under("_runs"))) == 1


def test_only_queries_that_ended_long_ago_go(aging):
    whose = dict.fromkeys(("state", "sub", "user", "user_name", "warehouse", "source", "sql"), "")
    ends = {"old": now(), "long": now() + timedelta(days=2), "running": None}
    with aging.services.store.write() as session:
        session.add_all(
            QueryRow(id=name, created_at=now(), ended_at=at, **whose) for name, at in ends.items()
        )
    aging.clock.shift(2 * DAY)
    kept(aging, 1)
    assert aging.query("SELECT id FROM queries ORDER BY id") == [("long",), ("running",)]


class Recorder(Counter):
    def count(self, name, amount, labels):
        self[".".join([name, *labels.values()])] += amount

    def gauge(self, name, value, labels):
        self[".".join([name, *labels.values()])] = value


@pytest.fixture
def metrics():
    stats.send_to(recorder := Recorder())
    yield recorder
    stats.send_to(None)


def test_rows_count_once_over_attempts_and_resent_results(aging, metrics):
    run = aging.airflow.add_run("shop")
    run.play(table("users", 3), table("orders", 0, error="no"), will_retry=True)
    assert metrics["rows.shop"] == 3
    run.play(table("users", 3), table("orders", 4))
    run.finish(table("users", 3), table("orders", 4))
    assert metrics == {"rows.shop": 7, "bytes.shop": 70}


def test_freshness_and_deliveries(aging, metrics, receiver):
    settings = NotifierSettings("ops", "webhook", True, ["completed"], [], {"url": receiver.url}, {})
    aging.services.notifiers.create(ADMIN, aging.save(), settings)
    receiver.answers = [500, 204, 400]
    play(aging, "first")
    play(aging, "failed", error="no")
    aging.services.gauges.report()
    assert (metrics["freshness_seconds.shop"], metrics["deliveries_waiting"]) == (2, 1)
    aging.tick(60)
    play(aging, "second")
    outcomes = {name.rpartition(".")[2]: n for name, n in metrics.items() if name.startswith("deliveries.")}
    assert outcomes == {"postponed": 1, "sent": 1, "given_up": 1}


def test_a_streams_lag(aging, metrics):
    (kafka := Kafka()).send("t", {"id": 1}, {"id": 2})
    aging.connect("events", "kafka", kafka.connection.config, unused="x")
    topic = {"from": {"connection": "events", "topic": "t"}, "to": {"schema": "s"}, "tables": {"t": {}}}
    aging.save({"name": "load", "ingest": topic}, name="orders")
    aging.services.gauges.report_stream_lag()
    assert metrics == {"stream_lag_messages.orders": 2}


def test_a_slots_lag(settings, postgres, metrics):
    postgres.execute(TABLES)
    site = Site(settings, postgres, Workers())
    site.save("orders")
    site.run("t")
    postgres.execute("INSERT INTO t SELECT generate_series(1, 20000)")
    site.chores.report_lag()
    [(name, lag)] = metrics.items()
    assert name.startswith("slot_lag_bytes.orders.") and lag > 10**6


def test_retention_gauges_and_vaults_sweep_on_a_postgres_store(aging, postgres, bao, metrics):
    aging.restart(
        store_url=f"postgresql://127.0.0.1:{postgres.port}/{postgres.name}",
        store_credential=f"{postgres.user}:{postgres.password}",
        retention_days=1,
        **bao.settings,
    )
    services = aging.services
    with services.store.write() as session:
        add_principal(session, "data")
    aging.connect("shop", "postgresql", {"host": "db.invalid"}, user="u", password="p")
    services.connections.rotate(ADMIN, ConnectionName("group", "shop", "data"), {"password": "new"})
    aging.save()
    play(aging, "old")
    play(aging, "last")
    aging.tick(2 * DAY)
    for chore in (services.retention.remove_old, services.gauges.report, services.connections.secrets.sweep):
        chore()
    assert postgres.execute("SELECT run_id FROM nova.runs") == [("last",)]
    assert metrics["freshness_seconds.shop"] == 2 * DAY + 1
    assert len(bao.stored()) == 1 and services.connections.resolve("data", "shop").secret["password"] == "new"

"""Two servers' services in this process, on one store and one bucket."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from airflow_nova.control import replicas
from airflow_nova.control.caller import Caller
from airflow_nova.control.queries.execution import cancelled
from airflow_nova.control.queries.warehouses import WarehouseDefinition
from airflow_nova.control.services import Services
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.servers import ServerRow
from airflow_nova.errors import NotFoundError, RateLimitError, UnavailableError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.policies import read_book
from airflow_nova.resources.names import TableName
from tests.support.nova import wait_for
from tests.support.relay import Relay
from tests.support.s3 import new_bucket, running_s3
from tests.support.shared_lake import on_postgres
from tests.support.store import with_store_on

ANN = Caller("1", "ann", "Ann", frozenset({"data"}), is_admin=False)
ADMIN = replace(ANN, is_admin=True)
THOUSAND = "UNNEST(sequence(1, 1000))"
ENDLESS = f"SELECT sum(a * b + c * d) FROM {THOUSAND} w(a), {THOUSAND} x(b), {THOUSAND} y(c), {THOUSAND} z(d)"


@pytest.fixture(scope="module")
def s3():
    with running_s3() as endpoint, Relay(int(endpoint.rpartition(":")[2])) as relay:
        yield relay


@pytest.fixture
def homes(settings, postgres, s3, tmp_path):
    endpoint = f"http://127.0.0.1:{s3.port}"
    bucket = new_bucket(endpoint)
    places = {"objects_location": f"s3://{bucket}/nova", "lake_location": f"s3://{bucket}/lake"}
    shared = on_postgres(with_store_on(postgres, settings), postgres, s3_endpoint=endpoint, **places)
    return [replace(shared, home=tmp_path / name) for name in ("one", "other")]


@pytest.fixture
def servers(homes):
    return [Services(home, None, None) for home in homes]


def state_on(server, execution):
    return json.loads(server.queries.statements.get(ANN, execution.id))


def test_statements_are_queued_read_and_cancelled_on_either_server(servers):
    one, other = (server.queries.statements for server in servers)
    servers[0].queries.warehouses.put(ADMIN, "small", WarehouseDefinition(running=1, queued=1, default=True))
    endless = one.submit(ANN, ENDLESS, None)
    wait_for(lambda: state_on(servers[1], endless)["state"] == "RUNNING")
    queued = other.submit(ANN, "SELECT n FROM UNNEST(sequence(1, 1500)) t(n) ORDER BY n", None)
    for statements in (one, other):
        with pytest.raises(RateLimitError, match="is full"):
            statements.submit(ANN, "SELECT 1", None)
    one.stop_cancelled()
    assert (other.runs_elsewhere(ANN, endless.id), one.runs_elsewhere(ANN, endless.id)) == (True, False)
    assert state_on(servers[0], queued)["state"] == "PENDING"

    other.cancel(ANN, endless.id)
    one.stop_cancelled()
    assert endless.ended.result(60).state == "CANCELED"
    queued.ended.result(60)
    assert json.loads(one.chunk(ANN, queued.id, 1))["rows"] == [[n] for n in range(1001, 1501)]
    one.cancel(ANN, queued.id)
    with pytest.raises(NotFoundError):
        other.chunk(ANN, queued.id, 1)


def test_one_server_leads_until_it_leaves(servers):
    one, other = (server.replicas for server in servers)
    assert (one.is_leader, other.is_leader) == (True, False)
    one.leave()
    other.beat()
    assert (one.is_leader, other.is_leader) == (False, True)


def test_a_silent_server_loses_the_lead_and_its_statements_but_not_just_after_an_outage(servers, monkeypatch):
    one, other = servers
    endless = one.queries.statements.submit(ANN, ENDLESS, None)
    wait_for(lambda: state_on(other, endless)["state"] == "RUNNING")
    with other.store.write() as session:
        session.execute(update(ServerRow).values(seen_at=now() - timedelta(minutes=5)))
    other = Services(other.settings, None, None)
    assert (other.replicas.is_leader, state_on(other, endless)["state"]) == (False, "RUNNING")

    monkeypatch.setattr(replicas, "_STEADY_SECONDS", 0)
    other.replicas.beat()
    other.queries.tidy()
    assert other.replicas.is_leader
    assert state_on(other, endless)["error"] == "the server stopped before the statement ended"
    # It was only silent, and what it now has to say of the statement comes too late.
    one.queries._runner.stop(endless.id, cancelled())
    endless.ended.result(60)
    assert state_on(other, endless)["state"] == "FAILED"


def test_a_table_is_locked_on_every_machine(homes):
    here, there = (Lake(home).table_lock(TableName.parse("warehouse.s.t")) for home in homes)
    with here:
        with here:
            pass
        with pytest.raises(TimeoutError):
            there.acquire(timeout=0.1)
    with there.acquire(timeout=30):
        pass


def test_without_s3_no_query_runs_and_a_policy_is_published_afterwards(servers, s3, monkeypatch):
    one, other = servers
    policy = {"tables": ["warehouse.s.t"], "exempt": ["data"], "rowFilter": "a = 1"}
    with monkeypatch.context() as patch:
        patch.setattr(one.policies._book, "publish", s3.cut)
        one.policies.put(ADMIN, "p", "data", policy)
    try:
        with pytest.raises(UnavailableError, match="object store"):
            other.queries.run(ANN, "SELECT 1", "test")
        started_meanwhile = Services(other.settings, None, None)
    finally:
        s3.mend()
    started_meanwhile.policies.reconcile()
    assert [rule.name for rule in read_book(one.settings).rules] == ["p"]

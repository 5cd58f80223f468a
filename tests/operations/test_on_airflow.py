"""One real Airflow with Vault, metrics and retention on. Each test goes on from the one before."""

import json
import shutil
import socket
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.bundles import unique, write_bundle
from tests.support.nova import running_server, wait_for

SHOP = {
    "name": "shop",
    "params": {"region": "all"},
    "tasks": [{"name": "load", "ingest": {"from": {"connection": "shop-db"}, "to": {"schema": "bronze"}}}],
}
STRANGERS = """
from airflow.sdk import DAG
from airflow_nova.operators import StartPipelineOperator

with DAG("strangers"):
    for name in ("outsider", "blank"):
        StartPipelineOperator(task_id=name, pipeline="shop", nova_conn_id=name)
"""


@pytest.fixture(scope="module")
def statsd():
    lines = []

    def listen():
        while packet := listener.recv(65_536):
            lines.extend(line for line in packet.decode().splitlines() if line.startswith("airflow.nova."))

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        (thread := threading.Thread(target=listen)).start()
        yield SimpleNamespace(port=listener.getsockname()[1], lines=lines)
        listener.sendto(b"", listener.getsockname())
        thread.join()


@pytest.fixture(scope="module")
def own(tmp_path_factory, bao, statsd):
    with running_server(
        tmp_path_factory.mktemp("operations"),
        **bao.environment,
        AIRFLOW__METRICS__STATSD_ON="True",
        AIRFLOW__METRICS__STATSD_HOST="127.0.0.1",
        AIRFLOW__METRICS__STATSD_PORT=str(statsd.port),
        AIRFLOW__NOVA__RETENTION_DAYS="30",
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
    ) as server:
        dags = server.path / "airflow" / "dags"
        shutil.copy(Path(__file__).parents[2] / "docs" / "start_pipeline_dag.py", dags)
        (dags / "strangers.py").write_text(STRANGERS)
        yield server


@pytest.fixture(scope="module")
def database(postgres_server):
    made = postgres_server.create_database()
    made.execute("CREATE TABLE orders AS SELECT generate_series(1, 3) AS id")
    yield made
    postgres_server.drop_database(made.name)


def connect(server, conn_id, conn_type="generic", **fields):
    server.airflow("POST", "/connections", json={"connection_id": conn_id, "conn_type": conn_type, **fields})


def start(server, dag, logical_date="2025-05-05T23:00:00Z"):
    wait_for(lambda: server.airflow("GET", f"/dags?dag_id_pattern={dag}")["total_entries"])
    body = {"logical_date": logical_date}
    return server.airflow("POST", f"/dags/{dag}/dagRuns", json=body)["dag_run_id"]


def runs(server, pipeline="shop"):
    return server.client.call("pipelines_runs_list", query={"pipeline": pipeline})["runs"]


def test_a_connection_is_imported_into_vault(own, database, bao):
    place = {"host": "127.0.0.1", "port": database.port, "schema": database.name}
    login = {"login": database.user, "password": database.password}
    connect(own, "shop_db", "postgres", **place, **login, extra='{"api_key": "planted"}')
    done = own.nova("connection", "import", "shop_db")
    assert json.loads(done.stdout)["secretKeys"] == ["extra_api_key", "password", "user"]
    assert "can still read shop_db" in done.stderr and len(bao.stored()) == 1
    assert not any(secret in done.stdout + done.stderr for secret in ("planted", database.password))
    assert "has no connection missing" in own.nova("connection", "import", "missing", code=2).stderr


def test_the_operator_starts_one_run_however_often_it_is_tried(own, database, bao, tmp_path):
    own.deploy(write_bundle(tmp_path, [SHOP | {"options": {"retries": 0}}]))
    account = {"name": unique("u"), "password": unique("password-"), "groups": ["data"]}
    own.client.call("users_create", body=account)
    connect(own, "nova_default", login=account["name"], password=account["password"])
    bao.seal()
    try:
        run_id, log = start(own, "start_shop"), own.path / "logs" / "api-server.log"

        def refusals():
            return sum("/load/connection" in line and "502" in line for line in log.read_text().splitlines())

        # The task asks again while Vault is sealed. Stopping its run fails the operator's first attempt.
        wait_for(lambda: refusals() > 1, 240)
        own.nova("stop", "shop")
    finally:
        bao.unseal()
    assert own.finished("start_shop", run_id, prefix="") == "success"
    [run] = runs(own)
    assert own.airflow("GET", f"/dags/start_shop/dagRuns/{run_id}/taskInstances/shop")["try_number"] == 2
    conf = own.airflow("GET", f"/dags/nova__shop/dagRuns/{run['runId']}")["conf"]
    assert conf["region"] == "emea" and conf["_nova"]["due"].startswith("2025-05-05")
    assert len(own.rows("bronze.orders")) == 3


def test_rows_bytes_and_freshness_reach_statsd(own, statsd):
    wait_for(lambda: any(line.startswith("airflow.nova.freshness_seconds.shop:") for line in statsd.lines))
    assert [line for line in statsd.lines if ".rows" in line] == [
        "airflow.nova.rows:3|c",
        "airflow.nova.rows.shop:3|c",
    ]
    assert any(line.startswith("airflow.nova.bytes.shop:") for line in statsd.lines)
    assert "airflow.nova.deliveries_waiting:0|g" in statsd.lines


def test_clearing_the_operator_starts_a_new_run_and_strangers_start_none(own):
    connect(own, "outsider", password=own.user(own.group()).environment["NOVA_TOKEN"])
    connect(own, "blank")
    strangers = start(own, "strangers")
    [run] = own.airflow("GET", "/dags/start_shop/dagRuns")["dag_runs"]
    own.airflow("POST", f"/dags/start_shop/dagRuns/{run['dag_run_id']}/clear", json={"dry_run": False})
    assert own.finished("strangers", strangers, prefix="") == "failed"
    for task, reason in (("outsider", "HTTP 404"), ("blank", "has no password")):
        assert reason in str(
            own.airflow("GET", f"/dags/strangers/dagRuns/{strangers}/taskInstances/{task}/logs/1")
        )
    assert own.finished("start_shop", run["dag_run_id"], prefix="") == "success"
    assert [each["state"] for each in runs(own)] == ["success", "success"]


def test_the_doctor_finds_all_well(own, bao):
    lines = own.nova("doctor", **bao.environment).stdout.splitlines()
    assert [line.split()[0] for line in lines if "plugin" in line or "server" in line] == ["ok", "ok"]


@pytest.mark.long
def test_retention_removes_novas_old_run_and_no_other_dags(own, tmp_path):
    """It waits for the server's round of a minute, and needs none of the tests before it."""
    own.deploy(write_bundle(tmp_path, [{"name": "aging", "tasks": [{"name": "one", "sql": "SELECT 1"}]}]))
    theirs = start(own, "strangers", logical_date=None)
    for _ in range(2):
        own.nova("trigger", "aging", "--wait")
    own.finished("strangers", theirs, prefix="")
    newer, _ = (run["runId"] for run in runs(own, "aging"))
    logs = own.path / "airflow" / "logs"
    their_logs = sorted(logs.glob("dag_id=strangers/**/*.log"))
    for name, change in (
        ("airflow/airflow.db", "dag_run SET end_date = datetime(end_date, '-31 days')"),
        ("store.db", "runs SET ended_at = datetime(ended_at, '-31 days')"),
    ):
        with closing(sqlite3.connect(own.path / name, timeout=30)) as database, database:
            database.execute(f"UPDATE {change}")
    wait_for(lambda: len(runs(own, "aging")) == 1, 180)
    assert [path.name for path in (logs / "dag_id=nova__aging").iterdir()] == [f"run_id={newer}"]
    assert their_logs and their_logs == sorted(logs.glob("dag_id=strangers/**/*.log"))
    assert own.finished("strangers", theirs, prefix="") == "failed"

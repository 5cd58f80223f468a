"""Bundles deployed to, and run by, a real Airflow."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tests.support.bundles import notebook, printed, unique, write_bundle
from tests.support.nova import json_lines, wait_for

NO_RETRIES = {"retries": 0}


def test_postgres_loads_by_schedule_and_when_triggered(server, postgres, tmp_path):
    postgres.execute(
        "CREATE TABLE invoice AS SELECT n, (n / 100.0)::numeric(10,2) AS total FROM generate_series(1, 100) n"
    )
    name = unique("shop")
    connection = postgres.connection.model_dump() | {"name": name, "scope": "group", "ownerGroup": "data"}
    server.client.call("connections_create", body=connection)
    load = {"name": "load", "ingest": {"from": {"connection": name}, "to": {"schema": name}}}
    stamp = {
        "name": "stamp",
        "sql": f"SELECT '${{run.id}}' AS run, '${{run.end}}' AS due, sum(total) AS total FROM {name}.invoice",
        "into": {"table": f"warehouse.{name}.runs", "write": "append"},
    }
    pipeline = {
        "name": name,
        "schedule": {"cron": "* * * * *"},
        "options": NO_RETRIES,
        "tasks": [stamp, load],
    }
    server.deploy(write_bundle(tmp_path, [pipeline]))
    manual = server.trigger(name)
    [scheduled, *_] = wait_for(
        lambda: server.airflow("GET", f"/dags/nova__{name}/dagRuns?run_type=scheduled")["dag_runs"]
    )
    assert server.finished(name, manual) == server.finished(name, scheduled["dag_run_id"]) == "success"
    server.nova("bundle", "destroy", tmp_path, "-t", "prod", "--yes")
    runs = {row["run"]: row for row in server.rows(f"{name}.runs")}
    assert str(runs[manual]["total"]) == "50.50"
    assert datetime.fromisoformat(runs[scheduled["dag_run_id"]]["due"]) == datetime.fromisoformat(
        scheduled["logical_date"]
    )
    for file in server.path.rglob("*"):
        assert not file.is_file() or postgres.password.encode() not in file.read_bytes(), file


def test_runs_keep_their_version_across_a_redeploy(server, tmp_path):
    name, started, gate = unique("pin"), tmp_path / "started", tmp_path / "gate"

    def deploy(mark, *more_tasks):
        wait = f"import os, time\nopen({str(started)!r}, 'w')\n"
        wait += f"while not os.path.exists({str(gate)!r}): time.sleep(0.1)"
        write = {
            "name": "write",
            "dependsOn": ["wait"],
            "sql": f"SELECT '{mark}' AS mark",
            "into": {"table": f"warehouse.{name}.t"},
        }
        tasks = [{"name": "wait", "notebook": {"file": "n.ipynb"}}, write, *more_tasks]
        contents = {"n.ipynb": notebook(wait, f"print('{mark}')")}
        server.deploy(
            write_bundle(
                tmp_path / "bundle", [{"name": name, "options": NO_RETRIES, "tasks": tasks}], contents
            )
        )

    def outcome(run_id):
        assert server.finished(name, run_id) == "success"
        results = server.results(name, run_id)
        executed = (server.path / "objects" / results["tasks"]["wait"]["notebook"]).read_text()
        return (
            results["version"],
            sorted(results["tasks"]),
            printed(executed).strip(),
            server.rows(f"{name}.t")[0]["mark"],
        )

    deploy("old")
    first = server.trigger(name)
    wait_for(started.exists)
    deploy("new", {"name": "added", "sql": "SELECT 1"})
    gate.touch()
    assert outcome(first) == (1, ["wait", "write"], "old", "old")
    assert outcome(server.trigger(name)) == (2, ["added", "wait", "write"], "new", "new")
    server.airflow("POST", f"/dags/nova__{name}/dagRuns/{first}/clear", json={"dry_run": False})
    assert outcome(first) == (1, ["wait", "write"], "old", "old")


def test_options_and_parameters_reach_the_dag(server, tmp_path):
    name = unique("opt")
    pipeline = {
        "name": name,
        "schedule": {"cron": "0 3 1 1 *", "timezone": "Asia/Tokyo"},
        "options": {"retries": 3, "backoffMinutes": 7, "timeoutMinutes": 45, "concurrency": "Allow"},
        "params": {"text": "{{ 7*7 }}", "other": "x"},
        "sql": "SELECT '${params.text}' AS text, '${params.other}' AS other, '${run.date}' AS day",
        "into": {"table": f"warehouse.{name}.t"},
    }
    server.deploy(write_bundle(tmp_path, [pipeline]))
    dag, task = (server.airflow("GET", f"/dags/nova__{name}/{part}") for part in ("details", "tasks/run"))
    assert (dag["max_active_runs"], dag["dag_run_timeout"], dag["is_paused"]) == (16, "PT45M", False)
    assert (task["retries"], task["retry_delay"]["seconds"]) == (3, 420)
    assert dag["next_dagrun_run_after"].endswith("-12-31T18:00:00Z")
    run_id = server.trigger(name, logical_date="2025-05-05T20:00:00Z", conf={"other": "'; DROP TABLE t; --"})
    assert server.finished(name, run_id) == "success"
    assert server.rows(f"{name}.t") == [
        {"text": "{{ 7*7 }}", "other": "'; DROP TABLE t; --", "day": "2025-05-06"}
    ]


def test_a_failed_check_is_retried_keeps_its_rows_and_blocks_later_tasks(server, tmp_path):
    name = unique("chk")
    tasks = [
        {"name": "check", "quality": [{"name": "none", "sql": "SELECT 'culprit' AS who"}]},
        {"name": "later", "dependsOn": ["check"], "sql": "SELECT 1"},
    ]
    server.deploy(
        write_bundle(
            tmp_path, [{"name": name, "options": {"retries": 1, "backoffMinutes": 0}, "tasks": tasks}]
        )
    )
    run_id = server.trigger(name)
    assert server.finished(name, run_id) == "failed"
    [(task, result)] = server.results(name, run_id)["tasks"].items()
    assert (task, result["checks"][0]["sample"]) == ("check", [["culprit"]])
    assert (
        server.airflow("GET", f"/dags/nova__{name}/dagRuns/{run_id}/taskInstances/check")["try_number"] == 2
    )


def test_a_broken_pipeline_shows_its_error_and_harms_no_other(server, tmp_path):
    broken, healthy = unique("broken"), unique("healthy")
    server.deploy(write_bundle(tmp_path, [{"name": name, "sql": "SELECT 1"} for name in (broken, healthy)]))
    # Validation lets no broken pipeline in, so this one breaks after its deploy.
    (server.path / "objects" / "manifests" / f"{broken}.json").write_text('{"format": 2}')
    with closing(sqlite3.connect(server.path / "store.db")) as store, store:
        store.execute("UPDATE pipelines SET manifest = name WHERE name = ?", [broken])

    def errors():
        states = json_lines(server.nova("bundle", "summary", tmp_path, "-t", "prod").stdout)
        return {state["name"]: state["error"] for state in states if "error" in state}

    [(name, error)] = wait_for(errors).items()
    assert name == broken and "does not compile: format: found 2" in error
    assert f"{broken}.py" in [
        error["filename"] for error in server.airflow("GET", "/importErrors")["import_errors"]
    ]
    assert server.finished(healthy, server.trigger(healthy)) == "success"
    server.nova("bundle", "destroy", tmp_path, "-t", "prod", "--yes")


def test_operators_work_in_a_hand_written_dag(server, postgres):
    postgres.execute("CREATE TABLE orders AS SELECT generate_series(1, 3) AS id")
    place = {"host": "127.0.0.1", "port": postgres.port, "schema": postgres.name}
    login = {"login": postgres.user, "password": postgres.password}
    server.airflow(
        "POST", "/connections", json={"connection_id": "shop", "conn_type": "postgres", **place, **login}
    )
    dags = server.path / "airflow" / "dags"
    (dags / "report.ipynb").write_text(notebook("print(run_date)"))
    shutil.copy(Path(__file__).parents[2] / "docs" / "hand_written_dag.py", dags)
    wait_for(lambda: server.airflow("GET", "/dags?dag_id_pattern=hand_written")["total_entries"])
    server.airflow("PATCH", "/dags/hand_written", json={"is_paused": False})
    run = server.airflow("POST", "/dags/hand_written/dagRuns", json={"logical_date": "2025-05-05T23:00:00Z"})
    assert server.finished("hand_written", run["dag_run_id"], prefix="") == "success"
    server.airflow("PATCH", "/dags/hand_written", json={"is_paused": True})
    assert ("2025-05-06", 3) in [(str(row["day"]), row["orders"]) for row in server.rows("gold.daily_orders")]

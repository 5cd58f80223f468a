"""Pipelines that start when a table changes or another pipeline succeeds."""

import json
import subprocess
import sys

from tests.support.bundles import unique, write_bundle
from tests.support.nova import json_lines, wait_for

ALONE = {"retries": 0}
NEW_YEAR = {"cron": "0 3 1 1 *"}


def runs_of(server, name):
    return server.client.call("pipelines_runs_list", query={"pipeline": name})["runs"]


def ended_runs(server, name, count):
    def found():
        runs = runs_of(server, name)
        return len(runs) >= count and all(run["endedAt"] for run in runs) and runs

    return wait_for(found)


def events(server, name):
    """The URIs that a pipeline's tasks have announced."""
    found = server.airflow("GET", f"/assets/events?source_dag_id=nova__{name}")["asset_events"]
    return sorted(event["uri"] for event in found)


def test_tables_and_pipelines_start_others(server, tmp_path):
    source, on_table, on_success, switched_off = map(unique, ("source", "table", "success", "off"))
    load = {"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": source}}}
    check = {"name": "check", "quality": [{"name": "fine", "sql": "SELECT 1 WHERE '${params.fail}' = 'yes'"}]}
    tables = [f"warehouse.{source}.a", f"Warehouse.{source}.B"]
    copy = {"sql": f"SELECT * FROM {source}.a", "into": {"table": f"warehouse.{source}.copy"}}
    pipelines = [
        {"name": source, "params": {"fail": "no"}, "options": ALONE, "tasks": [load, check]},
        {"name": on_table, "trigger": {"tables": tables}, "schedule": NEW_YEAR, **copy},
        {"name": on_success, "trigger": {"pipelines": [source]}, "sql": "SELECT 1"},
        {"name": switched_off, "trigger": {"pipelines": [source], "enabled": False}, "sql": "SELECT 1"},
    ]
    server.deploy(write_bundle(tmp_path, pipelines, {"data/a.csv": "n\n1\n", "data/b.csv": "n\n2\n"}))
    assert server.airflow("GET", f"/dags/nova__{on_table}")["next_dagrun_run_after"].endswith(
        "-01-01T03:00:00Z"
    )

    server.nova("trigger", source, "--param", "fail=yes", "--wait", code=1)
    [run] = ended_runs(server, on_table, 1)
    assert (run["state"], run["type"], server.rows(f"{source}.copy")) == (
        "success",
        "asset_triggered",
        [{"n": 1}],
    )
    written = [f"iceberg://warehouse/{source}/{table}" for table in "ab"]
    assert events(server, source) == written and runs_of(server, on_success) == []

    server.nova("trigger", source, "--wait")
    assert [run["state"] for run in ended_runs(server, on_success, 1)] == ["success"]
    assert len(ended_runs(server, on_table, 2)) == 2 and runs_of(server, switched_off) == []
    assert events(server, source) == sorted([*written, *written, f"nova://pipelines/{source}"])
    server.nova("bundle", "destroy", tmp_path, "-t", "prod", "--yes")


def test_a_circle_through_a_hand_written_dag_goes_round_once(server, tmp_path):
    name = unique("circle")
    dag = server.path / "airflow" / "dags" / f"{name}.py"
    dag.write_text(f"""
from airflow.sdk import DAG, Asset
from airflow_nova.operators import SqlOperator

with DAG("{name}", schedule=Asset("nova://pipelines/{name}"), is_paused_upon_creation=False):
    into = {{"table": "warehouse.{name}.t", "write": "append"}}
    SqlOperator(task_id="write", sql="SELECT 1 AS n", into=into)
""")
    pipeline = {"name": name, "trigger": {"tables": [f"warehouse.{name}.t"]}, "sql": "SELECT 1"}
    server.deploy(write_bundle(tmp_path, [pipeline]))
    wait_for(lambda: server.airflow("GET", f"/dags?dag_id_pattern={name}")["total_entries"] == 2)
    [first] = json_lines(server.nova("trigger", name, "--wait").stdout)
    echo, _ = ended_runs(server, name, 2)
    found = server.client.call(
        "pipelines_run_get", {"namespace": "nova", "name": name, "run_id": echo["runId"]}
    )
    assert (first["tasks"][0]["state"], found["tasks"][0]["state"]) == ("success", "skipped")
    assert events(server, name) == [f"nova://pipelines/{name}"] and server.rows(f"{name}.t") == [{"n": 1}]
    assert "own work started this run" in server.nova("logs", name).stdout
    dag.unlink()
    server.nova("bundle", "destroy", tmp_path, "-t", "prod", "--yes")


def test_a_dag_serializes_the_same_whatever_the_hash_seed(server):
    names = [f"t{n}" for n in range(8)]
    pipeline = {
        "name": "seeded",
        "ownerGroup": "data",
        "schedule": NEW_YEAR,
        "trigger": {"tables": [f"warehouse.s.{name}" for name in names], "pipelines": names},
        "params": dict.fromkeys(names, ""),
        "tasks": [{"name": name, "sql": "SELECT 1"} for name in names],
    }
    manifest = {"format": 1, "pipelineId": "p", "version": 1, "scheduleSince": "2025-01-01T00:00:00Z"}
    manifest |= {"pipeline": pipeline, "upstream": {name: names[:n] for n, name in enumerate(names)}}
    program = f"""
from airflow.serialization.serialized_objects import LazyDeserializedDAG
from airflow_nova.dag_factory.factory import build_dag
print(LazyDeserializedDAG.from_dag(build_dag({json.dumps(manifest)})).hash)
"""
    environment = server.environment(AIRFLOW_HOME=str(server.path / "airflow"))
    hashes = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=environment | {"PYTHONHASHSEED": seed}
        ).split()[-1]
        for seed in "12"
    }
    assert len(hashes) == 1

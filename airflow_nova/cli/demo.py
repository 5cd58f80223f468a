"""Runs the packaged example as a DAG run of a real scheduler."""

from __future__ import annotations

import time
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

from airflow_nova.cli.deployer import Deployer
from airflow_nova.cli.launcher import running_airflow
from airflow_nova.cli.output import print_table, print_task
from airflow_nova.cli.remote_runs import RemoteRuns
from airflow_nova.client import Client
from airflow_nova.client.local_server import LocalServer
from airflow_nova.errors import NovaError
from airflow_nova.resources.order import in_order
from airflow_nova.resources.pipeline import dag_id
from airflow_nova.resources.results import RunResults
from airflow_nova.runtime.context import open_engine
from airflow_nova.runtime.rows import json_rows
from airflow_nova.settings import Settings

EXAMPLE = Path(str(files("airflow_nova") / "examples" / "shop"))
_RESULT = "SELECT * FROM warehouse.demo_gold.revenue ORDER BY revenue DESC"
_RUN_SECONDS = 600


def run_demo(settings: Settings) -> None:
    with ExitStack() as stack:
        if LocalServer.find() is None:
            print("Starting Airflow...", flush=True)
            stack.enter_context(running_airflow(settings, port=0))
        server = LocalServer.find()
        assert server is not None
        print(f"Deploying {EXAMPLE}", flush=True)
        deployer = Deployer(EXAMPLE, "demo", client=Client(server.url, server.token))
        deployer.deploy()
        [pipeline] = deployer.resolved.pipelines
        name = deployer.resolved.deployed_name(pipeline.header.name)
        remote = RemoteRuns(deployer.client, name)
        run_id = remote.call("pipelines_run_trigger")["runId"]
        print(f"Running {dag_id(name)}, run {run_id}", flush=True)
        state = remote.wait(run_id, time.monotonic() + _RUN_SECONDS)["state"]
        results = RunResults.model_validate(remote.call("pipelines_run_results", run_id=run_id))
    for task in in_order(pipeline.plan.upstream):
        if task in results.tasks:
            print_task(task, results.tasks[task])
    if state != "success":
        raise NovaError(f"the DAG run ended as {state}; its logs are under {settings.airflow_home / 'logs'}")
    with open_engine(settings).execute(_RESULT) as answer:
        rows = [row for batch in answer.batches for row in json_rows(batch, answer.columns)]
    print(f'\nnova sql "{_RESULT}"\n')
    print_table([column.name for column in answer.columns], rows)
    print("\nThe DAG run succeeded. `nova up` shows it in Airflow; `nova bundle init DIR` starts your own.")

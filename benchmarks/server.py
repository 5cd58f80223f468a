"""How soon the command and a one-machine server answer, with few pipelines and with a thousand."""

import time

import pyarrow as pa

from airflow_nova.cli.demo import EXAMPLE
from airflow_nova.providers.iceberg import Lake
from airflow_nova.settings import Settings
from benchmarks import pages
from benchmarks.measure import Measurement, scratch, seconds_of
from benchmarks.table import record
from tests.support.bundles import write_bundle
from tests.support.nova import Home, running_server, wait_for

ROUNDS = 3
UNLIMITED = {"AIRFLOW__NOVA__CREATIONS_PER_HOUR": "1000", "AIRFLOW__NOVA__STARTS_PER_MINUTE": "1000"}


def commands(home):
    for work, arguments in {
        "Print the help": ["--help"],
        "Validate the example": ["bundle", "validate", EXAMPLE],
        "`SELECT 1`, with no server": ["sql", "SELECT 1"],
    }.items():
        record(work, "`nova`", "", [seconds_of(home.nova, *arguments) for _ in range(ROUNDS)])


def lifecycle(server, count):
    """Each step is timed until Airflow has caught up: a start waits for the DAG of the current version."""
    call, steps = server.client.call, {"create, then start": [], "edit, then start": [], "delete": []}
    for number in range(ROUNDS):
        name = f"among-{count}-{number}"
        path, runs = {"namespace": "nova", "name": name}, []

        def write_and_start(*arguments, body, path=path, runs=runs):
            call(*arguments, body=body)
            runs.append(call("pipelines_run_trigger", path)["runId"])

        def delete(name=name, path=path):
            call("pipelines_delete", path)
            wait_for(lambda: server.airflow("GET", f"/dags/nova__{name}")["is_stale"])

        document = {"name": name, "ownerGroup": "data", "sql": "SELECT 1"}
        steps["create, then start"].append(seconds_of(write_and_start, "pipelines_create", body=document))
        assert server.finished(name, runs[-1]) == "success"
        steps["edit, then start"].append(
            seconds_of(write_and_start, "pipelines_update", path, body={"sql": "SELECT 2"})
        )
        assert server.finished(name, runs[-1]) == "success" and server.results(name, runs[-1])["version"] == 2
        steps["delete"].append(seconds_of(delete))
    for step, samples in steps.items():
        record(f"A pipeline: {step}", "REST", f"{count:,} pipelines", samples)


def deploy(server, folder, numbers):
    def tasks(n):
        return [
            {"name": f"t{k}", "sql": f"SELECT {k} AS k", "into": {"table": f"warehouse.p{n}.t{k}"}}
            for k in range(3)
        ]

    write_bundle(
        folder, [{"name": f"p{n}", "schedule": {"cron": "0 3 1 1 *"}, "tasks": tasks(n)} for n in numbers]
    )
    work = "Deploy, until Airflow has them all"
    record(work, "`nova bundle`", f"{len(numbers):,} pipelines", [seconds_of(server.deploy, folder)])


def add_tables(server, numbers):
    """A thousand to a schema."""
    catalog = Lake(Settings(server.path)).catalog("warehouse")
    for number in numbers:
        catalog.create_namespace_if_not_exists(schema := f"s{number // 1000}")
        catalog.create_table((schema, f"t{number}"), pa.schema({"id": pa.int64(), "name": pa.string()}))


def run(options):
    with scratch() as folder:
        home = Home(folder / "home")
        commands(home)
        started = time.perf_counter()
        with running_server(home.path):
            record("The first start", "`nova up`", "", [time.perf_counter() - started])
        started = time.perf_counter()
        with running_server(home.path, **UNLIMITED) as server:
            seconds = time.perf_counter() - started
            time.sleep(10)
            idle = sum(process.memory_full_info().pss for process in home.processes())
            record("A later start, and idle memory", "`nova up`", "", [Measurement(seconds, idle)])
            server.deploy(EXAMPLE.with_name("customers"))
            had = 0
            for count in (round(1000 * scale) for scale in options.scales):
                deploy(server, folder / f"to{count}", range(had, count))
                add_tables(server, range(5 * had, 5 * count))
                had = count
                assert len(server.client.call("pipelines_list")["pipelines"]) >= count
                listings = [seconds_of(server.client.call, "pipelines_list") for _ in range(20)]
                record("List pipelines", "REST", f"{count:,} pipelines", listings)
                lifecycle(server, count)
                run_id = server.trigger("p0")
                assert server.finished("p0", run_id) == "success"
                pages.measure(server, f"{count:,} pipelines, {5 * count:,} tables", run_id)

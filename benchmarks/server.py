"""How soon the command and a one-machine server answer, with few pipelines and with a thousand."""

import tempfile
import time
from pathlib import Path
from statistics import median

from airflow_nova.cli.demo import EXAMPLE
from benchmarks.measure import CACHE, seconds_of
from tests.support.bundles import write_bundle
from tests.support.nova import Home, running_server, wait_for

ROUNDS = 5
UNLIMITED = {"AIRFLOW__NOVA__CREATIONS_PER_HOUR": "1000", "AIRFLOW__NOVA__STARTS_PER_MINUTE": "1000"}


def report(what, samples):
    spread = f"  ({min(samples):.3f} to {max(samples):.3f})" if len(samples) > 1 else ""
    print(f"{what:58}{median(samples):8.3f} s{spread}", flush=True)


def commands(home):
    for what, arguments in {
        "nova --help": ["--help"],
        "nova bundle validate, the example": ["bundle", "validate", EXAMPLE],
        'nova sql "SELECT 1", no server': ["sql", "SELECT 1"],
    }.items():
        report(what, [seconds_of(home.nova, *arguments) for _ in range(ROUNDS)])


def lifecycle(server, label):
    """Each step is timed until Airflow has caught up: a start waits for the DAG of the current version."""
    call, steps = server.client.call, {"create, then start": [], "edit, then start": [], "delete": []}
    for number in range(ROUNDS):
        name = f"{label}-{number}"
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
        report(f"  {step}", samples)


def deploy(server, folder, numbers):
    def tasks(n):
        return [
            {"name": f"t{k}", "sql": f"SELECT {k} AS k", "into": {"table": f"warehouse.s{n}.t{k}"}}
            for k in range(3)
        ]

    write_bundle(
        folder, [{"name": f"p{n}", "schedule": {"cron": "0 3 1 1 *"}, "tasks": tasks(n)} for n in numbers]
    )
    report(
        f"deploy {len(numbers)} pipelines, until Airflow has them all", [seconds_of(server.deploy, folder)]
    )


def main():
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
        folder = Path(temporary)
        home = Home(folder / "home")
        commands(home)
        started = time.perf_counter()
        with running_server(home.path):
            report("nova up, first start", [time.perf_counter() - started])
        started = time.perf_counter()
        with running_server(home.path, **UNLIMITED) as server:
            report("nova up, second start", [time.perf_counter() - started])
            time.sleep(10)
            print(
                f"idle memory (PSS): {sum(p.memory_full_info().pss for p in home.processes()) / 1e6:.0f} MB"
            )
            lifecycle(server, "few")
            deploy(server, folder / "small", range(100))
            deploy(server, folder / "large", range(100, 1000))
            assert len(server.client.call("pipelines_list")["pipelines"]) == 1000
            report("  pipelines_list", [seconds_of(server.client.call, "pipelines_list") for _ in range(20)])
            lifecycle(server, "many")


if __name__ == "__main__":
    main()

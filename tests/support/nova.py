"""The real `nova` command, and a real Airflow started by it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from airflow_nova import Client
from airflow_nova.control.store import Store
from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from airflow_nova.resources.catalog import Grant
from airflow_nova.settings import Settings
from tests.support.bundles import unique
from tests.support.servers import free_port
from tests.support.sharing import SHARED_AIRFLOW

NOVA = Path(sys.executable).with_name("nova")


def wait_for(probe, seconds=120):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return value


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@dataclass
class Home:
    path: Path

    def environment(self, **extra):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NOVA_", "AIRFLOW"))}
        return inherited | {"NOVA_HOME": str(self.path)} | extra

    def nova(self, *arguments, code=0, input=None, **environment):
        command = [NOVA, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment(**environment), input=input, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def rows(self, table):
        """Read with plain pyiceberg, as any other program would."""
        catalog = SqlCatalog("warehouse", uri=f"sqlite:///{self.path}/lake/catalog.db")
        return catalog.load_table(table).scan().to_arrow().to_pylist()

    def processes(self):
        """Every live process that was started for this home."""
        found = psutil.process_iter(["environ", "cwd", "status"])
        return [
            process
            for process in found
            if process.pid != os.getpid()
            and process.info["status"] != psutil.STATUS_ZOMBIE
            # Airflow's process titles overwrite the environment, so the folder counts too.
            and (
                (process.info["environ"] or {}).get("NOVA_HOME") == str(self.path)
                or (process.info["cwd"] or "").startswith(str(self.path))
            )
        ]


class Person(Client):
    def __init__(self, name, url, token):
        super().__init__(url, token)
        self.name = name
        self.environment = {"NOVA_URL": url, "NOVA_TOKEN": token}


@dataclass
class Server(Home):
    url: str
    process: subprocess.Popen

    @cached_property
    def client(self):
        """As the administrator."""
        return Client(self.url, (self.path / "admin.token").read_text)

    def group(self, verb="manage"):
        """A new owner group with a ready principal, and with this grant on the default catalog."""
        name = unique("g")
        self.client.call("groups_create", body={"name": name})
        with Store(self.path / "store.db").write():
            catalogs = read_catalogs(Settings(self.path))
            catalogs["warehouse"].grants.extend([Grant(group=name, verb=verb)] if verb else [])
            write_catalogs(Settings(self.path), catalogs.values())
        return name

    def user(self, *groups):
        """A new person who is no administrator."""
        name = unique("u")
        person = {
            "name": name,
            "password": unique("password-"),
            "displayName": f"{name} Test",
            "groups": groups,
        }
        self.client.call("users_create", body=person)
        return Person(name, self.url, self.client.call("users_token_create", {"name": name})["token"])

    def airflow(self, method, path, **options):
        """Airflow's own API, as the administrator."""
        response = self.client.request(method, f"/api/v2{path}", **options)
        return response.json() if response.content else None

    def deploy(self, folder, *flags, target="prod", code=0):
        return json_lines(self.nova("bundle", "deploy", folder, "-t", target, *flags, code=code).stdout)

    def trigger(self, name, **body):
        return self.airflow("POST", f"/dags/nova__{name}/dagRuns", json={"logical_date": None, **body})[
            "dag_run_id"
        ]

    def finished(self, name, run_id, prefix="nova__"):
        """Waits for a run to end, and returns its state."""

        def state():
            found = self.airflow("GET", f"/dags/{prefix}{name}/dagRuns/{run_id}")["state"]
            return found if found in ("success", "failed") else None

        return wait_for(state)

    def results(self, name, run_id):
        return self.client.call(
            "pipelines_run_results", {"namespace": "nova", "name": name, "run_id": run_id}
        )


@contextmanager
def running_server(path, **environment):
    port = free_port()
    command = [NOVA, "up", "--port", str(port)]
    with subprocess.Popen(
        command, env=Home(path).environment(**environment), stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            assert "ready" in up.stdout.readline()
            yield Server(path, f"http://127.0.0.1:{port}", up)
        finally:
            up.send_signal(signal.SIGTERM)
            up.communicate()


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One Airflow for all tests. Each gives its pipelines and schemas `unique` names."""
    running = running_server(
        tmp_path_factory.mktemp("server"),
        AIRFLOW__NOVA__CREATIONS_PER_HOUR="10000",
        AIRFLOW__NOVA__STARTS_PER_MINUTE="10000",
        # For the receivers that tests start. 127.0.0.1 stays refused.
        AIRFLOW__NOVA__EGRESS_ALLOW="127.0.0.2",
    )
    with SHARED_AIRFLOW:
        server = SHARED_AIRFLOW.enter_context(running)
        yield server

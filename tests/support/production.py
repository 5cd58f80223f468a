"""An installation as in production, on loopback: each piece a real server that a test can kill or cut off.

The API servers and the workers have homes of their own. The workers have no way into the store or Vault, and
an S3 key that only reads the objects. They share one folder with the API servers: Airflow's task logs.
"""

import json
import secrets
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import boto3
import httpx
import psutil
import pytest
from cryptography.fernet import Fernet

from airflow_nova import Client
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
from tests.support.daemon import Daemon
from tests.support.nova import Home, wait_for
from tests.support.oidc import ADMIN_GROUP, running_glewlwyd
from tests.support.openbao import running_openbao
from tests.support.postgres import running_postgres
from tests.support.relay import Relay
from tests.support.seaweed import running_seaweed
from tests.support.servers import free_port
from tests.support.shared_lake import jdbc_properties
from tests.support.trino import running_trino

API_SERVERS = ("api-1", "api-2")
OBJECTS_BUCKET, LAKE_BUCKET = "objects", "lake"
WORKERS_KEY = "workers"
_WORKERS_MAY = [
    *(f"{action}:{OBJECTS_BUCKET}" for action in ("Read", "List")),
    *(f"{action}:{LAKE_BUCKET}" for action in ("Read", "List", "Write")),
]
_BUNDLES = [{"name": "nova", "classpath": "airflow_nova.dag_factory.bundle.NovaDagBundle", "kwargs": {}}]
_AIRFLOW = {
    "core__auth_manager": "airflow_nova.plugins.auth_manager.NovaAuthManager",
    "core__executor": "LocalExecutor",
    "core__load_examples": "False",
    "core__parallelism": "4",
    "core__min_serialized_dag_update_interval": "0",
    "api__host": "127.0.0.1",
    "dag_processor__dag_bundle_config_list": json.dumps(_BUNDLES),
    "dag_processor__bundle_refresh_check_interval": "1",
    "scheduler__scheduler_idle_sleep_time": "0.25",
    # How soon a task that died with its scheduler is tried again.
    "scheduler__orphaned_tasks_check_interval": "10",
    "scheduler__task_instance_heartbeat_timeout": "90",
}


class Production:
    """`daemons` can be killed and started again, and `relays` cut, hung and mended."""

    def __init__(self, folder, stack, nova_settings):
        self.folder = folder
        self.daemons, self.relays = defaultdict(Daemon), {}
        self._stack = stack
        self._nova = {"objects_location": f"s3://{OBJECTS_BUCKET}/nova", **nova_settings}
        self._servers_only = {}
        self._airflow = {
            **_AIRFLOW,
            "core__fernet_key": Fernet.generate_key().decode(),
            "api__secret_key": secrets.token_hex(32),
            "api_auth__jwt_secret": secrets.token_hex(64),
            "logging__base_log_folder": str(folder / "task-logs"),
        }

    def start_postgres(self):
        """One server, with a database, a role and a relay for each use."""
        self.postgres = self._stack.enter_context(
            running_postgres(daemon=self.daemons["postgres"], max_connections=300)
        )
        airflow, store, catalog = map(self._database, ("airflow-db", "store", "catalog"))
        self._airflow["database__sql_alchemy_conn"] = airflow.url.replace("postgresql", "postgresql+psycopg2")
        self._servers_only |= _address_and_credential("store", store)
        self._nova |= _address_and_credential("catalog", catalog)

    def start_s3(self):
        self.s3 = self._stack.enter_context(
            running_seaweed(LAKE_BUCKET, "unused", {WORKERS_KEY: _WORKERS_MAY}, self.daemons["s3"])
        )
        self._nova |= {
            "s3_endpoint": f"http://127.0.0.1:{self.relay('s3', urlsplit(self.s3.s3_url).port)}",
            "lake_location": f"s3://{LAKE_BUCKET}/tables",
        }
        patch = self._stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in self.s3.environment.items():
            patch.setenv(name, value)
        s3 = self.s3_client(self.s3.key)
        s3.create_bucket(Bucket=OBJECTS_BUCKET)
        s3.put_bucket_versioning(Bucket=OBJECTS_BUCKET, VersioningConfiguration={"Status": "Enabled"})

    def start_vault(self):
        self.vault = self._stack.enter_context(running_openbao())
        self.daemons["vault"] = self.vault.daemon
        self._servers_only |= self.vault.settings

    def start_oidc(self):
        self.oidc = self._stack.enter_context(running_glewlwyd())
        self.daemons["oidc"] = self.oidc.daemon
        self._servers_only |= self.oidc.settings
        self.oidc.configure(token_seconds=86400)
        self.token = self.oidc.token(self.oidc.add_user("ada", ADMIN_GROUP, "data"))

    def start_trino(self):
        self.trino = self._stack.enter_context(running_trino(daemon=self.daemons["trino"]))
        self._add_trino_catalog()
        self.daemons["trino"].after_start.append(self._add_trino_catalog)
        self._nova["trino_url"] = f"http://127.0.0.1:{self.relay('trino', self.trino.port)}"

    def start_airflow(self):
        ports = {name: free_port() for name in API_SERVERS}
        self.urls = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
        self.url = f"http://127.0.0.1:{self.relay('api', *ports.values())}"
        self._airflow |= {
            "api__base_url": self.url,
            "core__execution_api_server_url": f"{self.url}/execution/",
        }
        self.airflow("db", "migrate")
        for name, port in ports.items():
            self._start(name, ["api-server", "--port", str(port)], lambda name=name: _serves(self.urls[name]))
        self._start("scheduler", ["scheduler", "--skip-serve-logs"], lambda: True)
        self._start("dag-processor", ["dag-processor"], lambda: True)
        for name in API_SERVERS:
            try:
                self.daemons[name].wait_until_ready()
            except RuntimeError:
                # On a new database both create FAB's roles, and one may lose the race and exit.
                if "IntegrityError" not in self.daemons[name].log.read_text():
                    raise
                self.daemons[name].start()

    @property
    def settings(self):
        """An API server's, with a home for the test."""
        return Settings(self.folder / "test", **self._nova, **self._servers_only)

    def environment(self, piece):
        """What an API server, or else a worker, starts with."""
        is_server = piece in API_SERVERS
        nova = self._nova | (self._servers_only if is_server else {})
        keys = self._airflow | {f"nova__{key}": value for key, value in nova.items()}
        keys["dag_processor__dag_bundle_storage_path"] = self.folder / piece / "bundles"
        return Home(self.folder / piece).environment(
            AIRFLOW_HOME=str(self.folder / piece / "airflow"),
            AWS_ACCESS_KEY_ID=self.s3.key if is_server else WORKERS_KEY,
            **{f"AIRFLOW__{key.upper()}": str(value) for key, value in keys.items()},
        )

    def client(self, server=None, token=None):
        """Of the administrator, through the load balancer unless a server is named."""
        return Client(self.urls[server] if server else self.url, token or self.token)

    def nova(self, *arguments, code=0, server=None):
        """The command, on the administrator's own machine."""
        url = self.urls[server] if server else self.url
        return Home(self.folder / "laptop").nova(*arguments, code=code, NOVA_URL=url, NOVA_TOKEN=self.token)

    def airflow(self, *arguments):
        command = [sys.executable, "-P", "-m", "airflow", *arguments]
        done = subprocess.run(command, env=self.environment(API_SERVERS[0]), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]

    def relay(self, name, *ports):
        self.relays[name] = self._stack.enter_context(Relay(*ports))
        return self.relays[name].port

    def verify(self, bundle):
        """What `nova verify` prints on an API server's machine."""
        server = API_SERVERS[0]
        return (
            Home(self.folder / server).nova("verify", bundle, "-t", "prod", **self.environment(server)).stdout
        )

    def restart_the_dead(self):
        """As a service manager would. These exit when they lose Airflow's database."""
        for name in ("scheduler", "dag-processor"):
            if self.daemons[name].process.poll() is not None:
                self._kill_machine(name)
                self.daemons[name].start()

    def s3_client(self, key):
        return boto3.client(
            "s3", endpoint_url=self.s3.s3_url, aws_access_key_id=key, aws_secret_access_key=self.s3.secret
        )

    def rows(self, table):
        return (
            Lake(self.settings)
            .find_table(TableName.parse(f"warehouse.{table}"))
            .scan()
            .to_arrow()
            .to_pylist()
        )

    def finished(self, pipeline, run_id, seconds=300):
        """Waits for a run to end, and returns its state."""
        client, place = self.client(), {"namespace": "nova", "name": pipeline, "run_id": run_id}

        def state():
            found = client.call("pipelines_run_get", place)["run"]["state"]
            return found if found in ("success", "failed") else None

        return wait_for(state, seconds)

    def _add_trino_catalog(self):
        properties = jdbc_properties(self.settings, "warehouse") | {
            "fs.native-s3.enabled": "true",
            "s3.endpoint": self.settings.s3_endpoint,
            "s3.region": "us-east-1",
            "s3.path-style-access": "true",
            "s3.aws-access-key": WORKERS_KEY,
            "s3.aws-secret-key": self.s3.secret,
        }
        self.trino.create_catalog("warehouse", "iceberg", properties)

    def _database(self, name):
        role = self.postgres.create_role()
        database = self.postgres.create_database(f"OWNER {role.user}")
        self.postgres.execute(f"REVOKE CONNECT ON DATABASE {database.name} FROM PUBLIC")
        return replace(role, name=database.name, port=self.relay(name, role.port))

    def _start(self, name, arguments, is_ready):
        (home := self.folder / name).mkdir(exist_ok=True)
        command = [sys.executable, "-P", "-m", "airflow", *arguments]
        daemon = self.daemons[name].set_up(
            command, self.folder / f"{name}.log", is_ready, cwd=home, env=self.environment(name)
        )
        self._stack.callback(self._kill_machine, name)
        daemon.start(wait=False)

    def _kill_machine(self, name):
        """Also the tasks that have outlived their scheduler."""
        self.daemons[name].kill()
        for process in Home(self.folder / name).processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _address_and_credential(use, database):
    return {
        f"{use}_url": f"postgresql://127.0.0.1:{database.port}/{database.name}",
        f"{use}_credential": f"{database.user}:{database.password}",
    }


def _serves(url):
    """Airflow builds its tasks' API on the first request, and answers no other for those seconds."""
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/execution/health", timeout=120, trust_env=False).is_success
    return False


@contextmanager
def running_production(folder, with_trino=False, **nova_settings):
    """The group `data` has its principal. `nova_settings` are more keys of `[nova]`."""
    with ExitStack() as stack:
        production = Production(folder, stack, nova_settings)
        production.start_postgres()
        production.start_s3()
        production.start_vault()
        production.start_oidc()
        if with_trino:
            production.start_trino()
        production.start_airflow()
        production.client().call("groups_create", body={"name": "data"})
        yield production

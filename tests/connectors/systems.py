"""Servers and stand-ins for the sources' tests, all on loopback."""

import getpass
import os
import socketserver
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from socket import create_connection
from types import SimpleNamespace
from urllib.parse import quote

import psycopg2
import pytest

from airflow_nova.resources.connection import Connection
from tests.support.servers import free_port, missing_server

# It pins another sqlglot than Nova's, so it is installed apart.
FAKESNOW = Path(sys.prefix) / "fakesnow"
SSHD = Path("/usr/sbin/sshd")


@dataclass
class SqliteFile:
    path: Path

    @property
    def connection(self):
        return Connection.from_url("shop", f"sqlite://{quote(str(self.path))}")

    def execute(self, script):
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(script)


@contextmanager
def serving(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                try:
                    create_connection(("127.0.0.1", port)).close()
                    break
                except ConnectionRefusedError:
                    assert server.poll() is None and time.monotonic() < deadline, (
                        f"{command[0]} did not start"
                    )
                    time.sleep(0.05)
            yield
        finally:
            server.kill()


@contextmanager
def running_fakesnow(folder):
    """The real driver talks to it. Yields the connection, and a function that runs a statement."""
    if not FAKESNOW.exists():
        missing_server("no fakesnow found; run .ci/install-fakesnow")
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "fakesnow.server:app", "--host=127.0.0.1", f"--port={port}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SNOWFLAKE_HOME", str(folder))
        patch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        from airflow_nova.providers.warehouses.drivers.snowflake import SnowflakeSession

        config = {"account": "test", "database": "shop", "endpoint": f"http://127.0.0.1:{port}"}
        connection = Connection(
            name="shop", type="snowflake", config=config, secret={"user": "u", "password": "hunter2"}
        )
        with (
            serving(command, port, env=os.environ | {"PYTHONPATH": str(FAKESNOW)}, cwd=folder),
            closing(SnowflakeSession(connection)) as session,
        ):
            session.rows("CREATE SCHEMA IF NOT EXISTS shop.public")
            session.rows("USE SCHEMA shop.public")
            yield connection, session.rows


@contextmanager
def postgres_as_redshift(postgres):
    """Postgres refuses the start of Redshift's protocol, so psycopg2 carries the same statements to it."""
    postgres.execute(
        "CREATE VIEW svv_tables AS SELECT * FROM information_schema.tables;"
        "CREATE VIEW svv_columns AS SELECT * FROM information_schema.columns"
    )

    class Link(psycopg2.extensions.connection):
        _usock = SimpleNamespace(settimeout=lambda seconds: None)

    def connect(sslmode, timeout, **given):
        return psycopg2.connect(connection_factory=Link, **given)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("redshift_connector.connect", connect)
        yield postgres.connection.model_copy(update={"type": "redshift"})


@contextmanager
def running_mongodb(folder):
    """SecantusDB, a stand-in that speaks MongoDB's protocol. Yields a connection and its database."""
    from pymongo import MongoClient
    from secantus import SecantusDBServer

    with (
        SecantusDBServer(storage_path=str(folder), cache_size="50M") as server,
        MongoClient(
            server.uri, directConnection=True, tz_aware=True, uuidRepresentation="standard"
        ) as client,
    ):
        yield Connection.from_url("shop", f"mongodb://127.0.0.1:{server.port}/shop"), client.shop


@contextmanager
def hanging_up():
    """The port of a server that closes every connection at once."""
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def running_sshd(folder):
    """OpenSSH, for this account with a new key, and SFTP alone. Yields a connection to `folder`/files."""
    if not SSHD.exists():
        missing_server("no sshd found; install openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", folder / "host.pub"], text=True).split()[1]
    port = free_port()
    (folder / "files").mkdir()
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        "DisableForwarding yes\nSubsystem sftp internal-sftp\nForceCommand internal-sftp -R\n"
    )
    with serving([SSHD, "-D", "-e", "-f", folder / "config"], port):
        yield Connection(
            name="shop",
            type="sftp",
            config={
                "host": "127.0.0.1",
                "port": str(port),
                "hostKey": fingerprint,
                "path": f"{folder}/files",
            },
            secret={"user": getpass.getuser(), "privateKey": (folder / "user").read_text()},
        )

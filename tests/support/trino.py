"""A real Trino for tests and benchmarks. `.ci/install-trino` installs it."""

import os
import shutil
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from trino import dbapi
from trino.exceptions import Error, HttpError

from tests.support.daemon import Daemon
from tests.support.servers import free_port, missing_server

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "airflow-nova"
INSTALLATION = CACHE / "trino-434" / "opt" / "trino-server"

_PLUGINS = ("iceberg", "memory", "tpcds", "tpch")
# Tests run many small queries once each, which the optimising compiler never pays back.
_FRUGAL_JAVA = ("-Xmx1G", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M")


@dataclass(frozen=True)
class Trino:
    port: int

    def connect(self, **options):
        return dbapi.connect(
            host="127.0.0.1", port=self.port, **{"user": "tests", "timezone": "UTC", **options}
        )

    def query(self, sql, **options):
        """The (name, type) of each column, and the rows."""
        with closing(self.connect(**options)) as connection:
            cursor = connection.cursor()
            rows = cursor.execute(sql).fetchall()
            return [(column.name, column.type_code) for column in cursor.description or []], rows

    def create_catalog(self, name, connector, properties=None):
        settings = ", ".join(f"\"{key}\" = '{value}'" for key, value in (properties or {}).items())
        self.query(f"CREATE CATALOG {name} USING {connector}" + (f" WITH ({settings})" if settings else ""))


@contextmanager
def running_trino(java_options=_FRUGAL_JAVA, resource_groups=None, daemon=None):
    """Starts a new server on loopback, with the catalog `tpch`."""
    with tempfile.TemporaryDirectory(prefix="nova-trino-") as temporary:
        folder, trino = Path(temporary), Trino(free_port())
        (folder / "plugin").mkdir()
        for plugin in _PLUGINS:
            (folder / "plugin" / plugin).symlink_to(INSTALLATION / "plugin" / plugin)
        if resource_groups:
            (folder / "plugin" / "groups").symlink_to(INSTALLATION / "plugin" / "resource-group-managers")
            (folder / "etc").mkdir()
            (folder / "etc" / "resource-groups.properties").write_text(
                f"resource-groups.configuration-manager=file\nresource-groups.config-file={resource_groups}\n"
            )
        settings = {
            "node.environment": "tests",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": trino.port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{trino.port}",
            "catalog.management": "dynamic",
            "catalog.store": "memory",
            "query.max-history": 10,
            "query.min-expire-age": "10s",
        }
        (folder / "config").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        java = ["java", *java_options, "-Duser.timezone=UTC", "-Djdk.attach.allowAttachSelf=true"]
        command = [*java, "-Dconfig=config", "-cp", f"{INSTALLATION}/lib/*", "io.trino.server.TrinoServer"]
        log = folder / "server.log"
        with (daemon or Daemon()).set_up(command, log, lambda: _can_scan(trino), cwd=folder):
            yield trino


def _can_scan(trino):
    """The server says that it is ready before it can scan a table."""
    try:
        trino.query("CREATE CATALOG IF NOT EXISTS tpch USING tpch", max_attempts=1)
        return trino.query("SELECT max(name) FROM tpch.tiny.region")
    except (Error, HttpError):
        time.sleep(0.4)
        return False


@pytest.fixture(scope="session")
def trino():
    if not (INSTALLATION.exists() and shutil.which("java")):
        missing_server("no Trino found; install Java 17 and run .ci/install-trino")
    with running_trino() as server:
        yield server

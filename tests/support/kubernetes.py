"""A stand-in for Kubernetes' API server, which has no build for Arm. `.ci/install-kmock` installs it."""

import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from airflow_nova.resources.custom_resource_kinds import KINDS, plural
from tests.support.daemon import Daemon
from tests.support.servers import free_port, missing_server

KMOCK = Path(sys.prefix) / "kmock"


@contextmanager
def running_kubernetes(folder):
    """Yields its port."""
    if not KMOCK.exists():
        missing_server("no kmock found; run .ci/install-kmock")
    port = free_port()

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/version").is_success

    command = [
        sys.executable,
        "-P",
        Path(__file__).with_name("kmock_server.py"),
        str(port),
        *map(plural, KINDS),
    ]
    with Daemon().set_up(
        command, folder / "kmock.log", is_ready, env=os.environ | {"PYTHONPATH": str(KMOCK)}
    ):
        yield port


def write_kubeconfig(path, port):
    """With KUBECONFIG naming this, the client looks for no other cluster."""
    config = {
        "current-context": "tests",
        "contexts": [{"name": "tests", "context": {"cluster": "tests"}}],
        "clusters": [{"name": "tests", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
    }
    path.write_text(yaml.safe_dump(config))
    return str(path)

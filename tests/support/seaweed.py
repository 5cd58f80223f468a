"""SeaweedFS, for its S3 service and its Iceberg REST catalog."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.servers import free_port, missing_server

WEED = Path(sys.executable).with_name("weed")
_STARTUP_SECONDS = 60
_SERVICES = ("admin", "filer", "master", "s3", "volume")


@dataclass(frozen=True)
class Seaweed:
    s3_url: str
    catalog_url: str
    key: str
    secret: str = field(repr=False)

    @property
    def environment(self):
        return {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }


@contextmanager
def running_seaweed(bucket, warehouse):
    """Starts a new server on loopback, with a plain bucket and a REST warehouse."""
    if not WEED.exists():
        missing_server("no SeaweedFS found; install the `dev` extra")
    ports = {f"{name}.port{kind}": free_port() for name in _SERVICES for kind in ("", ".grpc")}
    ports |= {"s3.port.iceberg": free_port(), "s3.port.lance": 0}
    urls = (f"http://127.0.0.1:{ports[name]}" for name in ("s3.port", "s3.port.iceberg"))
    seaweed = Seaweed(*urls, "testing", secrets.token_hex(12))
    with tempfile.TemporaryDirectory(prefix="nova-seaweed-") as folder:
        flags = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "webdav": "false",
            "bucket": bucket,
            "tableBucket": warehouse,
        }
        command = [WEED, "mini", *(f"-{name}={value}" for name, value in flags.items())]
        log = Path(folder) / "server.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                command, cwd=folder, env=os.environ | seaweed.environment, stdout=output, stderr=output
            )
        try:
            _wait_until_ready(server, log)
            yield seaweed
        finally:
            server.kill()
            server.wait()


def _wait_until_ready(server, log):
    """Its ports answer before its buckets exist, and its greeting comes after."""
    deadline = time.monotonic() + _STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if "running and ready to use" in log.read_text():
            return
        time.sleep(0.2)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-5000:]}")

"""A one-machine home on a small disk of its own, which fills up while a run is reading its source."""

import errno
import json
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.production.probes import answers, every_read
from tests.production.workload import Workload, write_workload
from tests.support.bundles import notebook
from tests.support.gates import gates_at
from tests.support.nova import Home, running_server

pytestmark = pytest.mark.long


@pytest.fixture
def disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk], capture_output=True)
    if mounted.returncode:
        pytest.skip(f"this account may not mount a tmpfs: {mounted.stderr.decode()}")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def full(disk, spare_bytes=0):
    with (ballast := disk / "ballast").open("wb", buffering=0) as file:
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            while True:
                file.write(bytes(1 << 20))
        file.truncate(file.tell() - spare_bytes)
    try:
        yield
    finally:
        ballast.unlink()


def test_a_local_run_says_that_the_disk_is_full_wherever_it_fills_up(disk, postgres, tmp_path):
    home, shop = Home(disk / "home"), {"AIRFLOW_CONN_SHOP": postgres.url}
    bundle = write_workload(tmp_path / "bundle", postgres, "true")
    home.nova("run", bundle, **shop)
    before = home.rows("raw.totals")
    postgres.execute("UPDATE orders SET n = -n; UPDATE customers SET n = 2 * n")
    for spare_bytes in (0, 8192, 24576):
        with full(disk, spare_bytes):
            done = home.nova("run", bundle, code=1, **shop)
        assert "No space left on device" in done.stdout + done.stderr
        assert home.rows("raw.totals") == before
    home.nova("run", bundle, **shop)
    assert home.nova("verify", bundle, **shop).stdout.count("matches the source's 2,000 rows") == 2


def test_a_server_outlasts_a_full_disk(disk, postgres, tmp_path):
    soon_noticed = {"AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "10"}
    with running_server(disk / "home", **soon_noticed) as server, gates_at(postgres, 1) as gates:
        client, token = server.client, (server.path / "admin.token").read_text()
        owner = {"scope": "group", "ownerGroup": "data"}
        client.call("connections_create", body=postgres.connection.model_dump() | owner)
        workload = Workload(client, postgres, write_workload(tmp_path / "bundle", postgres, gates.where))
        server.deploy(workload.bundle)
        workload.start()
        assert workload.ended() == "success"

        gates.close(1)
        workload.start()
        gates.await_arrivals(1)
        requests = {path: ("GET", path, token) for path in every_read(client, workload.run_id)}
        published = json.loads(notebook("1"))
        requests["notebook"] = ("PUT", "/api/notebooks/data/n.ipynb", token, published)
        requests["query"] = ("POST", "/api/query", token, {"sql": "CREATE TABLE raw.t AS TABLE raw.orders"})
        with full(disk):
            gates.open()
            # Long enough for the task, the scheduler and the DAG processor each to try a write.
            time.sleep(20)
            during, health = answers(server.url, requests)
        assert {status for status, _ in health} == {200}
        assert {key: answer for key, answer in during.items() if answer[0] in (None, 500)} == {}
        assert (during["notebook"][0], during["query"][0]) == (502, 502)

        if workload.ended() == "failed":
            workload.call("retry")
        assert workload.ended() == "success", workload.errors()
        workload.assert_landed(server.nova("verify", workload.bundle, "-t", "prod").stdout)

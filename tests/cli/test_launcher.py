import signal
import sqlite3
from contextlib import closing

import httpx
import psutil
import pytest

from airflow_nova import Client
from tests.support.bundles import notebook, write_bundle
from tests.support.nova import running_server, wait_for
from tests.support.receiver import ALLOWED_HOST, running_receiver
from tests.support.servers import free_port


@pytest.fixture
def failing_receiver():
    with running_receiver() as receiver:
        receiver.answers = [500, 0, 503, 408, 429]
        yield receiver


def posts_without_backoff(home, receiver):
    """The pauses between six attempts would take a minute."""
    with closing(sqlite3.connect(home.path / "store.db", timeout=30)) as store, store:
        store.execute("UPDATE deliveries SET due_at = '2000-01-01 00:00:00.000000'")
    return len(receiver.posts)


def test_the_life_of_a_home(home, tmp_path, failing_receiver):
    """One test, as each start of Airflow is slow."""
    output = home.nova("demo").stdout
    assert "The DAG run succeeded" in output
    assert all(row["category"] in output for row in home.rows("demo_gold.revenue"))
    assert home.processes() == []
    assert home.path.stat().st_mode & 0o077 == 0

    allowed, posts = {"AIRFLOW__NOVA__EGRESS_ALLOW": ALLOWED_HOST}, failing_receiver.posts
    with running_server(home.path, **allowed) as server:
        assert Client(server.url, home.nova("token").stdout.strip()).me()["user"] == "admin"
        login = {"username": "admin", "password": (home.path / "admin.password").read_text()}
        assert httpx.post(f"{server.url}/auth/token", json=login).status_code == 201
        assert server.airflow("GET", "/dags/nova__dev-admin-shop/dagRuns")["total_entries"] == 1
        sockets = (socket for process in home.processes() for socket in process.net_connections())
        assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        assert "already running" in home.nova("up", code=2).stderr
        started = tmp_path / "started"
        contents = {"n.ipynb": notebook(f"import time; open({str(started)!r}, 'w'); time.sleep(600)")}
        slow = {"name": "slow", "notebook": {"file": "n.ipynb"}, "options": {"retries": 0}}
        slow["notify"] = [{"webhook": {"url": failing_receiver.url}, "when": ["started"]}]
        server.deploy(write_bundle(tmp_path / "bundle", [slow], contents))
        interrupted = server.trigger("slow")
        wait_for(lambda: started.exists() and posts)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0
        assert home.processes() == []

    assert len(posts) < 6
    with running_server(home.path, **allowed) as server:
        assert server.finished("slow", interrupted) == "failed"
        wait_for(lambda: posts_without_backoff(home, failing_receiver) == 6)
        assert len({post.headers["X-Filament-Delivery-ID"] for post in posts}) == 1
        assert (posts[-1].body, failing_receiver.events[-1]["run_id"]) == (posts[0].body, interrupted)
        server.process.kill()
        wait_for(lambda: not home.processes())

    with closing(sqlite3.connect(home.path / "store.db")) as store, store:
        store.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "a newer release of Nova" in home.nova("up", "--port", free_port(), code=1).stderr
    assert home.processes() == []

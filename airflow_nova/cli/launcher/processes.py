"""Starts Airflow's three components, and leaves none of their processes behind."""

from __future__ import annotations

import fcntl
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from airflow_nova.cli.launcher.home import airflow_environment, failure, log_path, prepare_home
from airflow_nova.client.local_server import address_path, lock_path
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings

_HOST = "127.0.0.1"
_START_SECONDS = 180
_FULL_BYTES = 16 * 2**20
# Airflow calls a component unhealthy 30 seconds after its last heartbeat.
_AFTER_FULL_SECONDS = 60
# `airflow standalone` would force the development auth manager and serve logs on every interface.
_COMPONENTS = {"api-server": [], "scheduler": ["--skip-serve-logs"], "dag-processor": []}
# Imports make objects that all stay, and looking through them for garbage slows the start.
_AIRFLOW = "import gc; gc.set_threshold(20_000); from airflow.__main__ import main; main()"


class LocalAirflow:
    def __init__(self, settings: Settings, port: int) -> None:
        self.url = f"http://{_HOST}:{port}"
        self._settings = settings
        self._environment = airflow_environment(settings) | {
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
        }
        self._components: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, reaper: subprocess.Popen[bytes]) -> None:
        self._reaper = reaper
        for name in _COMPONENTS:
            self._start(name, "w")

    def _start(self, name: str, log_mode: str) -> None:
        assert self._reaper.stdin is not None
        with log_path(self._settings, name).open(log_mode) as log:
            # In its own session, so that Ctrl-C reaches the launcher alone and the stop is orderly.
            self._components[name] = process = subprocess.Popen(
                [sys.executable, "-P", "-c", _AIRFLOW, name, *_COMPONENTS[name]],
                env=self._environment,
                cwd=self._settings.airflow_home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._reaper.stdin.write(b"%d\n" % process.pid)
        self._reaper.stdin.flush()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(base_url=self.url, trust_env=False) as client:
            while not self._is_healthy(client):
                self.check()
                if time.monotonic() > deadline:
                    raise failure("Airflow did not become ready", log_path(self._settings, "api-server"))
                time.sleep(0.1)

    def _is_healthy(self, client: httpx.Client) -> bool:
        try:
            response = client.get("/api/v2/monitor/health")
        except httpx.HTTPError:
            return False
        # The server stays up when a plugin fails to start, and answers everything with this.
        if response.status_code == httpx.codes.INTERNAL_SERVER_ERROR:
            raise failure("Airflow's api-server cannot serve", log_path(self._settings, "api-server"))
        parts = ("metadatabase", "scheduler", "dag_processor")
        return response.is_success and all(response.json()[part]["status"] == "healthy" for part in parts)

    def check(self) -> None:
        for name, process in self._components.items():
            if process.poll() is not None:
                raise failure(f"Airflow's {name} stopped", log_path(self._settings, name))

    def watch(self) -> None:
        """A full disk ends or wedges the scheduler and the DAG processor. With room, they start again."""
        # Here, as the reaper's own process imports this package before it runs that module.
        from airflow_nova.cli.launcher.reaper import reap

        full_at, suspects = float("-inf"), set[str]()
        while True:
            was_full = time.monotonic() - full_at < _AFTER_FULL_SECONDS
            if shutil.disk_usage(self._settings.home).free < _FULL_BYTES:
                if not was_full:
                    with suppress(OSError):  # This output may be on that disk.
                        print(f"nova: the disk of {self._settings.home} is full; make room", file=sys.stderr)
                full_at, suspects = time.monotonic(), set(_COMPONENTS)
            elif was_full:
                for name in suspects & self._not_working():
                    suspects.remove(name)
                    reap({self._components[name].pid})
                    self._components[name].wait()
                    self._start(name, "a")
            else:
                self.check()
            time.sleep(1)

    def _not_working(self) -> set[str]:
        names = {name for name, process in self._components.items() if process.poll() is not None}
        with suppress(httpx.HTTPError):
            parts = httpx.get(f"{self.url}/api/v2/monitor/health", trust_env=False).raise_for_status().json()
            names |= {part.replace("_", "-") for part in parts if parts[part]["status"] == "unhealthy"}
        return names

    def collect(self) -> None:
        for process in self._components.values():
            process.wait()


@contextmanager
def running_airflow(settings: Settings, port: int) -> Iterator[LocalAirflow]:
    """Port 0 takes any free one. A signal to stop is raised as KeyboardInterrupt."""
    _on_stop_signals(signal.default_int_handler)
    prepare_home(settings)
    with lock_path(settings).open("w") as lock:
        _acquire(lock.fileno(), settings)
        airflow = LocalAirflow(settings, _free_port(port))
        address_path(settings).write_text(airflow.url)
        # The reaper shares the lock, so a new server cannot start while the old one's processes linger.
        reaper = subprocess.Popen(
            [sys.executable, "-P", "-m", "airflow_nova.cli.launcher.reaper"],
            stdin=subprocess.PIPE,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
        try:
            airflow.start(reaper)
            airflow.wait_until_ready()
            yield airflow
        finally:
            _on_stop_signals(signal.SIG_IGN)
            address_path(settings).unlink()
            reaper.communicate()
            airflow.collect()


def _on_stop_signals(handler: signal._HANDLER) -> None:
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)


def _acquire(lock: int, settings: Settings) -> None:
    # Other commands hold the lock for an instant, to see whether a server is running.
    for _ in range(10):
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.05)
    raise ConfigError(f"a server is already running on {settings.home}; stop it, or set another NOVA_HOME")


def _free_port(port: int) -> int:
    try:
        with socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise ConfigError(
            f"cannot listen on port {port}: {error.strerror}; choose another with --port"
        ) from None

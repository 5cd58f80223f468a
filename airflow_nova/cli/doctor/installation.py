"""Checks of this machine: its packages, its disk, its Airflow, and the server that its tasks call."""

from __future__ import annotations

import json
import os
import shutil
import threading
from functools import partial
from importlib import metadata
from typing import Any

from packaging.requirements import Requirement

from airflow_nova.cli.doctor.checks import Check, Warn
from airflow_nova.cli.launcher.home import NOVA_BUNDLE, airflow_environment
from airflow_nova.cli.launcher.probes import ask_airflow
from airflow_nova.client import Client
from airflow_nova.client.local_server import LocalServer
from airflow_nova.errors import NotConfiguredError, NovaError, UnavailableError
from airflow_nova.settings import Settings

_PACKAGE = "airflow-nova"
_LEAST_FREE_BYTES, _LOW_FREE_BYTES = 2**28, 5 * 2**30
_NOT_FOR_USERS = ("dev", "bench")


def checks(settings: Settings, seconds: float) -> dict[str, Check]:
    airflow = _Airflow(settings, seconds)
    found: dict[str, Check] = {
        "settings": partial(_settings, settings),
        "home": partial(_home, settings),
        "extras": _extras,
        "airflow": _version,
    }
    if airflow.exists:
        found |= {
            "auth manager": airflow.auth_manager,
            "dag bundle": airflow.bundle,
            "plugin": airflow.plugin,
        }
    return found | {"server": airflow.server}


def _settings(settings: Settings) -> str:
    if not settings.config_file.exists():
        return f"from the environment alone; there is no {settings.config_file}"
    if not os.access(settings.config_file, os.R_OK):
        raise NotConfiguredError(f"{settings.config_file} cannot be read; run this as Airflow's user")
    return f"from {settings.config_file} and the environment"


def _home(settings: Settings) -> str:
    nearest = next(folder for folder in (settings.home, *settings.home.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise NotConfiguredError(f"{nearest} is no folder that this user can write; set another NOVA_HOME")
    free = shutil.disk_usage(nearest).free
    found = f"{settings.home} has {free / 2**30:,.1f} GiB free"
    advice = "make room, set [nova] retention_days, or run `nova table optimize`"
    if free < _LEAST_FREE_BYTES:
        raise NovaError(f"{found}; {advice}")
    return Warn(f"{found}; {advice}") if free < _LOW_FREE_BYTES else found


def _requirements(extra: str = "") -> list[Requirement]:
    declared = map(Requirement, metadata.requires(_PACKAGE) or ())
    return [
        each for each in declared if (each.marker.evaluate({"extra": extra}) if each.marker else not extra)
    ]


def _is_installed(requirement: Requirement) -> bool:
    return any(metadata.distributions(name=requirement.name))


def _extras() -> str:
    """One that the settings need fails in the check of its own system."""
    extras = metadata.metadata(_PACKAGE).get_all("Provides-Extra") or ()
    missing = [
        extra
        for extra in extras
        if extra not in _NOT_FOR_USERS and not all(map(_is_installed, _requirements(extra)))
    ]
    if not missing:
        return "all are installed"
    return f"not installed: {', '.join(missing)}; add one with: pip install '{_PACKAGE}[{missing[0]}]'"


def _version() -> str:
    wanted = next(each for each in _requirements() if each.name == "apache-airflow")
    version = metadata.version("apache-airflow-core")
    if not wanted.specifier.contains(version, prereleases=True):
        raise NotConfiguredError(f"version {version} is not supported; run: pip install '{wanted}'")
    return f"version {version}"


class _Airflow:
    """The one whose `airflow.cfg` has Nova's settings. It is started once, for all the checks."""

    def __init__(self, settings: Settings, seconds: float) -> None:
        self._is_own = settings.airflow_config.exists()
        self.exists = settings.config_file.exists() or any(
            name.startswith(("AIRFLOW__CORE__", "AIRFLOW__DATABASE__")) for name in os.environ
        )
        environment = airflow_environment(settings) if self._is_own else os.environ
        self._ask = partial(ask_airflow, environment, "setup", seconds=seconds)
        self._asking = threading.Lock()
        self._answer: dict[str, Any] | NovaError | None = None

    def auth_manager(self) -> str:
        if problem := self._setup()["auth_problem"]:
            raise NotConfiguredError(problem)
        return "Nova's"

    def bundle(self) -> str:
        bundles = {each.get("name"): each.get("classpath") for each in self._setup()["bundles"]}
        if bundles.get(NOVA_BUNDLE["name"]) != NOVA_BUNDLE["classpath"]:
            raise NotConfiguredError(
                f"add {json.dumps(NOVA_BUNDLE)} to [dag_processor] dag_bundle_config_list"
            )
        return f"one of {len(bundles)}"

    def plugin(self) -> str:
        if "nova" not in self._setup()["plugins"]:
            raise NotConfiguredError(
                f"Airflow does not load it; `airflow plugins` shows why, or install {_PACKAGE} again"
            )
        return "loaded"

    def server(self) -> str:
        local = LocalServer.find()
        url = os.environ.get("NOVA_URL") or (local and local.url)
        if not url and (self._is_own or not self.exists):
            return Warn("none is running; `nova up` starts one")
        url = url or self._setup()["server_url"]
        try:
            health = Client(url).request("GET", "/api/health").json()
        except (NovaError, ValueError):
            raise UnavailableError(
                f"no Nova answers at {url.rpartition('@')[2]}; start or restart Airflow's API server, "
                "and check NOVA_URL and [core] execution_api_server_url"
            ) from None
        if health.get("db") != "up":
            raise UnavailableError("it answers, but cannot reach the store; run `nova doctor` where it runs")
        return f"answers at {url.rpartition('@')[2]}"

    def _setup(self) -> dict[str, Any]:
        with self._asking:
            try:
                self._answer = self._answer or self._ask()
            except NovaError as error:
                self._answer = error
        if isinstance(self._answer, NovaError):
            raise self._answer
        assert self._answer is not None
        return self._answer

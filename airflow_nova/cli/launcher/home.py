"""Sets up the Airflow inside a Nova home."""

from __future__ import annotations

import io
import json
import os
import secrets
import subprocess
import sys
from base64 import urlsafe_b64encode
from configparser import ConfigParser
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.providers.objects import write_atomically
from airflow_nova.settings import Settings

NOVA_BUNDLE = {"name": "nova", "classpath": "airflow_nova.dag_factory.bundle.NovaDagBundle", "kwargs": {}}
_BUNDLES = [
    NOVA_BUNDLE,
    {
        "name": "dags-folder",
        "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
        "kwargs": {"refresh_interval": 5},
    },
]
# Written to the home's airflow.cfg once; what the user changes there stays.
_DEFAULTS = {
    "core": {
        "auth_manager": "airflow_nova.plugins.auth_manager.NovaAuthManager",
        "executor": "LocalExecutor",
        "load_examples": "False",
        # Each slot is an idle process.
        "parallelism": "8",
        "min_serialized_dag_update_interval": "0",
    },
    "api": {"host": "127.0.0.1"},
    "dag_processor": {
        "dag_bundle_config_list": json.dumps(_BUNDLES),
        "bundle_refresh_check_interval": "1",
        # A changed file is read at once whatever this says.
        "min_file_process_interval": "3600",
    },
    # The DAG processor reports each look for a new release, and pyiceberg each table that it opens.
    "logging": {"namespace_levels": "airflow.dag_processing.manager=WARNING pyiceberg=WARNING"},
    "scheduler": {
        "scheduler_idle_sleep_time": "0.25",
        # How long a task that died with the machine still counts as running.
        "task_instance_heartbeat_timeout": "150",
    },
    # A stopped task learns of it from a heartbeat. The failures allowed add up to two minutes.
    "workers": {"min_heartbeat_interval": "1", "max_failed_heartbeats": "120"},
}
_SECRET_BYTES = {("core", "fernet_key"): 32, ("api", "secret_key"): 32, ("api_auth", "jwt_secret"): 64}
_MIGRATED_PACKAGES = ("apache-airflow-core", "apache-airflow-providers-fab", "airflow-nova")


def airflow_environment(settings: Settings) -> dict[str, str]:
    """The shell may be set up for another Airflow, whose database this one must never touch."""
    foreign = ("AIRFLOW__DATABASE__", "AIRFLOW__CORE__SQL_ALCHEMY", "NOVA_URL", "NOVA_TOKEN")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "NOVA_HOME": str(settings.home),
        "AIRFLOW_HOME": str(settings.airflow_home),
        "AIRFLOW_CONFIG": str(settings.airflow_config),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(settings.airflow_home / "bundles"),
    }


def log_path(settings: Settings, component: str) -> Path:
    folder = settings.home / "logs"
    folder.mkdir(exist_ok=True)
    return folder / f"{component}.log"


def failure(what: str, log: Path) -> NovaError:
    last_lines = log.read_text(errors="replace").splitlines()[-12:]
    return NovaError("\n".join([f"{what}; {log} ends:", *last_lines]))


def own_settings() -> Settings:
    """For the home's own Airflow, which must not take the settings, or the store, of another."""
    bare = Settings.load({})
    if (other := bare.config_file) == bare.airflow_config:
        return Settings.load()
    if bare.store_path.exists() and other.is_file() and b"NovaDagBundle" in other.read_bytes():
        raise ConfigError(
            f"{bare.home} is the home of the Airflow that {other} sets up; use that Airflow's server, "
            "or set another NOVA_HOME"
        )
    return bare


def prepare_home(settings: Settings, always: bool = False) -> None:
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    settings.airflow_home.mkdir(exist_ok=True, mode=0o700)
    (settings.airflow_home / "dags").mkdir(exist_ok=True)
    stamp = settings.airflow_home / "prepared"
    versions = " ".join(map(version, _MIGRATED_PACKAGES))
    with FileLock(stamp.with_suffix(".lock")):
        _complete_config(settings)
        if always or not stamp.exists() or stamp.read_text() != versions:
            log = log_path(settings, "prepare")
            command = [sys.executable, "-P", "-m", "airflow_nova.plugins.local_admin"]
            with log.open("w") as output:
                if subprocess.call(command, env=airflow_environment(settings), stdout=output, stderr=output):
                    raise failure("Airflow could not be set up", log)
            stamp.write_text(versions)


def _complete_config(settings: Settings) -> None:
    config = ConfigParser(interpolation=None)
    config.read(settings.airflow_config, encoding="utf-8")
    wanted = [(section, key, value) for section, keys in _DEFAULTS.items() for key, value in keys.items()]
    wanted += [
        (section, key, urlsafe_b64encode(secrets.token_bytes(size)).decode())
        for (section, key), size in _SECRET_BYTES.items()
    ]
    if missing := [
        (section, key, value) for section, key, value in wanted if not config.has_option(section, key)
    ]:
        for section, key, value in missing:
            config.read_dict({section: {key: value}})
        config.write(text := io.StringIO())
        write_atomically(settings.airflow_config, [text.getvalue().encode()])

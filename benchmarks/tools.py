"""The contenders. Each prepares an empty folder, and returns its command and added environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).parent


def nova_bundle(ingest, folder):
    bundle = {
        "bundle": {"name": "bench", "ownerGroup": "data"},
        "include": ["resources/*.yaml"],
        "targets": {"dev": {"mode": "development"}},
    }
    (folder / "bundle/resources").mkdir(parents=True)
    (folder / "bundle/bundle.yaml").write_text(json.dumps(bundle))
    pipeline = {"name": "bench", "tasks": [{"name": "load", "ingest": {"to": {"schema": "bench"}, **ingest}}]}
    (folder / "bundle/resources/bench.yaml").write_text(json.dumps(pipeline))
    command = [Path(sys.executable).with_name("nova"), "run", folder / "bundle"]
    return command, {"NOVA_HOME": str(folder / "home")}


def nova_load(url, keys, folder):
    command, environment = nova_bundle(
        keys | {"from": {"connection": "source", **keys.get("from", {})}}, folder
    )
    return command, environment | {"AIRFLOW_CONN_SOURCE": url}


def dlt_environment(folder):
    return {
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        # It would import Airflow, which happens to be installed beside it.
        "PROVIDERS__ENABLE_AIRFLOW_SECRETS": "false",
        "DLT_DATA_DIR": str(folder / "home"),
        # Its intermediate Parquet files are read back at once, so large row groups beat its default.
        "DATA_WRITER__BUFFER_MAX_ITEMS": "100000",
    }


def dlt(url, tables, split_column, folder, *flags):
    command = [sys.executable, _HERE / "dlt_load.py", url, tables, split_column, folder, *flags]
    return command, dlt_environment(folder)


def decode_binlog(database, file, position):
    """MariaDB's own tool fetches the log and decodes its rows, and they are thrown away."""
    place = ["--host=127.0.0.1", f"--port={database.port}", f"--user={database.user}"]
    flags = ["--read-from-remote-server", "--to-last-log", "--verbose", "--base64-output=decode-rows"]
    subprocess.run(
        ["mariadb-binlog", "--no-defaults", *place, *flags, f"--start-position={position}", file],
        env=os.environ | {"MYSQL_PWD": database.password},
        stdout=subprocess.DEVNULL,
        check=True,
    )

"""The contenders. Each prepares an empty folder, and returns its command and added environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).parent


def nova(url, table, split_column, folder):
    return nova_load(url, {"tables": {table: {}}}, folder)


def nova_load(url, keys, folder):
    bundle = {
        "bundle": {"name": "bench", "ownerGroup": "data"},
        "include": ["resources/*.yaml"],
        "targets": {"dev": {"mode": "development"}},
    }
    ingest = {"to": {"schema": "bench"}, **keys, "from": {"connection": "source", **keys.get("from", {})}}
    (folder / "bundle/resources").mkdir(parents=True)
    (folder / "bundle/bundle.yaml").write_text(json.dumps(bundle))
    pipeline = {"name": "bench", "tasks": [{"name": "load", "ingest": ingest}]}
    (folder / "bundle/resources/bench.yaml").write_text(json.dumps(pipeline))
    command = [Path(sys.executable).with_name("nova"), "run", folder / "bundle"]
    return command, {"AIRFLOW_CONN_SOURCE": url, "NOVA_HOME": str(folder / "home")}


def dlt(url, table, split_column, folder, *flags):
    command = [sys.executable, _HERE / "dlt_load.py", url, table, split_column, folder, *flags]
    return command, {
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        "DLT_DATA_DIR": str(folder / "home"),
        # Its intermediate Parquet files are read back at once, so large row groups beat its default.
        "DATA_WRITER__BUFFER_MAX_ITEMS": "100000",
    }


def dlt_single(url, table, split_column, folder):
    return dlt(url, table, "", folder)


def copy(url, table, split_column, folder):
    return [sys.executable, _HERE / "copy_floor.py", url, table], {}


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


TOOLS = {"nova": nova, "dlt": dlt, "dlt-single": dlt_single, "copy": copy}

"""Answers a command's question about an Airflow, in a process that has that Airflow's environment."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from airflow_nova.errors import NovaError


def setup() -> dict[str, Any]:
    from airflow.configuration import conf
    from airflow.plugins_manager import get_plugin_info

    from airflow_nova.operators.settings import server_url

    return {
        "bundles": conf.getjson("dag_processor", "dag_bundle_config_list") or [],
        "auth_problem": _auth_problem(),
        "plugins": [each["name"] for each in get_plugin_info(["name"])],
        "server_url": server_url(),
    }


def _auth_problem() -> str | None:
    from airflow.configuration import conf

    try:
        from airflow_nova.plugins.auth_manager import NovaAuthManager
    except NovaError as error:
        return str(error)
    theirs, ours = conf.get("core", "auth_manager"), f"{NovaAuthManager.__module__}.NovaAuthManager"
    if issubclass(conf.getimport("core", "auth_manager"), NovaAuthManager):
        return None
    return f"set [core] auth_manager = {ours}, and [nova] wrapped_auth_manager = {theirs}"


def connection(conn_id: str) -> dict[str, Any] | None:
    """From Airflow's secrets backends, its environment or its database, as a task would find it."""
    from airflow.exceptions import AirflowNotFoundException
    from airflow.models.connection import Connection

    try:
        found = Connection.get_connection_from_secrets(conn_id)
    except AirflowNotFoundException:
        return None
    fields = ("conn_type", "host", "port", "schema", "login", "password")
    return {name: getattr(found, name) for name in fields} | {"extra": found.extra_dejson}


def main() -> None:
    # Airflow logs to standard output, which is kept for the answer.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        try:
            question: Any = {"setup": setup, "connection": connection}[sys.argv[1]]
            json.dump({"answer": question(*sys.argv[2:])}, output)
        except Exception as error:
            # Its words may quote a connection or a database's address.
            json.dump({"error": type(error).__name__}, output)


if __name__ == "__main__":
    main()

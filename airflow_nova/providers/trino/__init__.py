"""Trino's SQL on the lake's tables, run by a Trino server that shares the lake's catalogs."""

from importlib.util import find_spec

from airflow_nova.errors import NotConfiguredError

if find_spec("trino") is None:
    raise NotConfiguredError(
        "[nova] trino_url is set, but Trino's client is missing; run: pip install 'airflow-nova[trino]'"
    )

from airflow_nova.providers.trino.engine import TrinoEngine

__all__ = ["TrinoEngine"]

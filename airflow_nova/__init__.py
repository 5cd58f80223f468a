"""Nova for Airflow: pipelines of YAML, SQL and notebooks."""

from airflow_nova.client import ApiError, Client
from airflow_nova.errors import NovaError
from airflow_nova.notebooks import connection, sql

__all__ = ["ApiError", "Client", "NovaError", "connection", "sql"]

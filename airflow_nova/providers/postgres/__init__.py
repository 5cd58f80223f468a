"""Reads Postgres tables into Arrow."""

from airflow_nova.providers.postgres.source import open_source

__all__ = ["open_source"]

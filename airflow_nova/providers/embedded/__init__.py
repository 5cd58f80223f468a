"""Trino's SQL on the lake's tables, run by DuckDB in this process."""

from airflow_nova.providers.embedded.engine import EmbeddedEngine

__all__ = ["EmbeddedEngine"]

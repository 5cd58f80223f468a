"""Trino's SQL on DuckDB: a query gives Trino's answer, or is refused by name."""

from airflow_nova.providers.dialect.parser import parse
from airflow_nova.providers.dialect.session import explain_error, prepare
from airflow_nova.providers.dialect.translate import Relation, Translation, translate

__all__ = ["Relation", "Translation", "explain_error", "parse", "prepare", "translate"]

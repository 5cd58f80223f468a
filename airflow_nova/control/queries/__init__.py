"""Runs people's SQL in the server's workers."""

from airflow_nova.control.queries.service import Queries, Query
from airflow_nova.control.queries.views import QueryResult

__all__ = ["Queries", "Query", "QueryResult"]

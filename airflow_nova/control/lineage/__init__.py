"""Where each table's rows came from: the graph, the runs that made it, and their OpenLineage events."""

from airflow_nova.control.lineage.recording import record_query, record_task
from airflow_nova.control.lineage.service import Lineage

__all__ = ["Lineage", "record_query", "record_task"]

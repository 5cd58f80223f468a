"""What a task reports when it ends."""

from airflow_nova.resources.base import Model


class TableResult(Model):
    table: str
    """catalog.schema.table"""
    rows: int = 0
    bytes: int = 0
    seconds: float = 0
    error: str | None = None

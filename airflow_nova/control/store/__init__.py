"""Nova's own database."""

from airflow_nova.control.store.database import Store
from airflow_nova.control.store.tables import now

__all__ = ["Store", "now"]

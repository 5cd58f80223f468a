"""Nova's own database."""

from airflow_nova.control.store.database import Store, open_store
from airflow_nova.control.store.tables import now

__all__ = ["Store", "now", "open_store"]

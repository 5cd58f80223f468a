"""Lineage."""

from airflow_nova.control.store import Store
from airflow_nova.settings import Settings


class Lineage:
    def __init__(self, settings: Settings, store: Store) -> None: ...

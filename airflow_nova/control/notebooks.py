"""A group's published notebooks, each with its immutable versions."""

from airflow_nova.control.audit import Audit
from airflow_nova.control.store import Store
from airflow_nova.settings import Settings


class Notebooks:
    def __init__(self, settings: Settings, store: Store, audit: Audit) -> None: ...

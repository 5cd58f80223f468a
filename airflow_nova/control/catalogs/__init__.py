"""Catalogs."""

from airflow_nova.control.audit import Audit
from airflow_nova.control.store import Store
from airflow_nova.control.workers import Workers
from airflow_nova.settings import Settings


class Catalogs:
    def __init__(self, settings: Settings, store: Store, audit: Audit, workers: Workers) -> None: ...

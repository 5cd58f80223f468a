"""The lake's catalogs: who may use them, what they hold, and their tables' documentation and history."""

from airflow_nova.control.audit import Audit
from airflow_nova.control.catalogs.browsing import Browsing
from airflow_nova.control.catalogs.gateway import Gateway
from airflow_nova.control.catalogs.metrics import Metrics
from airflow_nova.control.catalogs.registry import Registry
from airflow_nova.control.catalogs.tables import Tables
from airflow_nova.control.directory import Directory
from airflow_nova.control.queries import Queries
from airflow_nova.control.store import Store
from airflow_nova.control.workers import Workers
from airflow_nova.settings import Settings


class Catalogs:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        audit: Audit,
        workers: Workers,
        queries: Queries,
        directory: Directory,
    ) -> None:
        gateway = Gateway(settings, workers)
        self.browsing = Browsing(gateway)
        self.tables = Tables(gateway, audit, queries)
        self.metrics = Metrics(gateway, store, audit, settings.metrics_refresh_seconds)
        self.registry = Registry(gateway, store, audit, self.metrics, directory)

"""Runs people's SQL in the server's workers."""

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.queries.views import QueryResult
from airflow_nova.control.store import Store
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.governance.access import Identity
from airflow_nova.runtime.query_job import run_query
from airflow_nova.settings import Settings

__all__ = ["Queries", "QueryResult"]


class Queries:
    def __init__(self, settings: Settings, store: Store, audit: Audit, workers: Workers) -> None:
        self._settings = settings
        self._workers = workers

    def run(self, caller: Caller, sql: str, source: str) -> QueryResult:
        """Waits for the statement's end. Raises SqlError if it is refused or fails."""
        identity = Identity(caller.user, caller.groups, caller.is_admin)
        with self._workers.run(Limits(600), run_query, self._settings, identity, source, sql, 50_000) as job:
            [result] = job
        return QueryResult.model_validate(result)

    def tidy(self) -> None: ...

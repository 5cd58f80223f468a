"""Runs people's SQL, and is the way to their statements, log, saved queries and warehouses."""

from __future__ import annotations

from contextlib import suppress

from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.queries import log_lines
from airflow_nova.control.queries.execution import Execution, Failure, cancelled
from airflow_nova.control.queries.held import fail_statement
from airflow_nova.control.queries.query_log import QueryLog
from airflow_nova.control.queries.runner import Runner
from airflow_nova.control.queries.saved import SavedQueries
from airflow_nova.control.queries.statements import Statements
from airflow_nova.control.queries.views import Column, QueryResult, with_rows
from airflow_nova.control.queries.warehouses import Warehouses
from airflow_nova.control.replicas import Replicas
from airflow_nova.control.store import Store
from airflow_nova.control.subjects import Subjects
from airflow_nova.control.workers import Workers
from airflow_nova.errors import UnavailableError
from airflow_nova.runtime.query_job import Chunk, Summary, remove_dead_workers_files
from airflow_nova.settings import Settings

_MOST_ROWS = 50_000


class Query:
    """A statement whose whole answer is gathered in memory, for the one request that waits for it."""

    def __init__(self, runner: Runner, caller: Caller, sql: str, source: str, most_rows: int) -> None:
        self._runner = runner
        self._gathered = _Gathered()
        self._execution = runner.start(caller, sql, source, most_rows, self._gathered)
        self.ended = self._execution.ended

    def cancel(self) -> None:
        self._runner.stop(self._execution.id, cancelled())

    def summary(self) -> Summary:
        """Waits for the end, and raises what the statement failed with."""
        outcome = self.ended.result()
        if isinstance(outcome, Failure):
            raise outcome.error
        return outcome

    def as_json(self) -> bytes:
        """A `QueryResult`. Waits and raises as `summary` does."""
        summary = self.summary()
        result = QueryResult(
            columns=[Column(**column._asdict()) for column in summary.columns],
            rows=[],
            row_count=self._execution.row_count,
            truncated=summary.truncated,
            query_id=self._execution.id,
            stats=(summary.stats | {"queryId": summary.engine_id} if summary.engine_id else summary.stats)
            or None,
        )
        return with_rows(result, self._gathered.rows)


class _Gathered:
    def __init__(self) -> None:
        self.rows: list[bytes] = []

    def submitted(self, session: Session, execution: Execution) -> None: ...

    def started(self, execution: Execution) -> None: ...

    def received(self, execution: Execution, chunk: Chunk) -> None:
        self.rows.append(chunk.rows)

    def ended(self, session: Session, execution: Execution, outcome: Summary | Failure) -> None: ...


class Queries:
    def __init__(self, settings: Settings, store: Store, audit: Audit, workers: Workers) -> None:
        self._settings = settings
        self._store = store
        self._workers = workers
        self.subjects = Subjects(settings, store)
        self.replicas = Replicas(store)
        self._runner = Runner(settings, store, workers, self.subjects, self.replicas)
        self.statements = Statements(settings, store, self._runner, self.subjects)
        self.log = QueryLog(store, audit)
        self.saved = SavedQueries(store)
        self.warehouses = Warehouses(store, audit)
        with suppress(UnavailableError):  # The chores make up for it.
            self.replicas.beat()
            self._fail_lost()

    def start(self, caller: Caller, sql: str, source: str, most_rows: int = _MOST_ROWS) -> Query:
        """Queues the statement in the caller's warehouse. `source` labels it in the log and in Trino."""
        return Query(self._runner, caller, sql, source, most_rows)

    def run(self, caller: Caller, sql: str, source: str, most_rows: int = _MOST_ROWS) -> QueryResult:
        """Blocks until the statement has ended. Raises SqlError if it is refused or fails."""
        return QueryResult.model_validate_json(self.start(caller, sql, source, most_rows).as_json())

    def tidy(self) -> None:
        self._fail_lost()
        self.statements.tidy()
        with self._store.write() as session:
            log_lines.expire(session)
        self._workers.retire_idle()
        remove_dead_workers_files(self._settings)

    def _fail_lost(self) -> None:
        with self._store.write() as session:
            for query_id, failure in log_lines.lost(session, self.replicas, self._runner.unfinished).items():
                log_lines.fail(session, query_id, failure)
                fail_statement(session, query_id, failure)

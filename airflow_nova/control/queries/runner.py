"""Takes a statement from its warehouse's queue, through a worker, to its line in the log."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Collection
from contextlib import ExitStack

from airflow_nova.control.caller import Caller
from airflow_nova.control.lineage import record_query
from airflow_nova.control.queries import log_lines
from airflow_nova.control.queries.admission import IDLE_WORKER_BYTES, Admission
from airflow_nova.control.queries.execution import Execution, Failure, Receiver
from airflow_nova.control.queries.keywords import may_write, query_type
from airflow_nova.control.queries.warehouses import warehouse_for
from airflow_nova.control.replicas import Replicas
from airflow_nova.control.store import Store, now
from airflow_nova.control.subjects import Subjects
from airflow_nova.control.workers import Limits, StoppedError, Workers
from airflow_nova.errors import ConfigError, NovaError, SqlError
from airflow_nova.runtime.query_job import Chunk, Request, Summary, run_query
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_MOST_CHARACTERS = 1_000_000
# DuckDB's limit does not cover the libraries, or the batches on their way out.
_HEADROOM_BYTES = 3 * IDLE_WORKER_BYTES
_HEADROOM_FACTOR = 1.25


class Runner:
    """Each statement has a thread of its own, so none waits in the pool that Airflow's routes share."""

    def __init__(
        self, settings: Settings, store: Store, workers: Workers, subjects: Subjects, replicas: Replicas
    ) -> None:
        self._replicas = replicas
        self._subjects = subjects
        self._settings = settings
        self._store = store
        self._workers = workers
        self._admission = Admission()
        self._unfinished: dict[str, Execution] = {}

    def start(self, caller: Caller, sql: str, source: str, most_rows: int, receiver: Receiver) -> Execution:
        if not sql.strip():
            raise SqlError("the statement is empty")
        if len(sql) > _MOST_CHARACTERS or "\0" in sql:
            raise ConfigError(f"the statement must be at most {_MOST_CHARACTERS:,} characters, with no NUL")
        query_id = f"{now():%Y%m%d_%H%M%S}_{secrets.token_hex(6)}"
        with ExitStack() as undo:
            with self._store.write() as session:
                warehouse, server = warehouse_for(session, caller), self._replicas.name
                ticket = self._admission.enter(
                    warehouse, log_lines.unfinished_elsewhere(session, server, warehouse.name)
                )
                undo.callback(self._admission.leave, ticket)
                execution = self._unfinished[query_id] = Execution(
                    query_id, caller, sql, source, most_rows, ticket
                )
                undo.callback(self._unfinished.pop, query_id)
                receiver.submitted(session, execution)
                log_lines.begin(session, execution, server)
            # Whoever gives up waiting must not be able to cancel the future itself.
            execution.ended.set_running_or_notify_cancel()
            threading.Thread(target=self._see_through, args=(execution, receiver), daemon=True).start()
            undo.pop_all()
        return execution

    def unfinished(self, query_id: str) -> Execution | None:
        return self._unfinished.get(query_id)

    def under_way(self) -> list[Execution]:
        return list(self._unfinished.values())

    def stop(self, query_id: str, reason: StoppedError) -> None:
        if execution := self.unfinished(query_id):
            self._admission.stop(execution.ticket, reason)

    def _see_through(self, execution: Execution, receiver: Receiver) -> None:
        outcome = self._outcome(execution, receiver)
        self._admission.leave(execution.ticket)
        try:
            self._record(execution, receiver, outcome)
        except Exception:
            log.exception("The end of query %s could not be recorded", execution.id)
        del self._unfinished[execution.id]
        execution.ended.set_result(outcome)

    def _record(self, execution: Execution, receiver: Receiver, outcome: Summary | Failure) -> None:
        """The one place where what a statement did reaches the store."""
        with self._store.write() as session:
            receiver.ended(session, execution, outcome)
            if isinstance(outcome, Failure):
                log_lines.fail(session, execution.id, outcome, execution.started_at)
            else:
                log_lines.succeed(session, execution, outcome)
                record_query(session, self._settings, execution.id, outcome.lineage)

    def _outcome(self, execution: Execution, receiver: Receiver) -> Summary | Failure:
        try:
            return self._run(execution, receiver)
        except NovaError as error:
            failure, job = Failure.of(error), execution.ticket.job
            is_unsure = job is not None and not job.finished
        except Exception:
            log.exception("Query %s failed", execution.id)
            message = f"the engine failed; the server's log has the cause, under {execution.id}"
            failure, is_unsure = Failure("GENERIC_INTERNAL_ERROR", SqlError(message)), True
        return failure.of_unknown_write() if is_unsure and may_write(query_type(execution.sql)) else failure

    def _unfinished_of(self, query_ids: Collection[str]) -> Collection[str]:
        with self._store.read() as session:
            return log_lines.unfinished_of(session, query_ids)

    def _run(self, execution: Execution, receiver: Receiver) -> Summary:
        caller, ticket, memory = execution.caller, execution.ticket, execution.ticket.warehouse.memory_bytes
        self._admission.wait_for_turn(ticket, self._unfinished_of)
        grant, execution.sight = self._subjects.grant(caller)
        execution.started_at = now()
        receiver.started(execution)
        request = Request(
            self._settings,
            caller.identity,
            execution.source,
            f"{memory >> 20}MiB",
            execution.sql,
            execution.most_rows,
            grant,
            ticket.warehouse.name,
        )
        limits = Limits(ticket.warehouse.time_limit_seconds, int(memory * _HEADROOM_FACTOR) + _HEADROOM_BYTES)
        with self._workers.run(limits, run_query, request) as job:
            self._admission.attach(ticket, job)
            for item in job:
                if isinstance(item, Chunk):
                    execution.row_count += item.row_count
                    execution.byte_count += len(item.rows)
                    receiver.received(execution, item)
                else:
                    summary = item
        return summary

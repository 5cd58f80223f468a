"""Writes the query log."""

from __future__ import annotations

from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update
from sqlalchemy.orm import Session

from airflow_nova.control.queries.execution import Execution, Failure
from airflow_nova.control.queries.keywords import may_write, query_type
from airflow_nova.control.replicas import Replicas
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.queries import QueryRow
from airflow_nova.errors import UnavailableError
from airflow_nova.runtime.query_job import Summary

_KEPT_FOR = timedelta(days=30)
_MOST_LINES = 200_000
# Few enough that other writers hardly wait.
_MOST_DELETED_AT_ONCE = 5000
_TRINO_FIGURES = {
    "planningTimeMillis": "planning_ms",
    "cpuTimeMillis": "cpu_ms",
    "processedRows": "input_rows",
    "processedBytes": "input_bytes",
    "physicalWrittenBytes": "written_bytes",
    "peakMemoryBytes": "peak_memory_bytes",
}
_ELSEWHERE = select(QueryRow.id).where(
    QueryRow.server > "", QueryRow.server != bindparam("server"), QueryRow.warehouse == bindparam("warehouse")
)


def begin(session: Session, execution: Execution, server: str) -> None:
    caller = execution.caller
    line = {
        "id": execution.id,
        "server": server,
        "state": "QUEUED",
        "sub": caller.sub,
        "user": caller.user,
        "user_name": caller.display_name,
        "warehouse": execution.ticket.warehouse.name,
        "source": execution.source,
        "query_type": query_type(execution.sql),
        "created_at": now(),
        "sql": execution.sql,
    }
    session.connection().execute(insert(QueryRow), line)


def succeed(session: Session, execution: Execution, summary: Summary) -> None:
    figures = {
        "cpu_ms": summary.cpu_ms,
        "output_rows": execution.row_count,
        "output_bytes": execution.byte_count,
        "written_rows": summary.written_rows,
    } | {ours: summary.stats[theirs] for theirs, ours in _TRINO_FIGURES.items() if theirs in summary.stats}
    _end(
        session,
        execution.id,
        state="FINISHED",
        started_at=execution.started_at,
        engine_id=summary.engine_id,
        figures=figures,
        tables_read=summary.tables_read,
        tables_written=summary.tables_written,
    )


def fail(session: Session, query_id: str, failure: Failure, started_at: datetime | None = None) -> None:
    _end(
        session,
        query_id,
        state=failure.state,
        started_at=started_at,
        error_code=failure.code,
        error=failure.message,
    )


def unfinished_elsewhere(session: Session, server: str, warehouse: str) -> Collection[str]:
    return session.scalars(_ELSEWHERE, {"server": server, "warehouse": warehouse}).all()


def unfinished_of(session: Session, query_ids: Collection[str]) -> Collection[str]:
    return session.scalars(select(QueryRow.id).where(QueryRow.id.in_(query_ids), QueryRow.server > "")).all()


def lost(
    session: Session, replicas: Replicas, is_running_here: Callable[[str], object]
) -> dict[str, Failure]:
    """The unfinished queries that no process is running any more."""
    failure = Failure(
        "SERVER_SHUTTING_DOWN", UnavailableError("the server stopped before the statement ended")
    )
    unfinished = select(QueryRow.id, QueryRow.server, QueryRow.query_type).where(QueryRow.server > "")
    return {
        query_id: failure.of_unknown_write() if may_write(kind) else failure
        for query_id, server, kind in session.execute(unfinished)
        if not (
            is_running_here(query_id) if server == replicas.name else replicas.is_alive(session, str(server))
        )
    }


def expire(session: Session) -> None:
    newest = session.scalar(select(func.max(QueryRow.number))) or 0
    remove_some(session, QueryRow.created_at < now() - _KEPT_FOR)
    remove_some(session, QueryRow.number <= newest - _MOST_LINES)


def remove_some(session: Session, *conditions: ColumnElement[bool]) -> bool:
    """Of the lines that have ended. Whether there were any."""
    some = select(QueryRow.number).where(*conditions, QueryRow.state != "QUEUED").limit(_MOST_DELETED_AT_ONCE)
    return session.connection().execute(delete(QueryRow).where(QueryRow.number.in_(some))).rowcount > 0


def _end(session: Session, query_id: str, **values: object) -> None:
    ended = {"server": None, "ended_at": now(), **values}
    session.connection().execute(update(QueryRow).filter_by(id=query_id), ended)

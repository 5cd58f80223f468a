"""Statements that are submitted, polled and read in chunks. Only their owner reaches them."""

from __future__ import annotations

from concurrent.futures import Future
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import delete, select, update

from airflow_nova.control.caller import Caller
from airflow_nova.control.queries.execution import Execution, Failure, abandoned, cancelled
from airflow_nova.control.queries.held import Chunks, Holder
from airflow_nova.control.queries.runner import Runner
from airflow_nova.control.queries.views import HeldStatement, Statement, StatementChunk, with_rows
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables.queries import StatementRow
from airflow_nova.control.subjects import Subjects
from airflow_nova.errors import NotFoundError, UnavailableError
from airflow_nova.runtime.query_job import CHUNK_ROWS
from airflow_nova.runtime.rows import csv_text
from airflow_nova.settings import Settings

_SOURCE = "stardelt-api"
_MOST_ROWS = 100_000
_UNFINISHED = ("PENDING", "RUNNING")
_ABANDONED_MINUTES = 5
_FORGOTTEN_AFTER = timedelta(hours=1)


class Statements:
    def __init__(self, settings: Settings, store: Store, runner: Runner, subjects: Subjects) -> None:
        self._subjects = subjects
        self._store = store
        self._runner = runner
        self._chunks = Chunks(settings, store)
        self._parts = self._chunks.parts

    def submit(self, caller: Caller, sql: str, max_rows: int | None) -> Execution:
        most_rows = _MOST_ROWS if max_rows is None else min(max(max_rows, 1), _MOST_ROWS)
        execution = self._runner.start(caller, sql, _SOURCE, most_rows, Holder(self._store, self._parts))
        execution.is_held = True
        return execution

    def first_answer(self, execution: Execution) -> tuple[bool, bytes]:
        """Whether it has ended, and a `Statement` as JSON. If no engine took it, it is not held."""
        outcome = execution.ended.result() if execution.ended.done() else None
        if isinstance(outcome, Failure) and isinstance(outcome.error, UnavailableError):
            self.cancel(execution.caller, execution.id)
            raise outcome.error
        row = self._own(execution.caller, execution.id)
        return row.state not in _UNFINISHED, self._as_json(execution.caller, row)

    def ending(self, caller: Caller, statement_id: str) -> Future[Any] | None:
        """What to wait for, if the statement is the caller's and has yet to end."""
        execution = self._runner.unfinished(statement_id)
        return execution.ended if execution and execution.caller.sub == caller.sub else None

    def runs_elsewhere(self, caller: Caller, statement_id: str) -> bool:
        """Whether it is the caller's, and another server has yet to end it."""
        return (
            not self._runner.unfinished(statement_id) and self._own(caller, statement_id).state in _UNFINISHED
        )

    def get(self, caller: Caller, statement_id: str) -> bytes:
        """A `Statement` as JSON."""
        return self._as_json(caller, self._own(caller, statement_id))

    def all(self, caller: Caller) -> list[HeldStatement]:
        with self._store.read() as session:
            rows = session.scalars(
                select(StatementRow).filter_by(sub=caller.sub).order_by(StatementRow.id)
            ).all()
        return [
            HeldStatement.model_validate(
                _progress(row) | {"idle_seconds": int((now() - row.touched_at).total_seconds())}
            )
            for row in rows
        ]

    def chunk(self, caller: Caller, statement_id: str, number: int) -> bytes:
        """A `StatementChunk` as JSON."""
        rows = self._rows(caller, self._own(caller, statement_id), number)
        return with_rows(StatementChunk(chunk=number, rows=[]), [rows])

    def chunk_as_csv(self, caller: Caller, statement_id: str, number: int) -> str:
        row = self._own(caller, statement_id)
        header = [[column["name"] for column in row.columns]] if number == 0 and row.columns else []
        return csv_text(header + msgspec.json.decode(b"[%b]" % self._rows(caller, row, number)), "\r\n")

    def cancel(self, caller: Caller, statement_id: str) -> None:
        with self._store.write() as session:
            row = session.get(StatementRow, statement_id)
            if row is None or row.sub != caller.sub:
                return
            session.delete(row)
        self._runner.stop(row.id, cancelled())
        self._parts.remove(row.id)

    def stop_cancelled(self) -> None:
        """Those that run here and were cancelled on another server."""
        if running := [each.id for each in self._runner.under_way() if each.is_held]:
            with self._store.read() as session:
                held = set(session.scalars(select(StatementRow.id).where(StatementRow.id.in_(running))))
            for statement_id in set(running) - held:
                self._runner.stop(statement_id, cancelled())

    def tidy(self) -> None:
        with_parts = self._parts.statement_ids()
        with self._store.write() as session:
            session.execute(delete(StatementRow).where(StatementRow.touched_at < now() - _FORGOTTEN_AFTER))
            rows = session.scalars(select(StatementRow)).all()
        for row in rows:
            if now() - row.touched_at > timedelta(minutes=_ABANDONED_MINUTES):
                self._runner.stop(row.id, abandoned(_ABANDONED_MINUTES))
        for statement_id in with_parts - {row.id for row in rows if row.error is None}:
            self._parts.remove(statement_id)

    def _own(self, caller: Caller, statement_id: str) -> StatementRow:
        with self._store.read() as session:
            row = session.get(StatementRow, statement_id)
        if row is None or row.sub != caller.sub:
            raise NotFoundError("no such statement")
        if now() - row.touched_at >= timedelta(seconds=1):
            with self._store.write() as session:
                session.execute(update(StatementRow).filter_by(id=row.id).values(touched_at=now()))
        return row

    def _rows(self, caller: Caller, row: StatementRow, number: int) -> bytes:
        if 0 <= number < _chunks(row):
            rows = self._chunks.read(row.id, number)
            if self._subjects.sight(caller).digest not in ("", self._chunks.sight(row.id)):
                raise NotFoundError("the policies that bind you have changed since it ran; submit it again")
            return rows
        # An answer without rows still has a chunk 0 to ask for, which as CSV is the header.
        if number == 0 and row.state == "SUCCEEDED":
            return b""
        raise NotFoundError("no such chunk" + " yet" * (row.state in _UNFINISHED))

    def _as_json(self, caller: Caller, row: StatementRow) -> bytes:
        view = Statement.model_validate(
            _progress(row)
            | {"columns": row.columns, "chunks": _chunks(row), "error": row.error, "rows": None}
        )
        return (
            with_rows(view, [self._rows(caller, row, 0)])
            if row.state == "SUCCEEDED"
            else view.model_dump_json().encode()
        )


def _progress(row: StatementRow) -> dict[str, Any]:
    return {
        "statement_id": row.id,
        "state": row.state,
        "row_count": row.row_count,
        "truncated": row.truncated,
    }


def _chunks(row: StatementRow) -> int:
    return -(-row.row_count // CHUNK_ROWS)

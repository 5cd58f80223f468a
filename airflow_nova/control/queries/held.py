"""Keeps a submitted statement's state in the store, and its rows in chunks."""

from __future__ import annotations

import time

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from airflow_nova.control.queries.execution import Execution, Failure
from airflow_nova.control.queries.parts import PartFiles, PartRows, Parts
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.queries import StatementRow
from airflow_nova.errors import NotFoundError, RateLimitError
from airflow_nova.providers.engine import Column
from airflow_nova.runtime.query_job import CHUNK_ROWS, Chunk, Summary
from airflow_nova.settings import Settings

_MOST_HELD = 10
_SIGHT = "sight"
_PROGRESS_SECONDS = 0.1


class Chunks:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.parts: Parts = (
            PartRows(store) if store.is_shared else PartFiles(settings.scratch_dir / "statements")
        )

    def read(self, statement_id: str, number: int) -> bytes:
        if (rows := self.parts.read(statement_id, str(number))) is None:
            raise NotFoundError("the statement's rows are gone; submit it again")
        return rows

    def sight(self, statement_id: str) -> str:
        """The digest of what policies hid when the rows were read."""
        return (self.parts.read(statement_id, _SIGHT) or b"").decode()


class Holder:
    """The `Receiver` of one statement. The store counts a chunk only after it is complete."""

    def __init__(self, store: Store, parts: Parts) -> None:
        self._store = store
        self._parts = parts
        self._next_progress = 0.0

    def submitted(self, session: Session, execution: Execution) -> None:
        sub = execution.caller.sub
        if session.scalars(select(func.count()).where(StatementRow.sub == sub)).one() >= _MOST_HELD:
            raise RateLimitError(
                f"you already hold {_MOST_HELD} statements; cancel one (statements_list shows them)"
            )
        session.add(StatementRow(id=execution.id, sub=sub))

    def started(self, execution: Execution) -> None:
        if execution.sight:
            self._parts.write(execution.id, _SIGHT, execution.sight.encode())
        with self._store.write() as session:
            _set(session, execution.id, state="RUNNING")

    def received(self, execution: Execution, chunk: Chunk) -> None:
        self._parts.write(execution.id, str((execution.row_count - 1) // CHUNK_ROWS), chunk.rows)
        if chunk.row_count == CHUNK_ROWS and time.monotonic() > self._next_progress:
            with self._store.write() as session:
                _set(session, execution.id, columns=_plain(chunk.columns), row_count=execution.row_count)
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def ended(self, session: Session, execution: Execution, outcome: Summary | Failure) -> None:
        if isinstance(outcome, Failure):
            fail_statement(session, execution.id, outcome)
            self._parts.remove(execution.id)
            return
        _set(
            session,
            execution.id,
            state="SUCCEEDED",
            columns=_plain(outcome.columns),
            row_count=execution.row_count,
            truncated=outcome.truncated,
        )


def fail_statement(session: Session, statement_id: str, failure: Failure) -> None:
    """The rows so far are dropped, so that nobody takes them for the answer."""
    _set(session, statement_id, state=failure.state, error=failure.message, row_count=0)


def _set(session: Session, statement_id: str, **values: object) -> None:
    """A failure stands, also if the server that was taken for dead comes back and ends the statement."""
    session.execute(update(StatementRow).filter_by(id=statement_id, error=None).values(values))


def _plain(columns: list[Column]) -> list[dict[str, str]]:
    return [column._asdict() for column in columns]

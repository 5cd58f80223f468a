"""Keeps a submitted statement's state in the store, and its rows in the scratch folder."""

from __future__ import annotations

import shutil
import time
from pathlib import Path

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from airflow_nova.control.queries.execution import Execution, Failure
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.queries import StatementRow
from airflow_nova.errors import NotFoundError, RateLimitError
from airflow_nova.providers.engine import Column
from airflow_nova.runtime.query_job import CHUNK_ROWS, Chunk, Summary

_MOST_HELD = 10
_SIGHT = "sight"
_PROGRESS_SECONDS = 0.1


class ChunkFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, statement_id: str, number: int | str, rows: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        (self._folder / statement_id).mkdir(exist_ok=True)
        (self._folder / statement_id / str(number)).write_bytes(rows)

    def read(self, statement_id: str, number: int) -> bytes:
        try:
            return (self._folder / statement_id / str(number)).read_bytes()
        except FileNotFoundError:
            raise NotFoundError("the statement's rows are gone; submit it again") from None

    def sight(self, statement_id: str) -> str:
        """The digest of what policies hid when the rows were read."""
        path = self._folder / statement_id / _SIGHT
        return path.read_text() if path.exists() else ""

    def statement_ids(self) -> set[str]:
        return {path.name for path in self._folder.glob("*")}

    def remove(self, statement_id: str) -> None:
        shutil.rmtree(self._folder / statement_id, ignore_errors=True)


class Holder:
    """The `Receiver` of one statement. The store counts a chunk only after its file is complete."""

    def __init__(self, store: Store, files: ChunkFiles) -> None:
        self._store = store
        self._files = files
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
            self._files.write(execution.id, _SIGHT, execution.sight.encode())
        with self._store.write() as session:
            _set(session, execution.id, state="RUNNING")

    def received(self, execution: Execution, chunk: Chunk) -> None:
        self._files.write(execution.id, (execution.row_count - 1) // CHUNK_ROWS, chunk.rows)
        if chunk.row_count == CHUNK_ROWS and time.monotonic() > self._next_progress:
            with self._store.write() as session:
                _set(session, execution.id, columns=_plain(chunk.columns), row_count=execution.row_count)
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def ended(self, session: Session, execution: Execution, outcome: Summary | Failure) -> None:
        if isinstance(outcome, Failure):
            fail_statement(session, execution.id, outcome)
            self._files.remove(execution.id)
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
    session.execute(update(StatementRow).filter_by(id=statement_id).values(values))


def _plain(columns: list[Column]) -> list[dict[str, str]]:
    return [column._asdict() for column in columns]

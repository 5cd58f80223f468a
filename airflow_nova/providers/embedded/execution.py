"""The life of one statement: the sessions it opens, the lock it waits for, and its cancellation."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from airflow_nova.errors import SqlError
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.embedded.session import Session
from airflow_nova.providers.engine import cancelled
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName

_MOST_INHERITED_PATHS = 5000


class Sessions:
    """Opening DuckDB costs more than a small query, so the last session waits for the next.

    Its files cannot be added to, so its successor takes them over. They are all files that this engine's
    one identity has read, and a statement still names only its own.
    """

    def __init__(self, scratch_dir: Path, memory_limit: str | None) -> None:
        self._scratch_dir = scratch_dir
        self._memory_limit = memory_limit
        self._lock = threading.Lock()
        self._idle: Session | None = None

    def take(self, paths: frozenset[str], for_write: bool) -> Session:
        with self._lock:
            if self._idle and not for_write:
                if paths <= self._idle.paths:
                    session, self._idle = self._idle, None
                    return session
                if len(self._idle.paths) <= _MOST_INHERITED_PATHS:
                    paths |= self._idle.paths
        return Session(paths, self._scratch_dir, self._memory_limit, for_write=for_write)

    def keep(self, session: Session) -> None:
        with self._lock:
            replaced, self._idle = self._idle, session
        if replaced:
            replaced.close()


class Execution:
    def __init__(self, lake: Lake, sessions: Sessions) -> None:
        self.lake = lake
        self._sessions = sessions
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._is_cancelled = False

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            if self._session:
                self._session.cancel()

    def stop_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise cancelled()

    def plan(self) -> Plan:
        return Plan(self.lake, self._first_row)

    def _first_row(self, sql: str) -> tuple[Any, ...]:
        with self.session(self.plan(), for_write=False) as session:
            return session.run(sql)[0]

    @contextmanager
    def session(self, plan: Plan, *, for_write: bool) -> Iterator[Session]:
        session = self._sessions.take(frozenset(plan.paths), for_write)
        with self._lock:
            self._session = session
        is_clean = False
        try:
            self.stop_if_cancelled()
            for name, rows in plan.arrow_views.items():
                session.register(name, rows)
            for name, sql in plan.views.items():
                session.run(f"CREATE TEMP VIEW {name} AS {sql}")
            yield session
            if not for_write:
                with suppress(SqlError):
                    for name in (*plan.views, *plan.arrow_views):
                        session.drop_view(name)
                    is_clean = True
        finally:
            with self._lock:
                self._session = None
            if is_clean and not self._is_cancelled and not session.has_spilled:
                self._sessions.keep(session)
            else:
                session.close()

    def table_lock(self, name: TableName) -> AbstractContextManager[None]:
        """Taken before anything is read, so that a statement which reads its own target loses no update."""
        return self.lake.waiting_for(name, self.stop_if_cancelled)

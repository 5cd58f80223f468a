"""Locks among the lake's writers: of one home, and of all machines that share a catalog on Postgres."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from filelock import FileLock, Timeout

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.disk import make_folder
from airflow_nova.providers.iceberg.catalogs import catalog_database, is_on_postgres
from airflow_nova.settings import Settings

# A machine that vanishes must not keep its locks.
_TAKE = (
    "SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; "
    "SET LOCAL tcp_keepalives_count = 3; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = %s; "
    "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))"
)
# Nor may a writer wait for ever for a server that has vanished.
_KEEPALIVES = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
# Each try costs a connection.
_SHORTEST_WAIT_SECONDS = 1
_sessions: dict[str, Any] = {}
"""By the file of each lock that this process holds."""


class LakeLock:
    """The thread that holds it may take it again."""

    def __init__(self, settings: Settings, key: str) -> None:
        make_folder(settings.lake_dir / "_locks")
        self._settings = settings
        self._key = key
        self._at_home = FileLock(settings.lake_dir / "_locks" / f"{key}.lock", is_singleton=True)

    def acquire(self, timeout: float | None = None) -> ExitStack:
        """Raises filelock's `Timeout`. Leaving what it returns releases the lock."""
        self._at_home.acquire(timeout)
        is_shared = self._settings.objects_location and is_on_postgres(self._settings)
        if is_shared and self._at_home.lock_counter == 1:
            try:
                _sessions[self._at_home.lock_file] = self._locked_session(timeout)
            except BaseException:
                self._at_home.release()
                raise
        held = ExitStack()
        held.callback(self.release)
        return held

    def release(self) -> None:
        if self._at_home.lock_counter == 1 and (session := _sessions.pop(self._at_home.lock_file, None)):
            session.close()
        self._at_home.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def _locked_session(self, timeout: float | None) -> Any:
        import psycopg2
        from psycopg2.errors import LockNotAvailable

        url = catalog_database(self._settings)
        login: dict[str, Any] = {**_KEEPALIVES, **url.translate_connect_args(username="user"), **url.query}
        milliseconds = 0 if timeout is None else int(1000 * max(timeout, _SHORTEST_WAIT_SECONDS))
        try:
            with ExitStack() as undo:
                session = psycopg2.connect(**login)
                undo.callback(session.close)
                session.cursor().execute(_TAKE, [milliseconds, f"nova {self._key}"])
                undo.pop_all()
        except LockNotAvailable:
            raise Timeout(self._key) from None
        except psycopg2.OperationalError as error:
            reason = str(error).partition("\n")[0]
            raise UnavailableError(f"the catalog's database did not answer: {reason}") from None
        return session

"""Connections to Postgres that stop waiting for a server that hangs. libpq would wait for ever.

A slow statement is told from a hung server by whether the server takes a new connection.
"""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg2
from psycopg2 import extensions
from sqlalchemy import URL, Engine, create_engine

_SUSPECT_SECONDS = 2
_LONGEST_WAIT_SECONDS = 120
_REST_SECONDS = 1
_TIMED_OUT = "timeout expired"
_DEFAULTS = {
    "application_name": "nova",
    "client_encoding": "UTF8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}


def watched_engine(url: URL, **pool: int) -> Engine:
    return create_engine(
        "postgresql+psycopg2://",
        creator=_Watchdog(url).connect,
        pool_pre_ping=True,
        use_native_hstore=False,
        **pool,
    )


class _Watchdog:
    def __init__(self, url: URL) -> None:
        given = url.translate_connect_args(username="user", database="dbname")
        self._options: dict[str, Any] = {**_DEFAULTS, **given, **url.query}
        self._waiting: dict[socket.socket, float] = {}
        self._lock = threading.Lock()
        self._is_watching = False
        self._hung_until = 0.0

    def connect(self) -> _Connection:
        connection: _Connection = self._open(connection_factory=_Connection, cursor_factory=_Cursor)
        connection.watchdog = self
        return connection

    @contextmanager
    def waiting_on(self, connection: _Connection) -> Iterator[None]:
        # A copy, as libpq may close its own descriptor and another file be given the number.
        with socket.socket(fileno=socket.dup(connection.fileno())) as line:
            with self._lock:
                self._waiting[line] = time.monotonic()
                if not self._is_watching:
                    self._is_watching = True
                    threading.Thread(target=self._watch, daemon=True).start()
            try:
                yield
            finally:
                with self._lock:
                    del self._waiting[line]

    def _open(self, **factories: Any) -> Any:
        # Those who queued behind one that timed out do not each wait as long again.
        if self._is_hung():
            raise psycopg2.OperationalError(_TIMED_OUT)
        try:
            return psycopg2.connect(**self._options, **factories)
        except psycopg2.OperationalError as error:
            if _TIMED_OUT in str(error):
                self._hung_until = time.monotonic() + _REST_SECONDS
            raise

    def _is_hung(self) -> bool:
        return time.monotonic() < self._hung_until

    def _watch(self) -> None:
        while True:
            time.sleep(_REST_SECONDS)
            with self._lock:
                self._is_watching = bool(self._waiting)
                if not self._waiting:
                    return
                longest = time.monotonic() - min(self._waiting.values())
            if longest > _SUSPECT_SECONDS:
                with suppress(psycopg2.OperationalError):
                    self._open().close()
                self._cut(_SUSPECT_SECONDS if self._is_hung() else _LONGEST_WAIT_SECONDS)

    def _cut(self, waited_seconds: float) -> None:
        with self._lock:
            for line, since in self._waiting.items():
                if time.monotonic() - since > waited_seconds:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)


class _Connection(extensions.connection):
    watchdog: _Watchdog

    def commit(self) -> None:
        with self.watchdog.waiting_on(self):
            super().commit()

    def rollback(self) -> None:
        with self.watchdog.waiting_on(self):
            super().rollback()


class _Cursor(extensions.cursor):
    connection: Any

    def execute(self, query: Any, vars: Any = None) -> None:
        with self.connection.watchdog.waiting_on(self.connection):
            super().execute(query, vars)

    def executemany(self, query: Any, vars_list: Any) -> None:
        with self.connection.watchdog.waiting_on(self.connection):
            super().executemany(query, vars_list)

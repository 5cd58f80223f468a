"""Keeps a source's sessions open between uses."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pymysql
from pymysql.connections import Connection as Session

from airflow_nova.providers.mysql.sessions import connect, translated
from airflow_nova.resources.connection import Connection


class Pool:
    def __init__(self, connection: Connection) -> None:
        self.subject = f"connection {connection.name}"
        self._connection = connection
        self._idle: list[Session] = []

    @contextmanager
    def session(self, subject: str | None = None) -> Iterator[Session]:
        """The driver's errors leave as Nova's. A session that is closed meanwhile is not kept."""
        session = self._take()
        try:
            with translated(subject or self.subject):
                yield session
        except BaseException:
            discard(session)
            raise
        # Nothing was written, so a session lost this late fails nothing.
        with suppress(pymysql.Error):
            session.query("ROLLBACK AND NO CHAIN")
            self._idle.append(session)

    def close(self) -> None:
        while self._idle:
            discard(self._idle.pop())

    def _take(self) -> Session:
        while self._idle:
            with suppress(pymysql.Error):  # The server or a firewall may have ended it meanwhile.
                session = self._idle.pop()
                session.ping()
                return session
        return connect(self._connection)


def discard(session: Session) -> None:
    if session.open:
        session.close()

"""The API servers that use one store: which are alive, and which does the chores."""

from __future__ import annotations

import os
import secrets
import time
from contextlib import suppress
from datetime import timedelta
from functools import cache

import psutil
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables.servers import ServerRow

BEAT_SECONDS = 2
SILENCE = timedelta(seconds=30)
"""A server that has not been heard of for so long counts as stopped."""
_STEADY_SECONDS = 5 * BEAT_SECONDS


class Replicas:
    """Servers that share a store beat in it. On one machine, a look at the process tells at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._shared_name = secrets.token_hex(8)
        self._is_first = False
        self._last_beat = self._steady_since = float("-inf")

    @property
    def name(self) -> str:
        return self._shared_name if self._store.is_shared else _own_name(os.getpid())

    @property
    def is_leader(self) -> bool:
        """For a moment two may both think so. It spares work; what keeps a chore safe is the store."""
        is_heard = time.monotonic() - self._last_beat < SILENCE.total_seconds()
        return not self._store.is_shared or (self._is_first and is_heard)

    def beat(self) -> None:
        if not self._store.is_shared:
            return
        with self._store.write_apart() as session:
            session.merge(ServerRow(name=self.name, seen_at=now()))
        moment = time.monotonic()
        if moment - self._last_beat > _STEADY_SECONDS:
            self._steady_since = moment
        self._last_beat = moment
        with self._store.write_apart() as session:
            # After an outage of the store all have been silent, and the others need time to be heard again.
            if moment - self._steady_since >= _STEADY_SECONDS:
                session.execute(delete(ServerRow).where(ServerRow.seen_at < now() - SILENCE))
            first = session.scalar(
                select(ServerRow.name).order_by(ServerRow.joined_at, ServerRow.name).limit(1)
            )
        self._is_first = first == self.name

    def leave(self) -> None:
        with self._store.write_apart() as session:
            session.execute(delete(ServerRow).filter_by(name=self.name))
        self._is_first = False

    def is_alive(self, session: Session, name: str) -> bool:
        if self._store.is_shared:
            return session.get(ServerRow, name) is not None
        with suppress(psutil.Error):
            return _name(int(name.partition("@")[0])) == name
        return False


def _name(pid: int) -> str:
    """A process id alone may have been given out again."""
    return f"{pid}@{psutil.Process(pid).create_time():.0f}"


_own_name = cache(_name)

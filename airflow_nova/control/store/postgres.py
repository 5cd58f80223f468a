"""The store as a schema of a Postgres database, which several servers share.

Every setting and lock lasts for one transaction, so no session has a state of its own.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from weakref import WeakValueDictionary

from sqlalchemy import URL, Connection, event, func, make_url, select
from sqlalchemy.schema import CreateSchema

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.watchdog import watched_engine

SCHEMA = "nova"
_BUSY_SECONDS = 30
# The first halves of the locks' keys: "nova" in ASCII, and the next number.
_WRITERS, _NAMED = 0x6E6F7661, 0x6E6F7662
_READ = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL search_path = {SCHEMA}"
# A server that freezes or is cut off loses its locks.
_WRITE = (
    f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = {SCHEMA}; "
    f"SET LOCAL lock_timeout = '{_BUSY_SECONDS}s'; SET LOCAL idle_in_transaction_session_timeout = '120s'; "
    "SET LOCAL tcp_keepalives_idle = 5; SET LOCAL tcp_keepalives_interval = 2; "
    "SET LOCAL tcp_keepalives_count = 3"
)
_BEGIN = {
    None: _READ,
    "apart": _WRITE,
    "in turn": f"{_WRITE}; SELECT pg_advisory_xact_lock({_WRITERS}, 0)",
}


def postgres_url(address: str, credential: str) -> URL:
    if not re.fullmatch(r"postgres(ql)?://[^/:]*(:\d+)?/.+", address):
        raise ConfigError("[nova] store_url is not of the form postgresql://host/database")
    user, _, password = credential.partition(":")
    return make_url(address).set("postgresql", user or None, password or None)


class Postgres:
    is_shared = True

    def __init__(self, url: URL) -> None:
        self.engine = watched_engine(url, pool_size=10, max_overflow=30, pool_timeout=10)
        event.listen(self.engine, "begin", _begin)
        self._queues: WeakValueDictionary[str | None, threading.RLock] = WeakValueDictionary()
        self._finding_queue = threading.Lock()

    def queue_to_write(self) -> AbstractContextManager[None]:
        return self._queue(None)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with self._queue(name), self.engine.execution_options(writes="apart").connect() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_NAMED, func.hashtext(name))))
            yield

    def make_room(self, connection: Connection) -> None:
        # Even with IF NOT EXISTS, creating it takes a privilege that the schema's owner may lack.
        if not connection.dialect.has_schema(connection, SCHEMA):
            connection.execute(CreateSchema(SCHEMA))

    @contextmanager
    def _queue(self, name: str | None) -> Iterator[None]:
        """This process's threads wait here, and leave the connections to the one whose turn it is."""
        with self._finding_queue:
            queue = self._queues.setdefault(name, threading.RLock())
        if not queue.acquire(timeout=_BUSY_SECONDS):
            raise UnavailableError("the store is busy with another write; try again")
        try:
            yield
        finally:
            queue.release()


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(_BEGIN[connection.get_execution_options().get("writes")])

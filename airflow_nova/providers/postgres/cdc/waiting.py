"""Waits in short turns, so that a signal gets through and nobody queues behind Nova."""

from __future__ import annotations

import time
from collections.abc import Iterator

from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.postgres import reads
from airflow_nova.providers.postgres.catalog import value_of
from airflow_nova.providers.postgres.cdc.tables import FollowedTable

_LONGEST_PAUSE_SECONDS = 0.5
_WRITERS = """ARRAY(
    SELECT virtualtransaction FROM pg_locks JOIN pg_database d ON d.oid = database
    WHERE datname = current_database() AND relation = ANY (%s::oid[])
      AND mode = 'RowExclusiveLock' AND granted)
"""


def turns(problem: str) -> Iterator[int]:
    deadline, turn = time.monotonic() + reads.LOCK_PATIENCE_SECONDS, 0
    while time.monotonic() < deadline:
        yield turn
        turn += 1
        time.sleep(min(0.005 * turn, _LONGEST_PAUSE_SECONDS))
    raise UnavailableError(f"{problem}; run again later")


def wait_for_writers(cursor: Cursor, followed: FollowedTable) -> None:
    """Those that write the table now, not those that begin meanwhile."""
    oids = [member.oid for member in followed.members]
    waiting: set[str] = set()
    for turn in turns(f"{followed.table.label}: a transaction that wrote to it is still open"):
        writers = set(value_of(cursor, _WRITERS, oids))
        waiting = waiting & writers if turn else writers
        if not waiting:
            return

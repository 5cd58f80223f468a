"""Nova's replication slots. Each has the name of its publication, whose comment says who reads it."""

from __future__ import annotations

import hashlib
import json
from contextlib import closing, suppress
from typing import NamedTuple

from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConflictError, NotFoundError, NovaError
from airflow_nova.providers.change_log import Follower
from airflow_nova.providers.postgres import catalog
from airflow_nova.providers.postgres.sessions import Sessions
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.names import quote_identifier

_SLOTS = """
SELECT name, obj_description(p.oid, 'pg_publication'), slot_name IS NOT NULL,
       coalesce(active, false) OR EXISTS (
           SELECT FROM pg_locks JOIN pg_database d ON d.oid = pg_locks.database
           WHERE datname = current_database() AND locktype = 'advisory' AND pid <> pg_backend_pid()
             AND (classid, objid, objsubid) = (%(space)s::oid, hashtext(name)::oid, 2)),
       coalesce(to_jsonb(s) ->> 'wal_status' = 'lost', false)
           OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
       (confirmed_flush_lsn - '0/0')::int8,
       coalesce(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
                - restart_lsn, 0)::int8
FROM (SELECT * FROM pg_replication_slots WHERE database = current_database()) s
FULL JOIN pg_publication p ON pubname = slot_name,
LATERAL (SELECT coalesce(slot_name, pubname)::text) n (name)
WHERE name ~ '^nova_[a-z0-9]{1,24}_[0-9a-f]{8}$' ORDER BY name
"""
_LOCK_SPACE = int.from_bytes(b"nova")


class Slot(NamedTuple):
    name: str
    follower: Follower
    """Who read it last; where Nova does not manage the publication, who made it, with no label."""
    exists: bool
    """False where only the publication does."""
    is_active: bool
    is_invalid: bool
    """The server has given up the log that it needs."""
    confirmed: int | None
    retained_bytes: int

    def is_for(self, database: str, schema: str) -> bool:
        return self.name.endswith(_source_mark(database, schema))


class DatabaseSlots(NamedTuple):
    identity: str
    name: str
    slots: list[Slot]


def slot_name(follower: Follower, database: str, schema: str) -> str:
    return f"nova_{follower.name}_{_source_mark(database, schema)}"


def find_slots(cursor: Cursor) -> dict[str, Slot]:
    cursor.execute(_SLOTS, {"space": _LOCK_SPACE})
    return {name: Slot(name, _follower(name, comment), *facts) for name, comment, *facts in cursor}


def describe_follower(cursor: Cursor, slot: str, follower: Follower) -> None:
    comment = json.dumps({"follower": follower.name, "destination": follower.label})
    cursor.execute(f"COMMENT ON PUBLICATION {quote_identifier(slot)} IS %s", [comment])


def try_to_claim(cursor: Cursor, slot: str) -> bool:
    """Until the transaction ends. The session of a killed run may go on decoding for a while."""
    cursor.execute(
        "SELECT pg_try_advisory_xact_lock(%(space)s, hashtext(%(slot)s)) "
        "AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = %(slot)s AND active)",
        {"space": _LOCK_SPACE, "slot": slot},
    )
    return cursor.fetchall()[0][0]


def mark_restart_point(sessions: Sessions) -> None:
    """A slot lets go of the log up to such a point, and Postgres makes one at most every 15 seconds.

    Creating a slot makes one at once, with no further privilege. It need not succeed for that.
    """
    with suppress(NovaError), sessions.transaction("READ COMMITTED", sessions.subject) as cursor:
        cursor.execute("SET LOCAL lock_timeout = '1ms'; SET LOCAL statement_timeout = '1s'")
        cursor.execute(
            "SELECT pg_drop_replication_slot(slot_name) "
            "FROM pg_create_logical_replication_slot('nova_' || pg_backend_pid(), 'pgoutput', true)"
        )


def drop(cursor: Cursor, slot: str) -> None:
    """The slot goes first: it cannot be read past a time when its publication was missing."""
    cursor.execute(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
        "WHERE slot_name = %s AND database = current_database()",
        [slot],
    )


def list_slots(connection: Connection) -> DatabaseSlots:
    with (
        closing(Sessions(connection)) as sessions,
        sessions.transaction("READ COMMITTED", sessions.subject) as cursor,
    ):
        name = catalog.value_of(cursor, "current_database()")
        return DatabaseSlots(catalog.identity(cursor), name, list(find_slots(cursor).values()))


def drop_slot(connection: Connection, name: str) -> None:
    with closing(Sessions(connection)) as sessions, sessions.writing(sessions.subject) as cursor:
        if name not in find_slots(cursor):
            raise NotFoundError(f"connection {connection.name} has no slot {name}; see `nova slot list`")
        if not try_to_claim(cursor, name):
            raise ConflictError(f"a load is reading the slot {name}; drop it when that has ended")
        drop(cursor, name)
        cursor.execute(f"DROP PUBLICATION IF EXISTS {quote_identifier(name)}")


def _source_mark(database: str, schema: str) -> str:
    """All the databases of a server draw on the same names."""
    return hashlib.sha256(f"{database}.{schema}".encode()).hexdigest()[:8]


def _follower(slot: str, comment: str | None) -> Follower:
    try:
        said = json.loads(comment or "")
        return Follower(str(said["follower"]), str(said["destination"]))
    except (ValueError, KeyError, TypeError):
        return Follower(slot.split("_")[1], "")

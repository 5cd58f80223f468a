"""Keeps a publication in step with the tables of a load, or checks one that the user manages."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import psycopg2
from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError
from airflow_nova.providers.postgres.catalog import value_of
from airflow_nova.providers.postgres.cdc.tables import GENERATED_SINCE, FollowedTable
from airflow_nova.providers.postgres.cdc.waiting import turns, wait_for_writers
from airflow_nova.providers.postgres.reads import checked_filter
from airflow_nova.resources.names import quote_identifier

_FILTERS_SINCE = 15_0000
_WRITERS_HELD_UP = "250ms"

_ENTRIES = """
SELECT c.oid, greatest(p.oid, c.oid, r.oid, {schema_entry}),
       to_jsonb(t) ->> 'rowfilter', to_jsonb(t) -> 'attnames'
FROM pg_publication p JOIN pg_publication_tables t USING (pubname)
JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
LEFT JOIN pg_publication_rel r ON (prpubid, prrelid) = (p.oid, c.oid)
WHERE pubname = %s
"""
_SCHEMA_ENTRY = "(SELECT oid FROM pg_publication_namespace WHERE (pnpubid, pnnspid) = (p.oid, n.oid))"
_LISTED = """
SELECT prrelid, prrelid::regclass::text, ARRAY(
    SELECT attname::text FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE (classid, objid) = (r.tableoid, r.oid))
FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE pubname = %s
"""


class Entry(NamedTuple):
    """A table whose changes are published under its own name."""

    newest_oid: int
    """Rises when the table, its entry or the publication is made anew."""
    filter: str | None
    columns: list[str] | None


class Listed(NamedTuple):
    sql: str
    filter_columns: list[str]


class Publication:
    def __init__(self, name: str) -> None:
        self.name = name
        self._sql = quote_identifier(name)

    def settings(self, cursor: Cursor) -> dict[str, object] | None:
        return value_of(cursor, "(SELECT to_jsonb(p) FROM pg_publication p WHERE pubname = %s)", self.name)

    def check_actions(self, settings: dict[str, object]) -> None:
        if not all(settings[f"pub{action}"] for action in ("insert", "update", "delete", "truncate")):
            raise ConfigError(
                f"the publication {self.name} leaves out some kinds of change; run "
                f"ALTER PUBLICATION {self._sql} SET (publish = 'insert, update, delete, truncate')"
            )

    def entries(self, cursor: Cursor) -> dict[int, Entry]:
        has_schemas = cursor.connection.server_version >= _FILTERS_SINCE
        cursor.execute(_ENTRIES.format(schema_entry=_SCHEMA_ENTRY if has_schemas else "NULL"), [self.name])
        return {oid: Entry(*facts) for oid, *facts in cursor}

    def listed(self, cursor: Cursor) -> dict[int, Listed]:
        cursor.execute(_LISTED, [self.name])
        return {oid: Listed(*facts) for oid, *facts in cursor}

    def create(self, cursor: Cursor) -> None:
        has_generated = cursor.connection.server_version >= GENERATED_SINCE
        generated = ", publish_generated_columns = stored" if has_generated else ""
        cursor.execute(f"CREATE PUBLICATION {self._sql} WITH (publish_via_partition_root{generated})")

    def remove(self, cursor: Cursor, tables: Collection[str]) -> None:
        cursor.execute(f"ALTER PUBLICATION {self._sql} DROP TABLE {', '.join(f'ONLY {t}' for t in tables)}")

    def add(self, cursor: Cursor, followed: FollowedTable, is_listed: bool, is_being_read: bool) -> None:
        """The caller commits. `is_being_read` says that a slot reads this publication already."""
        table, root = followed.table, followed.members[0]
        if not root.is_owned:
            raise ConfigError(
                f"{table.label}: only its owner may publish it; make the connection's user a member of the "
                "owner's role, or publish it yourself and set `config: {publication: NAME}`"
            )
        cursor.execute("SAVEPOINT unlocked")
        for _ in turns(f"{table.label}: its writers never paused for it to be published"):
            if is_being_read:
                wait_for_writers(cursor, followed)
            if is_listed:
                self.remove(cursor, [table.sql])
            self._add(cursor, followed)
            if not is_being_read or _lock_out_writers(cursor, table.sql):
                return
            cursor.execute("ROLLBACK TO unlocked")

    def _add(self, cursor: Cursor, followed: FollowedTable) -> None:
        table, where = followed.table, followed.options.where
        if not where:
            cursor.execute(f"ALTER PUBLICATION {self._sql} ADD TABLE ONLY {table.sql}")
            return
        if cursor.connection.server_version < _FILTERS_SINCE:
            raise ConfigError(f"{table.label}: `where` with `replication: cdc` needs Postgres 15; remove it")
        condition = checked_filter(cursor, table.label, table.sql, where)
        try:
            cursor.execute(f"ALTER PUBLICATION {self._sql} ADD TABLE ONLY {table.sql} WHERE {condition}")
        except (errors.FeatureNotSupported, psycopg2.ProgrammingError) as error:
            raise ConfigError(
                f"{table.label}: Postgres cannot apply this `where` to its log: "
                f"{error.diag.message_detail or error.diag.message_primary} "
                "Compare the row's own columns with constants"
            ) from None
        if hazard := filter_hazard(followed, self.listed(cursor)[followed.oid]):
            raise ConfigError(f"{table.label}: {hazard}")


def filter_hazard(followed: FollowedTable, listed: Listed) -> str | None:
    for member in followed.members:
        if not member.identifies(listed.filter_columns):
            return (
                "`where` reads a column outside the replica identity, so Postgres would refuse updates on "
                f"the table once published; run ALTER TABLE {member.sql} REPLICA IDENTITY FULL"
            )
    return None


def has_same_filter(cursor: Cursor, followed: FollowedTable, entry: Entry) -> bool:
    table, where = followed.table, followed.options.where
    if not where or not entry.filter:
        return not where and not entry.filter
    condition = checked_filter(cursor, table.label, table.sql, where)
    # The planner spells both in one way.
    cursor.execute(f"EXPLAIN (VERBOSE, FORMAT JSON) SELECT {condition}, {entry.filter} FROM ONLY {table.sql}")
    wanted, published = cursor.fetchall()[0][0][0]["Plan"]["Output"]
    return wanted == published


def _lock_out_writers(cursor: Cursor, table: str) -> bool:
    """A transaction that writes the table on both sides of its publishing can hide later changes."""
    try:
        cursor.execute(f"SET LOCAL lock_timeout = '{_WRITERS_HELD_UP}'; LOCK TABLE {table} IN SHARE MODE")
    except errors.LockNotAvailable:
        return False
    return True

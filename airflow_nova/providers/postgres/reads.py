"""Plans the read of a table: its columns, and the parts that share one snapshot."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import psycopg2
import pyarrow as pa
from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError
from airflow_nova.providers.postgres import catalog, splits
from airflow_nova.providers.postgres.columns import plan_columns
from airflow_nova.providers.postgres.scan import Scan
from airflow_nova.providers.postgres.sessions import Sessions
from airflow_nova.providers.source import Range, TableRead
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import quote_identifier

LOCK_PATIENCE_SECONDS = 300
_RANGE_SCANS_SINCE = 14_0000


@dataclass(frozen=True)
class Table:
    sessions: Sessions
    schema: str
    name: str
    money_scale: int
    cut: Collection[int]
    """Children by inheritance that are loaded as tables of their own, and so left out of this one."""

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return f"{quote_identifier(self.schema)}.{quote_identifier(self.name)}"

    def plan(self, cursor: Cursor, snapshot: str, options: TableOptions, within: Range | None) -> TableRead:
        """The cursor's transaction has locked the table, and only then was `snapshot` exported."""
        label, name = self.label, self.sql
        cursor.execute(
            "SELECT oid, has_table_privilege(oid, 'SELECT'), pg_get_viewdef(oid) "
            "FROM (SELECT %s::regclass::oid) t",
            [name],
        )
        [(oid, has_whole_grant, definition)] = cursor.fetchall()
        attributes = {attribute.name: attribute for attribute in catalog.attributes(cursor, [oid])[oid]}
        columns = plan_columns(label, list(attributes.values()), options, self.money_scale)
        conditions = [checked_filter(cursor, label, name, options.where)] if options.where else []
        if within:
            if within.column not in attributes:
                raise ConfigError(f"{label} has no column {within.column}; choose another `cursor`")
            conditions.append(splits.range_condition(cursor, within, attributes[within.column].is_nullable))

        members = catalog.members(cursor, oid, self.cut)
        has_ctid = has_whole_grant and all(member.kind in "rpm" for member in members)
        can_split = has_ctid and cursor.connection.server_version >= _RANGE_SCANS_SINCE
        ranges = splits.by_pages(members) if can_split else [[]]
        if len(members) == 1:
            name = f"ONLY {name}"
        elif len(ranges) > 1 or any(member.has_cut_child for member in members):
            # This also keeps a partition that is attached meanwhile out of the later ranges.
            conditions.append(f"tableoid IN ({', '.join(str(member.oid) for member in members)})")
        if within and len(ranges) > 1:
            ranges = splits.by_index(cursor, within.column, _rows_sql(name, conditions)) or ranges

        key, names = catalog.primary_key(attributes.values()), [column.name for column in columns]
        row_name = key if key and set(names) >= set(key) else ["ctid"] if has_ctid else []
        counted = sum(member.rows for member in members if member.kind != "p" and member.rows > 0)
        revision = repr([oid, definition, *(attributes[name].version for name in names)])
        return TableRead(
            schema=pa.schema(column.field for column in columns),
            parts=[
                Scan(self.sessions, snapshot, label, columns, row_name, _rows_sql(name, conditions + part))
                for part in ranges
            ],
            estimated_rows=round(counted) if counted and not options.where else None,
            key=key,
            revision=hashlib.sha256(revision.encode()).hexdigest()[:16],
        )


def lock(cursor: Cursor, name: str) -> None:
    """Waits in short turns, because the driver does not let a signal through while it waits."""
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    cursor.execute("SAVEPOINT unlocked")
    while True:
        try:
            # Unlike LOCK TABLE, this works on materialized views and with grants on single columns.
            cursor.execute(f"SELECT FROM {name} LIMIT 0; RELEASE unlocked")
            return
        except errors.LockNotAvailable:
            if time.monotonic() > deadline:
                raise
            cursor.execute("ROLLBACK TO unlocked")


def checked_filter(cursor: Cursor, label: str, name: str, where: str) -> str:
    """Only a single condition is valid both bare and in brackets, so it cannot escape its page range."""
    if ";" in where:
        raise ConfigError(f"{label}: `where` has a semicolon; remove it, or inside text write chr(59)")
    try:
        for condition in (f"(\n{where}\n)", where):
            cursor.execute(f"EXPLAIN SELECT FROM {name} WHERE {condition}")
    except (psycopg2.ProgrammingError, psycopg2.DataError) as error:
        raise ConfigError(
            f"{label}: `where` is refused by Postgres: {error.diag.message_primary}; "
            "write one condition, with the source's own column names"
        ) from None
    return f"(\n{where}\n)"


def _rows_sql(name: str, conditions: Sequence[str]) -> str:
    return f"FROM {name} WHERE {' AND '.join(conditions) or 'true'}"

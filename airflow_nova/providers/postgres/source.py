"""Plans the read of a table: its columns, one snapshot, and the page ranges that share the work."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise

import psycopg2
import pyarrow as pa
from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.connectors.configs import PostgresSourceConfig
from airflow_nova.providers.postgres import catalog
from airflow_nova.providers.postgres.columns import plan_column
from airflow_nova.providers.postgres.scan import Scan
from airflow_nova.providers.postgres.sessions import Sessions
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.resources.names import quote_identifier

RANGE_BYTES = 32 * 2**20
MAX_RANGES = 256
LOCK_PATIENCE_SECONDS = 300
_RANGE_SCANS_SINCE = 14_0000


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: PostgresSourceConfig
) -> Iterator[PostgresSource]:
    schema = options.schema_name or "public"
    with closing(Sessions(connection)) as sessions:
        with sessions.transaction("READ COMMITTED", f"connection {connection.name}") as cursor:
            relations = catalog.relations(cursor, schema, connection.name)
            money_scale = catalog.value_of(cursor, "scale(0::money::numeric)")
        yield PostgresSource(sessions, schema, relations, money_scale)


class PostgresSource:
    def __init__(
        self, sessions: Sessions, schema: str, relations: dict[str, catalog.Relation], money_scale: int
    ) -> None:
        self._sessions = sessions
        self._schema = schema
        self._relations = relations
        self._money_scale = money_scale
        self.select(self.discover())

    def discover(self) -> list[str]:
        return [name for name, r in self._relations.items() if r.kind in "rp" and not r.is_covered]

    def nameable(self) -> list[str]:
        return list(self._relations)

    def select(self, tables: Collection[str]) -> None:
        self._selected = [self._relations[table].oid for table in tables]

    @contextmanager
    def read(self, table: str, options: TableOptions) -> Iterator[TableRead]:
        label = f"{self._schema}.{table}"
        if table not in self._relations:
            raise ConfigError(f"{label} does not exist; check its name and `schema`")
        with self._sessions.transaction("READ COMMITTED", label) as cursor:
            yield self._plan(cursor, table, label, options)

    def _plan(self, cursor: Cursor, table: str, label: str, options: TableOptions) -> TableRead:
        name = f"{quote_identifier(self._schema)}.{quote_identifier(table)}"
        # The snapshot must follow the lock: to an older one, a table truncated meanwhile looks empty.
        _lock(cursor, name)
        snapshot = catalog.value_of(cursor, "pg_export_snapshot()")
        oid = catalog.value_of(cursor, "%s::regclass::oid", name)
        attributes = catalog.attributes(cursor, oid)
        chosen = choose_columns(label, [attribute.name for attribute in attributes], options)
        columns = [plan_column(a, chosen[a.name], self._money_scale) for a in attributes if a.name in chosen]
        conditions = [_checked_filter(cursor, label, name, options.where)] if options.where else []

        # A child by inheritance that is loaded as a table of its own is left out of its parent.
        members = catalog.members(cursor, oid, self._selected if self._relations[table].kind == "r" else [])
        has_ctid = all(member.kind in "rpm" for member in members) and catalog.value_of(
            cursor, "has_table_privilege(%s::oid, 'SELECT')", oid
        )
        can_split = has_ctid and cursor.connection.server_version >= _RANGE_SCANS_SINCE
        ranges = _page_ranges(members) if can_split else [[]]
        if len(members) == 1:
            name = f"ONLY {name}"
        elif len(ranges) > 1 or any(member.has_cut_child for member in members):
            # This also keeps a partition that is attached meanwhile out of the later ranges.
            conditions.append(f"tableoid IN ({', '.join(str(member.oid) for member in members)})")

        key = [attribute.name for attribute in attributes if attribute.is_key]
        row_name = key if key and chosen.keys() >= set(key) else ["ctid"] if has_ctid else []
        counted = sum(member.rows for member in members if member.kind != "p" and member.rows > 0)
        return TableRead(
            schema=pa.schema((column.name, column.type) for column in columns),
            parts=[
                Scan(self._sessions, snapshot, label, columns, row_name, _rows_sql(name, conditions + pages))
                for pages in ranges
            ],
            estimated_rows=round(counted) if counted and not options.where else None,
            key=key,
        )


def _lock(cursor: Cursor, name: str) -> None:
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


def _checked_filter(cursor: Cursor, label: str, name: str, where: str) -> str:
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


def _page_ranges(members: Sequence[catalog.Member]) -> list[list[str]]:
    """Conditions that each row meets exactly one set of. A range covers those pages of every partition."""
    pages = max(member.pages for member in members)
    count = min(math.ceil(sum(member.bytes for member in members) / RANGE_BYTES), MAX_RANGES, pages)
    cuts = [f"'({pages * index // count},0)'" for index in range(1, count)]
    return [
        [f"ctid {operator} {cut}" for operator, cut in ((">=", low), ("<", high)) if cut]
        for low, high in pairwise([None, *cuts, None])
    ]


def _rows_sql(name: str, conditions: Sequence[str]) -> str:
    return f"FROM {name} WHERE {' AND '.join(conditions) or 'true'}"

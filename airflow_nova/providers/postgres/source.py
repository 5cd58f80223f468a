"""One schema of a Postgres database, as a source."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from datetime import date

from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.change_log import ChangeLog, Follower, Position
from airflow_nova.providers.connectors.configs import PostgresSourceConfig
from airflow_nova.providers.postgres import catalog
from airflow_nova.providers.postgres.columns import describe_column
from airflow_nova.providers.postgres.reads import Table, lock
from airflow_nova.providers.postgres.sessions import Sessions
from airflow_nova.providers.postgres.writers import Writers
from airflow_nova.providers.source import Bound, Range, SourceColumn, TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import DEFAULT_LOOKBACK_SECONDS, SourceOptions, TableOptions
from airflow_nova.resources.names import quote_identifier

_SINK_TABLES = ("_nova_loads", "_nova_stage_")
"""What Nova keeps in a schema that it loads into."""


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: PostgresSourceConfig
) -> Iterator[PostgresSource]:
    with closing(Sessions(connection)) as sessions:
        with sessions.transaction("READ COMMITTED", sessions.subject) as cursor:
            source = PostgresSource(sessions, cursor, options.schema_name or "public", config)
        yield source


class PostgresSource:
    part_modules = (f"{__package__}.binary_values",)

    def __init__(self, sessions: Sessions, cursor: Cursor, schema: str, config: PostgresSourceConfig) -> None:
        self._sessions = sessions
        self._schema = schema
        self._config = config
        self._writers = Writers(cursor)
        self._relations = catalog.relations(cursor, schema, sessions.subject)
        self._money_scale = catalog.value_of(cursor, "scale(0::money::numeric)")
        self._snapshots: dict[str, str] = {}
        self.identity = f"postgresql:{catalog.identity(cursor)}/{schema}"
        self.select(self.discover())

    def discover(self) -> list[str]:
        tables = [name for name, r in self._relations.items() if r.kind in "rp" and not r.is_covered]
        return [name for name in tables if not name.startswith(_SINK_TABLES)]

    def nameable(self) -> list[str]:
        return list(self._relations)

    def select(self, tables: Collection[str]) -> None:
        self._selected = [self._relations[table].oid for table in tables]

    def size(self, table: str) -> int:
        return self._relation(table).bytes

    def describe(self, tables: Collection[str]) -> dict[str, list[SourceColumn]]:
        oids = {table: self._relation(table).oid for table in tables}
        with self._sessions.transaction("READ COMMITTED", self._sessions.subject) as cursor:
            attributes = catalog.attributes(cursor, set(oids.values()))
            cursor.execute("SELECT oid FROM pg_class WHERE relreplident = 'f'")
            whole = {oid for (oid,) in cursor}
        return {
            table: [describe_column(each)._replace(is_logged_whole=oid in whole) for each in attributes[oid]]
            for table, oid in oids.items()
        }

    def bounds(self, table: str, column: str) -> tuple[Bound, Bound] | None:
        """While the table is being read, of the rows that the read sees."""
        found, name = self._table(table), quote_identifier(column)
        with self._sessions.transaction("REPEATABLE READ", found.label) as cursor:
            if snapshot := self._snapshots.get(table):
                cursor.execute("SET TRANSACTION SNAPSHOT %s", [snapshot])
            cursor.execute(f"SELECT min({name}), max({name}), max({name})::text FROM {found.sql}")
            try:
                [(low, high, spelt)] = cursor.fetchall()
            except ValueError:
                spelt = "infinity"
        if spelt == "infinity":
            raise DataError(
                f"{found.label}, column {column}: a cursor must lie in the years 1 to {date.max.year}; "
                "fix the values outside them, or choose another `cursor`"
            )
        return None if spelt is None else (low, high)

    @contextmanager
    def read(self, table: str, options: TableOptions, within: Range | None = None) -> Iterator[TableRead]:
        found = self._table(table)
        with self._sessions.transaction("READ COMMITTED", found.label) as cursor:
            # The snapshot must follow the lock: to an older one, a table truncated meanwhile looks empty.
            lock(cursor, found.sql)
            snapshot, writers = self._writers.snapshot(cursor, _lookback(options, within))
            self._snapshots[table] = snapshot
            try:
                yield replace(found.plan(cursor, snapshot, options, within), open_writers=writers)
            finally:
                self._snapshots.pop(table, None)

    def follow(
        self, follower: Follower, tables: Mapping[str, TableOptions], saved: Mapping[str, Position]
    ) -> AbstractContextManager[ChangeLog]:
        from airflow_nova.providers.postgres.cdc.log import follow

        by_oid = {self._relation(name).oid: (self._table(name), options) for name, options in tables.items()}
        return follow(self._sessions, self._schema, self._config.publication, follower, by_oid, saved)

    def _relation(self, table: str) -> catalog.Relation:
        if table not in self._relations:
            raise ConfigError(f"{self._schema}.{table} does not exist; check its name and `schema`")
        return self._relations[table]

    def _table(self, table: str) -> Table:
        cut = self._selected if self._relation(table).kind == "r" else []
        return Table(self._sessions, self._schema, table, self._money_scale, cut)


def _lookback(options: TableOptions, within: Range | None) -> int | None:
    """None where the cursor is known to be a number, which no transaction's age affects."""
    if within and (isinstance(within.low, int) or isinstance(within.high, int)):
        return None
    return DEFAULT_LOOKBACK_SECONDS if options.lookback_seconds is None else options.lookback_seconds

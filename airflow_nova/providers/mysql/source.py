"""One database of a MySQL or MariaDB server, as a source."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace

import pymysql
from pymysql.connections import Connection as Session
from pymysql.constants import ER

from airflow_nova.errors import ConfigError
from airflow_nova.providers.change_log import ChangeLog, Follower, Position
from airflow_nova.providers.connectors.configs import MysqlSourceConfig
from airflow_nova.providers.mysql import catalog
from airflow_nova.providers.mysql.columns import describe_column
from airflow_nova.providers.mysql.pool import Pool
from airflow_nova.providers.mysql.reads import Table, open_table
from airflow_nova.providers.mysql.sessions import code_of, fetch, translated
from airflow_nova.providers.source import Bound, Range, SourceColumn, TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions

_TRANSACTION = re.compile(rb"^---TRANSACTION (\d+), ACTIVE", re.MULTILINE)
_FIRST_READER_ID = 2**48


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: MysqlSourceConfig
) -> Iterator[MysqlSource]:
    database = options.schema_name or connection.config.get("database")
    if not database:
        raise ConfigError(f"connection {connection.name} names no database; add one, or set `schema`")
    with closing(Pool(connection)) as pool:
        yield MysqlSource(pool, database, config, is_followed=options.replication == "cdc")


class MysqlSource:
    def __init__(self, pool: Pool, database: str, config: MysqlSourceConfig, *, is_followed: bool) -> None:
        self._pool = pool
        self._config = config
        self._is_followed = is_followed
        self._being_read: dict[str, Table] = {}
        with pool.session() as session:
            [(ignores_case,)] = fetch(session, "SELECT @@lower_case_table_names = 1")
            self._database = database.lower() if ignores_case else database
            self._kinds = catalog.tables(session, self._database, pool.subject)
            self.identity = f"mysql:{catalog.server_identity(session)}/{self._database}"

    def discover(self) -> list[str]:
        """Without the tables that Nova keeps for itself where it writes."""
        return [
            name for name, kind in self._kinds.items() if "VIEW" not in kind and not name.startswith("_nova_")
        ]

    def nameable(self) -> list[str]:
        return list(self._kinds)

    def select(self, tables: Collection[str]) -> None:
        """No table holds another's rows, so nothing depends on the choice."""

    def describe(self, tables: Collection[str]) -> dict[str, list[SourceColumn]]:
        for table in tables:
            self._label(table)
        with self._pool.session() as session:
            found = catalog.definitions(session, self._database, tables)
        return {
            table: [describe_column(attribute, key) for attribute in attributes]
            for table, (attributes, key) in found.items()
        }

    def bounds(self, table: str, column: str) -> tuple[Bound, Bound] | None:
        """While the table is being read, of the rows that the read sees."""
        if table in self._being_read:
            with translated(self._label(table)):
                return self._being_read[table].bounds(column)
        with self._pool.session(self._label(table)) as session:
            return Table(session, self._database, table).bounds(column)

    @contextmanager
    def read(self, table: str, options: TableOptions, within: Range | None = None) -> Iterator[TableRead]:
        self._label(table)
        needs_writers = within is not None or options.read == "incremental"
        with open_table(self._pool, self._database, table) as found:
            found.touch()
            writers = _open_writers(found.session) if needs_writers else set()
            found.begin()
            writers |= _open_writers(found.session) if needs_writers else set()
            plan = found.plan(options, within, is_followed=self._is_followed)
            self._being_read[table] = found
            try:
                yield replace(plan, open_writers=sorted(writers))
            finally:
                self._being_read.pop(table, None)

    @contextmanager
    def follow(
        self, follower: Follower, tables: Mapping[str, TableOptions], saved: Mapping[str, Position]
    ) -> Iterator[ChangeLog]:
        """The server keeps nothing on a follower's behalf."""
        from airflow_nova.providers.mysql.binlog import Binlog

        yield Binlog(self._pool, self._database, self._config.server_id, tables, saved)

    def _label(self, table: str) -> str:
        if table not in self._kinds:
            raise ConfigError(f"{self._database}.{table} does not exist; check its name and `schema`")
        return f"{self._database}.{table}"


def _open_writers(session: Session) -> set[str]:
    """Of any table; none without the PROCESS privilege. `innodb_trx` will not do, as it can be stale."""
    session.use_unicode = False  # The report quotes other sessions' statements, in any encoding.
    try:
        [(*_, report)] = fetch(session, "SHOW ENGINE INNODB STATUS")
    except pymysql.Error as error:
        if code_of(error) != ER.SPECIFIC_ACCESS_DENIED_ERROR:
            raise
        return set()
    finally:
        session.use_unicode = True
    return {number.decode() for number in _TRANSACTION.findall(report) if int(number) < _FIRST_READER_ID}

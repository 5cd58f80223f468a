"""SQL Server, through Microsoft's mssql-python."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import mssql_python

from airflow_nova.providers.connection_fields import flag_of, port_of
from airflow_nova.providers.connectors.warehouses import WarehouseConfig
from airflow_nova.providers.warehouses.session import BATCH_ROWS, CONNECT_SECONDS, Batches, Session
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.providers.warehouses.sqlserver import SqlServer
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions

# Otherwise a scan sees what commits while it runs, and may pass over a row that moves, or meet it twice.
_SNAPSHOT = "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()"


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: WarehouseConfig
) -> Iterator[Warehouse]:
    with closing(SqlServerSession(connection)) as session:
        yield Warehouse(session, SqlServer(options.schema_name or "dbo"), config)


class SqlServerSession(Session):
    errors = (mssql_python.Error,)

    def connect(self) -> Any:
        # A pooled session would keep its isolation level, and outlive the task's right to it.
        mssql_python.pooling(enabled=False)
        link = mssql_python.connect(
            autocommit=True,
            timeout=CONNECT_SECONDS,
            server=f"tcp:{self.field('host')},{port_of(self.connection, 1433)}",
            database=self.field("database"),
            uid=self.field("user"),
            pwd=self.field("password"),
            encrypt="yes",
            trustservercertificate="yes" if flag_of(self.connection, "trustServerCertificate") else "no",
        )
        with link.cursor() as cursor:
            if cursor.execute(_SNAPSHOT).fetchall()[0][0] == 1:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT", use_prepare=False)
        return link

    def batches(self, sql: str) -> Batches:
        with self.link.cursor() as cursor:
            cursor.execute(sql)
            while len(batch := cursor.arrow_batch(BATCH_ROWS)):
                yield batch.columns

    def is_outage(self, error: Any) -> bool:
        """A lost connection, a timeout or a deadlock."""
        return (error.sqlstate or "").startswith(("08", "HYT", "40"))

"""Oracle, through python-oracledb in its thin mode, which needs no client libraries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import oracledb
import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connection_fields import flag_of, port_of
from airflow_nova.providers.connectors.warehouses import WarehouseConfig
from airflow_nova.providers.warehouses.oracle import SESSION_SQL, Oracle
from airflow_nova.providers.warehouses.session import BATCH_ROWS, CONNECT_SECONDS, Batches, Session
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: WarehouseConfig
) -> Iterator[Warehouse]:
    with closing(OracleSession(connection)) as session:
        yield Warehouse(session, Oracle(options.schema_name or session.own_schema()), config)


class OracleSession(Session):
    errors = (oracledb.Error, OSError)

    def connect(self) -> Any:
        # The driver writes it into a descriptor, where brackets could add another address.
        if not re.fullmatch(r"[\w.$#-]+", service := self.field("database")):
            raise ConfigError(
                f"config.database of the connection {self.connection.name} must be a service's name"
            )
        link = oracledb.connect(
            user=self.field("user"),
            password=self.field("password"),
            host=self.field("host"),
            port=port_of(self.connection, 1521),
            service_name=service,
            protocol="tcps" if flag_of(self.connection, "tls") else "tcp",
            tcp_connect_timeout=CONNECT_SECONDS,
        )
        with link.cursor() as cursor:
            cursor.execute(SESSION_SQL)
        return link

    def own_schema(self) -> str:
        with self.translated(f"connection {self.connection.name}"):
            return self.rows("SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual")[0][0]

    def batches(self, sql: str) -> Batches:
        for frame in self.link.fetch_df_batches(sql, size=BATCH_ROWS):
            yield from (batch.columns for batch in pa.table(frame).to_batches())

    def is_outage(self, error: Any) -> bool:
        return isinstance(error, oracledb.OperationalError | OSError) or error.args[0].is_session_dead

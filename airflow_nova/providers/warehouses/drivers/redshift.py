"""Redshift, through Amazon's redshift_connector, with a user and a password."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import redshift_connector

from airflow_nova.providers.connection_fields import port_of
from airflow_nova.providers.connectors.warehouses import WarehouseConfig
from airflow_nova.providers.warehouses.redshift import Redshift
from airflow_nova.providers.warehouses.session import BATCH_ROWS, CONNECT_SECONDS, Batches, Session
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions

_PAGE_ROWS = 1000
"""The most that a cluster of one node fetches at once."""


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: WarehouseConfig
) -> Iterator[Warehouse]:
    with closing(RedshiftSession(connection)) as session:
        yield Warehouse(session, Redshift(options.schema_name or "public"), config)


class RedshiftSession(Session):
    errors = (redshift_connector.Error, OSError)

    def connect(self) -> Any:
        link = redshift_connector.connect(
            host=self.field("host"),
            port=port_of(self.connection, 5439),
            database=self.field("database"),
            user=self.field("user"),
            password=self.field("password"),
            sslmode="verify-full",
            timeout=CONNECT_SECONDS,
        )
        # The driver has no limit for the login alone, and a statement may rightly take hours.
        link._usock.settimeout(None)
        with link.cursor() as cursor:
            cursor.execute("SET timezone TO 'UTC'")
            cursor.execute("SET datestyle TO 'ISO, YMD'")
        link.commit()
        return link

    def rows(self, sql: str) -> list[Sequence[Any]]:
        with self._transaction():
            return super().rows(sql)

    def batches(self, sql: str) -> Batches:
        """The driver keeps a whole answer in memory, so it is fetched from a cursor on the server."""
        with self._transaction(), self.link.cursor() as cursor:
            cursor.execute(f"DECLARE nova_rows CURSOR FOR {sql}")
            pages = iter(partial(super().rows, f"FETCH FORWARD {_PAGE_ROWS} FROM nova_rows"), [])
            while rows := [row for page in islice(pages, BATCH_ROWS // _PAGE_ROWS) for row in page]:
                yield list(zip(*rows, strict=True))

    def is_outage(self, error: Any) -> bool:
        """The server's own errors are a dict of fields, with the SQLSTATE under C."""
        detail = error.args[0] if error.args else None
        return not isinstance(detail, dict) or detail.get("C", "").startswith(("08", "53", "57"))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """The driver begins it. Left open, it would hold its locks and its view of the rows."""
        try:
            yield
        finally:
            self.link.rollback()

"""A SQLite file, opened read-only with Python's own driver."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from airflow_nova.errors import ConfigError, DataError, NovaError
from airflow_nova.providers.connectors.warehouses import WarehouseConfig
from airflow_nova.providers.warehouses.session import BATCH_ROWS, CONNECT_SECONDS, Batches, Session
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.providers.warehouses.sqlite import Sqlite
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: WarehouseConfig
) -> Iterator[Warehouse]:
    if options.schema_name not in (None, "main"):
        raise ConfigError(
            f"connection {connection.name} is a SQLite file, which has no schemas; remove `schema`"
        )
    with closing(SqliteSession(connection)) as session:
        yield Warehouse(session, Sqlite("main"), config)


class SqliteSession(Session):
    errors = (sqlite3.Error,)

    def connect(self) -> sqlite3.Connection:
        address = f"{Path(self.field('path')).resolve().as_uri()}?mode=ro"
        return sqlite3.connect(address, uri=True, timeout=CONNECT_SECONDS, check_same_thread=False)

    def rows(self, sql: str) -> list[Sequence[Any]]:
        return self.link.execute(sql).fetchall()

    def batches(self, sql: str) -> Batches:
        with closing(self.link.execute(sql)) as cursor:
            while rows := cursor.fetchmany(BATCH_ROWS):
                yield list(zip(*rows, strict=True))

    def is_outage(self, error: sqlite3.Error) -> bool:
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")

    def translate(self, error: Exception, subject: str) -> NovaError:
        if undecoded := re.match(r"Could not decode to UTF-8 column 'nova_(\d+)'", str(error)):
            return DataError(
                f"{subject}: loaded column {int(undecoded[1]) + 1} has text that is not UTF-8; fix it"
            )
        return super().translate(error, subject)

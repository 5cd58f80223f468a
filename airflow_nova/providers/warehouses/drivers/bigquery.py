"""BigQuery, through Google's client. Large answers come as Arrow from the Storage Read API."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud import bigquery, bigquery_storage
from google.oauth2.service_account import Credentials

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.warehouses import BigQuerySettings, WarehouseConfig
from airflow_nova.providers.warehouses.bigquery import BigQuery
from airflow_nova.providers.warehouses.session import BATCH_ROWS, Batches, Session
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions

_STREAMS = 2


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: WarehouseConfig
) -> Iterator[Warehouse]:
    dataset = options.schema_name or connection.config.get("dataset")
    if not dataset:
        raise ConfigError(f"connection {connection.name} names no dataset; add one, or set `schema`")
    with closing(BigQuerySession(connection)) as session:
        yield Warehouse(session, BigQuery(session.field("project"), dataset), config)


class BigQuerySession(Session):
    errors = (exceptions.GoogleAPIError, GoogleAuthError, OSError)

    def connect(self) -> bigquery.Client:
        self._credentials = credentials_of(self.connection)
        return bigquery.Client(
            self.field("project"),
            self._credentials,
            location=self.fields.get("location"),
            client_options={"api_endpoint": self.fields.get("endpoint")},
        )

    def rows(self, sql: str) -> list[Sequence[Any]]:
        return [row.values() for row in self.link.query_and_wait(sql)]

    def batches(self, sql: str) -> Batches:
        answer = self.link.query_and_wait(sql, page_size=BATCH_ROWS)
        if "endpoint" in self.fields:
            # The Storage API has an address of its own, which this connection does not give.
            yield from (batch.columns for batch in answer.to_arrow_iterable())
            return
        with bigquery_storage.BigQueryReadClient(credentials=self._credentials) as storage:
            batches = answer.to_arrow_iterable(storage, max_queue_size=_STREAMS, max_stream_count=_STREAMS)
            yield from (batch.columns for batch in batches)

    def is_outage(self, error: Any) -> bool:
        passing = exceptions.ServerError | exceptions.TooManyRequests | exceptions.RetryError
        return isinstance(error, passing | TransportError | OSError)


def credentials_of(connection: Connection) -> Credentials:
    """The connection's own key, and never the machine's."""
    try:
        return Credentials.from_service_account_info(BigQuerySettings.account(connection))
    except ValueError:
        raise ConfigError(
            f"secret.serviceAccountKey of the connection {connection.name} has no usable private key; "
            "give the key's JSON file as it was downloaded"
        ) from None

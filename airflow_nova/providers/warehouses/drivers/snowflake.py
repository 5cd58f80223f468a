"""Snowflake, through its own connector."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import snowflake.connector
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.warehouses import SnowflakeSettings, WarehouseConfig
from airflow_nova.providers.warehouses.session import BATCH_ROWS, CONNECT_SECONDS, Batches, Session
from airflow_nova.providers.warehouses.snowflake import SESSION_PARAMETERS, Snowflake
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: WarehouseConfig
) -> Iterator[Warehouse]:
    schema = options.schema_name or "PUBLIC"
    with closing(SnowflakeSession(connection)) as session:
        # Snowflake folds a name to capitals unless it is quoted.
        name = schema[1:-1] if schema.startswith('"') and schema.endswith('"') else schema.upper()
        yield Warehouse(session, Snowflake(name), config)


class SnowflakeSession(Session):
    errors = (snowflake.connector.Error, OSError)

    def connect(self) -> Any:
        address = SnowflakeSettings.url(self.connection)
        return snowflake.connector.connect(
            account=self.field("account"),
            protocol=address.scheme,
            host=address.hostname,
            port=address.port or (443 if address.scheme == "https" else 80),
            user=self.field("user"),
            **self._proof(),
            database=self.field("database"),
            warehouse=self.fields.get("warehouse"),
            role=self.fields.get("role"),
            session_parameters=dict(SESSION_PARAMETERS),
            login_timeout=CONNECT_SECONDS,
            # Otherwise a number with a fraction arrives as a float.
            arrow_number_to_decimal=True,
            # Otherwise the driver asks the clouds' metadata addresses who this machine is.
            platform_detection_timeout_seconds=0.0,
            log_imported_packages_in_telemetry=False,
        )

    def batches(self, sql: str) -> Batches:
        with self.link.cursor() as cursor:
            for table in cursor.execute(sql).fetch_arrow_batches():
                yield from (batch.columns for batch in table.to_batches(BATCH_ROWS))

    def is_outage(self, error: Any) -> bool:
        return isinstance(
            error, snowflake.connector.OperationalError | snowflake.connector.InterfaceError | OSError
        )

    def _proof(self) -> dict[str, Any]:
        if "privateKey" not in self.fields:
            return {"password": self.field("password")}
        passphrase = self.fields.get("passphrase", "").encode() or None
        try:
            return {"private_key": load_pem_private_key(self.fields["privateKey"].encode(), passphrase)}
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise ConfigError(
                f"secret.privateKey of the connection {self.connection.name} is not a key in PEM form, "
                "or its passphrase is wrong"
            ) from None

"""An Iceberg catalog that a connection names. Its config and secret are pyiceberg's catalog properties."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pyiceberg.catalog import AVAILABLE_CATALOGS, Catalog, CatalogType, infer_catalog_type

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.connectors.settings import Config
from airflow_nova.providers.iceberg.lake import Lake
from airflow_nova.providers.iceberg.rest_catalog import TimedRestCatalog
from airflow_nova.providers.lake_sink.sink import LakeSink
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions
from airflow_nova.settings import Settings


class OutsideSink(LakeSink):
    def name_of(self, table: str) -> str:
        return f"{self.catalog.removesuffix(':')}:{self.schema}.{table}"


@contextmanager
def open_sink(
    connection: Connection, options: SinkOptions, config: Config, settings: Settings
) -> Iterator[OutsideSink]:
    properties = {**connection.config, **connection.secret}
    if code := next((key for key in properties if key.endswith("impl")), None):
        raise ConfigError(f"connection {connection.name}: {code} would load code; remove it")
    name = properties.pop("name", "default")
    try:
        # `load_catalog` would mix in this machine's own pyiceberg settings, credentials included.
        kind = (
            CatalogType(properties["type"])
            if "type" in properties
            else infer_catalog_type(name, {**properties})
        )
        if kind is None or kind == CatalogType.REST:
            catalog: Catalog = TimedRestCatalog(name, **properties)
        else:
            catalog = AVAILABLE_CATALOGS[kind](name, properties)
    except Exception as error:
        # Its text may quote the address, with a password in it.
        raise UnavailableError(
            f"connection {connection.name}: the catalog did not open ({type(error).__name__}); "
            "check its type, uri, warehouse and credentials"
        ) from None
    # No catalog of the lake has a colon in its name, so the two share no lock and no view.
    label = f"{connection.name}:"
    sink = OutsideSink(Lake(settings, {label: catalog}), label, options.schema_name)
    sink.identity = f"{name}/{properties.get('warehouse', '')}/{options.schema_name}"
    yield sink

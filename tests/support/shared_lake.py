"""Catalogs that Nova and a real Trino both open."""

from contextlib import contextmanager
from dataclasses import replace

from airflow_nova.providers.iceberg import Lake


def on_postgres(settings, database, **more):
    url = f"postgresql://127.0.0.1:{database.port}/{database.name}"
    return replace(
        settings, catalog_url=url, catalog_credential=f"{database.user}:{database.password}", **more
    )


def jdbc_properties(settings, name):
    user, password = settings.catalog_credential.split(":")
    return {
        "iceberg.catalog.type": "jdbc",
        "iceberg.jdbc-catalog.catalog-name": name,
        "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
        "iceberg.jdbc-catalog.connection-url": f"jdbc:{settings.catalog_url}",
        "iceberg.jdbc-catalog.connection-user": user,
        "iceberg.jdbc-catalog.connection-password": password,
        # Opening the catalog also creates the two tables that Trino needs.
        "iceberg.jdbc-catalog.default-warehouse-dir": Lake(settings).catalog(name).properties["warehouse"],
    }


@contextmanager
def shared_with(trino, settings, name, properties):
    """Gives Trino the catalog, and yields the settings under which Nova uses that Trino."""
    trino.create_catalog(name, "iceberg", properties)
    try:
        yield replace(settings, trino_url=f"http://127.0.0.1:{trino.port}")
    finally:
        trino.query(f"DROP CATALOG {name}")

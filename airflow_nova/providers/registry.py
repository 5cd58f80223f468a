"""Finds the source for a connection's type. A package adds one with an entry point."""

from contextlib import AbstractContextManager
from importlib.metadata import entry_points

from airflow_nova.errors import ConfigError
from airflow_nova.providers.source import Source
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions

SOURCES_GROUP = "airflow_nova.sources"


def open_source(connection: Connection, options: SourceOptions) -> AbstractContextManager[Source]:
    sources = entry_points(group=SOURCES_GROUP)
    if connection.type not in sources.names:
        raise ConfigError(
            f"connection {connection.name} is of type {connection.type}, which has no tables to read; "
            f"use one of type {', '.join(sorted(sources.names))}, or give `files` with a folder connection"
        )
    return sources[connection.type].load()(connection, options)

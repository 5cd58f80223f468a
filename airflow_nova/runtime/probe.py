"""Whether a connection answers. Runs in one of the server's workers, and writes nothing."""

from __future__ import annotations

from collections.abc import Iterator

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors import open_sink, open_source
from airflow_nova.providers.resumable import Peekable
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions, SourceOptions
from airflow_nova.settings import Settings


def probe_source(connection: Connection, options: SourceOptions, settings: Settings) -> Iterator[int]:
    """Yields how many tables it has."""
    with open_source(connection, options, settings) as source:
        tables = source.discover()
        if isinstance(source, Peekable):
            if not tables:
                raise ConfigError("this source is only reached when it is read; say what to read from it")
            source.check(tables[0])
    yield len(tables)


def probe_sink(connection: Connection, options: SinkOptions, settings: Settings) -> Iterator[None]:
    with open_sink(connection, options, settings) as sink:
        sink.open("nova_probe")
    yield None

"""What a source holds, found without reading a row. Runs in one of the server's workers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from airflow_nova.providers.connectors import open_source
from airflow_nova.providers.connectors.registry import connector_for
from airflow_nova.providers.resumable import Resumable
from airflow_nova.providers.source import Database, FileSet, SourceColumn
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import EVERY_TABLE, SourceOptions
from airflow_nova.settings import Settings


class Survey(NamedTuple):
    selectable: list[str]
    """What an edge for every resource routes."""
    nameable: set[str]
    columns: dict[str, list[SourceColumn]] | None
    """Of the resources that were asked for. None if the source cannot tell."""
    keeps_position: bool = False
    is_files: bool = False


def load_driver(connection: Connection) -> Iterator[None]:
    """A new worker takes a moment over this, which is not the source's time."""
    connector_for(connection, "source").load_opener(connection.name)
    yield None


def survey(
    connection: Connection, options: SourceOptions, wanted: Collection[str], settings: Settings
) -> Iterator[Survey]:
    """`wanted` may hold `*`, and names that the source does not have."""
    with open_source(connection, options, settings) as source:
        selectable = source.discover()
        if not isinstance(source, Database):
            is_files = isinstance(source, FileSet)
            yield Survey(
                selectable, set(selectable), None, is_files or isinstance(source, Resumable), is_files
            )
            return
        nameable = set(source.nameable())
        asked = {*wanted, *(selectable if EVERY_TABLE in wanted else ())}
        yield Survey(selectable, nameable, source.describe(sorted(nameable & asked)))

"""Opens what a load's `from` names."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors import open_source
from airflow_nova.providers.source import Source
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions


def open_load_source(
    options: SourceOptions, connection: Connection | None, bundle_files: Mapping[str, Path]
) -> AbstractContextManager[Source]:
    if options.files is None:
        assert connection is not None
        return open_source(connection, options)

    from airflow_nova.providers.files import FileSource, folder_files

    if connection is None:
        return nullcontext(FileSource(bundle_files, options))
    if connection.type != "folder":
        raise ConfigError(
            f"`files` needs a folder connection, but {connection.name} is of type {connection.type}; "
            "remove `files` to read its tables"
        )
    return nullcontext(FileSource(folder_files(Path(connection.config["path"]), options.files), options))

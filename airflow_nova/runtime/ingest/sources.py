"""Opens what a load's `from` names."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors import connectors, open_source
from airflow_nova.providers.connectors.registry import imported
from airflow_nova.providers.source import Source
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.settings import Settings


def open_load_source(
    options: SourceOptions,
    connection: Connection | None,
    bundle_files: Mapping[str, Path],
    settings: Settings | None = None,
) -> AbstractContextManager[Source]:
    if connection is None:
        from airflow_nova.providers.files import FileSource

        return nullcontext(FileSource(bundle_files, options))
    settings = settings or Settings.load()
    if options.files is not None:
        return _files(options, options.files, connection, settings)
    if options.topic is not None:
        return _topic(options.topic, connection)
    if connection.type == "kafka":
        raise ConfigError(f"connection {connection.name} is of type kafka; give the `topic` to read")
    return open_source(connection, options, settings, bundle_files)


def _files(
    options: SourceOptions, pattern: str, connection: Connection, settings: Settings
) -> AbstractContextManager[Source]:
    if connection.type == "folder":
        from airflow_nova.providers.files import FileSource, folder_files
        from airflow_nova.providers.files.store import LocalFiles

        paths = folder_files(Path(connection.config["path"]), pattern)
        return nullcontext(FileSource(LocalFiles(paths, settings.scratch_dir / "hashes"), options))
    remotes = [each.connection_type for each in connectors() if each.reads_files]
    if connection.type not in remotes:
        raise ConfigError(
            f"`files` needs a folder connection, or one of type {' or '.join(remotes)}, "
            f"but {connection.name} is of type {connection.type}; remove `files` to read its tables"
        )
    return open_source(connection, options, settings)


def _topic(name: str, connection: Connection) -> AbstractContextManager[Source]:
    if connection.type != "kafka":
        raise ConfigError(
            f"`topic` needs a kafka connection, but {connection.name} is of type {connection.type}; remove it"
        )
    topic = imported("airflow_nova.providers.kafka.topic:Topic", connection.name, "kafka")
    return closing(topic(connection, name))

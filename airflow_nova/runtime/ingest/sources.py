"""Opens what a load's `from` names."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from airflow_nova.errors import ConfigError, NotConfiguredError
from airflow_nova.providers.connectors import open_source
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.source import Source
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.settings import Settings

_REMOTES = {
    "s3": "airflow_nova.providers.files.s3_objects:S3Objects",
    "sftp": "airflow_nova.providers.files.sftp:SftpFiles",
}
"""By the connection's type, which also names the extra: a `Remote` that is made from the connection."""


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
        return _topic(options.topic, connection, settings)
    if connection.type == "kafka":
        raise ConfigError(f"connection {connection.name} is of type kafka; give the `topic` to read")
    return open_source(connection, options, settings, bundle_files)


@contextmanager
def _files(
    options: SourceOptions, pattern: str, connection: Connection, settings: Settings
) -> Iterator[Source]:
    from airflow_nova.providers.files import FileSource, folder_files
    from airflow_nova.providers.files.remote import RemoteFiles
    from airflow_nova.providers.files.store import LocalFiles

    if connection.type == "folder":
        paths = folder_files(Path(connection.config["path"]), pattern)
        yield FileSource(LocalFiles(paths, settings.scratch_dir / "hashes"), options)
    elif connection.type in _REMOTES:
        remote = _driver(_REMOTES[connection.type], connection)(connection)
        with closing(remote), RemoteFiles(remote, pattern, settings.scratch_dir) as files:
            yield FileSource(files, options)
    else:
        raise ConfigError(
            f"`files` needs a folder connection, or one of type {' or '.join(_REMOTES)}, "
            f"but {connection.name} is of type {connection.type}; remove `files` to read its tables"
        )


def _topic(name: str, connection: Connection, settings: Settings) -> AbstractContextManager[Source]:
    if connection.type != "kafka":
        raise ConfigError(
            f"`topic` needs a kafka connection, but {connection.name} is of type {connection.type}; remove it"
        )
    # The server sets this key on a connection that the egress guard binds.
    guard = EgressGuard(settings.egress_allow) if "checkBrokers" in connection.config else None
    return closing(_driver("airflow_nova.providers.kafka.topic:Topic", connection)(connection, name, guard))


def _driver(name: str, connection: Connection) -> Callable[..., Any]:
    try:
        return resolve_name(name)
    except ModuleNotFoundError as error:
        raise NotConfiguredError(
            f"connection {connection.name} needs {error.name}; "
            f"install 'airflow-nova[{connection.type}]' where Nova runs"
        ) from None

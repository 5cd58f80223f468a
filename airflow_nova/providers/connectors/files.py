"""The connectors that read files from another machine."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import ConfigDict, model_validator

from airflow_nova.providers.connectors.checks import SettingsError
from airflow_nova.providers.connectors.object_stores import S3Settings
from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.providers.connectors.settings import ConnectionSettings, Kept, NodeConfig, Port, require
from airflow_nova.resources.connection_rules import Required
from airflow_nova.resources.file_options import FileOptions
from airflow_nova.resources.graph_checks import Fault


class FilesNode(FileOptions, NodeConfig):
    # A node's settings keep their names in snake case.
    model_config = ConfigDict(alias_generator=str)

    files: str | None = None
    """A pattern such as `in/*.csv`. A node needs one, unless its connection has it."""

    def load_options(self) -> dict[str, Any]:
        if self.files is None:
            raise SettingsError([Fault("files", "this setting is required; add a pattern such as in/*.csv")])
        return self.model_dump(exclude_unset=True)


class SftpSettings(ConnectionSettings):
    required = Required(("host",), (("user", "password"), ("user", "privateKey")))

    host: Annotated[str, Kept("host")]
    port: Port = 22
    path: Annotated[str | None, Kept("path")] = None
    """The folder that patterns start from."""
    host_key: Annotated[str | None, Kept("hostKey")] = None
    """The server's fingerprint, or several with commas. Nova signs in to no server that shows another."""
    username: Annotated[str, Kept("user")]
    password: Annotated[str | None, Kept("password", secret=True)] = None
    private_key: Annotated[str | None, Kept("privateKey", secret=True)] = None
    passphrase: Annotated[str | None, Kept("passphrase", secret=True)] = None

    @model_validator(mode="after")
    def _check_secret(self) -> Self:
        if not self.private_key:
            require(self, "password", hint=", or give `private_key`")
        return self


CONNECTORS = [
    Connector(
        "s3",
        "source",
        "s3",
        "airflow_nova.providers.files.s3_objects:open_source",
        extra="s3",
        settings=S3Settings,
        node=FilesNode,
        title="Amazon S3",
        description="Reads CSV, JSON, Parquet and spreadsheet files from a bucket.",
        takes=("settings",),
    ),
    Connector(
        "sftp",
        "source",
        "sftp",
        "airflow_nova.providers.files.sftp:open_source",
        extra="sftp",
        settings=SftpSettings,
        node=FilesNode,
        title="SFTP",
        description="Reads CSV, JSON, Parquet and spreadsheet files from an SFTP server.",
        takes=("settings",),
    ),
]

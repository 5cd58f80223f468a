"""The connector that runs a user's own dlt source."""

from typing import Annotated

from pydantic import Field, JsonValue

from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.providers.connectors.settings import Config, ConnectionSettings, Kept, NodeConfig
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import Required


class DltSettings(ConnectionSettings):
    required = Required(secret=None)

    module: Annotated[str | None, Kept("module")] = None
    """An installed Python module that holds the source."""

    @classmethod
    def address(cls, connection: Connection) -> dict[str, str]:
        """The code decides where the secrets go."""
        return dict(connection.config)


class _Choice(Config):
    source: str = Field(default="source", pattern=r"^[A-Za-z_]\w*$")
    """The name of the `@dlt.source` or `@dlt.resource`."""
    arguments: dict[str, JsonValue] = Field(default={})
    """What it is called with. Secrets belong in the connection."""


class DltNode(_Choice, NodeConfig):
    pass


class DltConfig(_Choice):
    file: str | None = Field(default=None, pattern=r"\.py$")
    """A Python file of the bundle, if the connection names no module."""


CONNECTORS = [
    Connector(
        "dlt",
        "source",
        "dlt",
        "airflow_nova.providers.dlt_source.source:open_source",
        DltConfig,
        extra="dlt",
        settings=DltSettings,
        node=DltNode,
        title="dlt source",
        description="Runs a dlt source of your own. Its resources are tables.",
        takes=("files",),
        runs_code=True,
    )
]

"""Finds the connector for a connection's type. A package adds one with an entry point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.settings import Config, ConnectionSettings, NodeConfig, Values
from airflow_nova.providers.extras import needs_extra
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions, SourceOptions, WriteMode
from airflow_nova.resources.problems import validated
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.sink import Sink
    from airflow_nova.providers.source import Source

GROUP = "airflow_nova.connectors"
Kind = Literal["source", "sink"]


@dataclass(frozen=True)
class Connector:
    name: str
    kind: Kind
    connection_type: str
    opener: str
    """`module:function`. It takes the connection, the load's `from` or `to`, and `config` as its model;
    a sink's also takes the settings. It returns a context manager."""
    config: type[Config] = Config
    """What a load may set under `config`."""
    write_modes: tuple[WriteMode, ...] = ()
    extra: str | None = None
    """The extra of airflow-nova that installs its driver."""
    settings: type[ConnectionSettings] = ConnectionSettings
    node: type[NodeConfig] = NodeConfig
    schema_field: str = ""
    """The node's setting that is the load's `schema`."""
    title: str = ""
    description: str = ""
    maturity: Literal["alpha", "beta", "stable"] = "beta"
    takes: tuple[Literal["settings", "files"], ...] = ()
    """What a source's opener also gets, by keyword: Nova's settings, and the bundle's files by path."""
    runs_code: bool = False
    """It runs its user's Python, so it is for trusted groups."""

    @property
    def replications(self) -> tuple[Literal["standard", "cdc"], ...]:
        has_log = "replication" in self.settings.model_fields or "merge" in self.write_modes
        return ("standard", "cdc") if has_log else ("standard",)

    @property
    def reads_files(self) -> bool:
        return "files" in self.node.model_fields

    def refusal_of(self, write: str, others: Sequence[str]) -> str:
        return f"the {self.name} sink cannot {write}; write by {' or '.join(others) or 'another sink'}"

    def open(
        self, connection: Connection, options: SourceOptions | SinkOptions, *more: Any, **named: Any
    ) -> Any:
        if options.schema_name is None:
            options = options.model_copy(update={"schema_name": connection.defaults.get("schema")})
        defaults = {
            key: value for key, value in connection.defaults.items() if key in self.config.model_fields
        }
        config = validated(self.config, defaults | options.config, f"config of {connection.name}")
        return self.load_opener(connection.name)(connection, options, config, *more, **named)

    def load_opener(self, connection: str) -> Any:
        return imported(self.opener, connection, self.extra)

    def completed(self, connection: Connection, settings: Values) -> Connection:
        """A connection that was saved with these settings, as a driver takes it."""
        of_node = self.config.model_fields.keys() & self.node.model_fields.keys() & settings.keys()
        defaults = {key: settings[key] for key in of_node} | self.settings.load_defaults(settings)
        defaults |= {"schema": settings[self.schema_field]} if self.schema_field in settings else {}
        return self.settings.completed(connection).model_copy(update={"defaults": defaults})


def imported(name: str, connection: str, extra: str | None) -> Any:
    """`module:attribute`, which a connection needs."""
    with needs_extra(extra, f"connection {connection}"):
        return resolve_name(name)


@cache
def connectors() -> tuple[Connector, ...]:
    """Each entry point names a list of them."""
    found = (connector for entry in entry_points(group=GROUP) for connector in entry.load())
    return tuple(sorted(found, key=lambda connector: (connector.name, connector.kind)))


def find_connector(name: str, kind: Kind) -> Connector | None:
    return next((each for each in connectors() if (each.name, each.kind) == (name, kind)), None)


def connector_of_type(connection_type: str, kind: Kind) -> Connector | None:
    return next(
        (each for each in connectors() if (each.connection_type, each.kind) == (connection_type, kind)), None
    )


def connector_for(connection: Connection, kind: Kind) -> Connector:
    if (connector := connector_of_type(connection.type, kind)) is None:
        usable = sorted({each.connection_type for each in connectors() if each.kind == kind})
        files = ", or give `files` with a folder connection" if kind == "source" else ""
        raise ConfigError(
            f"connection {connection.name} is of type {connection.type}, which has no tables to "
            f"{'read' if kind == 'source' else 'write'}; use one of type {', '.join(usable)}{files}"
        )
    return connector


def open_source(
    connection: Connection,
    options: SourceOptions,
    settings: Settings | None = None,
    files: Mapping[str, Path] | None = None,
) -> AbstractContextManager[Source]:
    connector = connector_for(connection, "source")
    named: dict[str, Any] = {"files": files or {}} if "files" in connector.takes else {}
    if "settings" in connector.takes:
        named["settings"] = settings or Settings.load()
    return connector.open(connection, options, **named)


def open_sink(
    connection: Connection, options: SinkOptions, settings: Settings
) -> AbstractContextManager[Sink]:
    return connector_for(connection, "sink").open(connection, options, settings)

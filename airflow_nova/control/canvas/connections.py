"""Connections by both their ids and their names, and the test of one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_rows import is_lake, live_connections, usable_connection
from airflow_nova.control.connection_settings import connector_of, settings_of
from airflow_nova.control.graph_nodes import load_options, source_options
from airflow_nova.control.services import Services
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.control.workers import Limits
from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.registry import Connector, Kind
from airflow_nova.providers.connectors.settings import fields_of, flattened
from airflow_nova.resources.base import Model
from airflow_nova.resources.connection_views import ConnectionView
from airflow_nova.resources.ingest import SinkOptions
from airflow_nova.resources.problems import validated
from airflow_nova.runtime.probe import probe_sink, probe_source

_KINDS: tuple[Kind, ...] = ("source", "sink")
_TEST_LIMITS = Limits(seconds=30)


class ConnectionEnd(Model):
    id: str
    name: str
    title: str
    type: str
    connectors: dict[str, str]
    """The name of its connector as a `source`, as a `sink`, or as both."""
    is_cdc: bool
    is_lake: bool

    @classmethod
    def of(cls, row: ConnectionRow) -> ConnectionEnd:
        return cls(
            id=row.id,
            name=row.name,
            title=row.display_name,
            type=row.type,
            connectors={kind: found.name for kind in _KINDS if (found := connector_of(row, kind))},
            is_cdc=(row.settings or {}).get("replication") == "cdc",
            is_lake=is_lake(row),
        )


class ConnectionCard(ConnectionEnd, ConnectionView):
    pass


def cards(services: Services, caller: Caller) -> list[ConnectionCard]:
    rows = services.connection_edits.visible(caller, include_deleted=False)
    by_name = {(row.scope, row.owner if row.scope == "group" else None, row.name): row for row in rows}
    return [
        ConnectionCard(**dict(view) | dict(ConnectionEnd.of(row)))
        for view in services.connections.visible(caller)
        if (row := by_name.get((view.scope, view.owner_group, view.name)))
    ]


def usable_by(services: Services, caller: Caller, group: str) -> list[ConnectionEnd]:
    """Those that the group's tasks get: its own, and the managed ones that list it."""
    if not caller.is_admin:
        caller.require_member(group)
    with services.store.read() as session:
        own = session.scalars(live_connections().filter_by(scope="group", owner=group)).all()
        managed = session.scalars(live_connections().filter_by(scope="managed")).all()
        rows = [*own, *(row for row in managed if usable_connection(session, group, row.name) is row)]
    return sorted(map(ConnectionEnd.of, rows), key=lambda end: end.title.casefold())


def try_connection(
    services: Services,
    caller: Caller,
    connector: Connector,
    connection_id: str,
    group: str,
    config: Mapping[str, Any],
) -> int | None:
    """Raises unless it answers. `config` is laid over a saved one's. A source tells its number of tables."""
    edits = services.connection_edits
    row = edits.usable(caller, connection_id) if connection_id else None
    if row and connector_of(row, connector.kind) != connector:
        raise ConfigError(f"this connection is not a {connector.name} {connector.kind}")
    connection, values = edits.trial(caller, connector, row, config), flattened(config)
    if connection.type == "iceberg":
        if not (connection.config or connection.secret):
            raise ConfigError("this connection stands for Nova's lake, so there is nothing to reach")
        if values and not caller.is_admin:
            caller.require_member(group)
            services.connections.check_reach(caller, connection, group)
    shared = settings_of(row, connector) if row else {}
    own = {path: value for path, value in values.items() if path.split(".")[0] in fields_of(connector.node)}
    options = load_options(connector, own, shared)
    if connector.kind == "source":
        job: tuple[Any, ...] = (probe_source, connection, source_options(connection.name, options, {}))
    else:
        options.pop("catalog", None)
        place = {"schema": shared.get(connector.schema_field) or connection.config.get("database") or "main"}
        job = (probe_sink, connection, validated(SinkOptions, place | options | {"connection": "tested"}))
    [tables] = services.workers.gather(_TEST_LIMITS, *job, services.settings)
    return tables

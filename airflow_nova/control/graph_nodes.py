"""A graph's nodes as the two ends of loads: each one's settings laid over its connection's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from airflow_nova.control.connection_rows import is_lake, usable_connection
from airflow_nova.control.connection_settings import connector_of, settings_of
from airflow_nova.control.routes import LAKE_CATALOG
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.checks import SettingsError, checked_node
from airflow_nova.providers.connectors.registry import Connector, Kind, connector_of_type
from airflow_nova.providers.connectors.settings import Values, fields_of, flattened
from airflow_nova.resources.graph import Graph, Node
from airflow_nova.resources.graph_checks import Fault
from airflow_nova.resources.ingest import SinkOptions, SourceOptions
from airflow_nova.resources.problems import validated
from airflow_nova.resources.titles import schema_name


@dataclass
class SourceEnd:
    row: ConnectionRow
    options: SourceOptions

    @property
    def is_cdc(self) -> bool:
        return self.options.replication == "cdc"


@dataclass
class SinkEnd:
    connector: Connector
    options: SinkOptions


class Ends:
    def __init__(self, session: Session, group: str, graph: Graph) -> None:
        self.sources: dict[str, SourceEnd] = {}
        self.sinks: dict[str, SinkEnd] = {}
        self.nodes: dict[str, Node] = {}
        """With their kinds, and the sinks' schemas, made explicit."""
        self.faults: dict[str, list[Fault]] = {}
        """Of the nodes that are in neither `sources` nor `sinks`."""
        self._session, self._group, self._graph = session, group, graph
        targets = {edge.to_node for edge in graph.edges} - {edge.from_node for edge in graph.edges}
        kinds = [node.kind or ("sink" if node.id in targets else "source") for node in graph.nodes]
        # Sources first, as a sink's schema is named after one.
        for index in sorted(range(len(kinds)), key=lambda index: kinds[index] == "sink"):
            node = graph.nodes[index]
            try:
                self._add(node, kinds[index])
            except SettingsError as error:
                faults = (Fault(f"nodes[{index}].config.{field}", text) for field, text in error.faults)
                self.faults[node.id] = list(faults)
            except ConfigError as error:
                self.faults[node.id] = [Fault(f"nodes[{index}].connection_id", str(error))]

    def _add(self, node: Node, kind: Kind) -> None:
        is_bare_lake = kind == "sink" and not node.connection and LAKE_CATALOG in node.config
        row = None if is_bare_lake else self._row(node)
        connector = connector_of(row, kind) if row else connector_of_type("iceberg", "sink")
        if connector is None:
            raise ConfigError(f"the connection of {node.id} is not a {kind}; choose one that is")
        shared, own = settings_of(row, connector) if row else {}, flattened(node.config)
        named = {}
        if kind == "sink" and connector.schema_field and connector.schema_field not in own:
            named[connector.schema_field] = shared.get(connector.schema_field) or self._default_schema(node)
        self.nodes[node.id] = node.model_copy(update={"kind": kind, "config": node.config | named})
        options = load_options(connector, own | named, shared)
        if kind == "source":
            assert row is not None
            self.sources[node.id] = SourceEnd(row, source_options(row.name, options, shared))
            return
        if row and not is_lake(row):
            options = {"schema": connector.name} | options | {"connection": row.name}
            options.pop("catalog", None)
        try:
            self.sinks[node.id] = SinkEnd(connector, validated(SinkOptions, options))
        except ConfigError as error:
            key, _, message = str(error).partition(": ")
            raise SettingsError(
                [Fault(LAKE_CATALOG if key == "catalog" else connector.schema_field, message)]
            ) from None

    def _row(self, node: Node) -> ConnectionRow:
        row = self._session.get(ConnectionRow, node.connection)
        # Tasks ask for it by name, so that must lead to this very connection.
        if row is None or usable_connection(self._session, self._group, row.name) is not row:
            raise ConfigError(f"the group {self._group} has no connection with the id that {node.id} gives")
        return row

    def _default_schema(self, sink: Node) -> str:
        upstream = (self.sources.get(edge.from_node) for edge in self._graph.edges if edge.to_node == sink.id)
        source = next(filter(None, upstream), None)
        return (source and (schema_name(source.row.display_name) or schema_name(source.row.name))) or "main"


def load_options(connector: Connector, own: Values, shared: Values) -> dict[str, Any]:
    """A load's `from` or `to`. What only the connection says is left out: each run reads that anew."""
    node = checked_node(connector, own, shared)
    values = node.model_dump(by_alias=True)
    config = {
        key: values[key]
        for key, field in fields_of(connector.config).items()
        if key in own or (key in values and key not in shared and values[key] != field.default)
    }
    schema = {"schema": values[connector.schema_field]} if connector.schema_field in own else {}
    return node.load_options() | schema | {"config": config}


def source_options(connection: str, options: dict[str, Any], shared: Values) -> SourceOptions:
    mode = {"replication": "cdc"} if shared.get("replication") == "cdc" else {"snapshot": "initial"}
    return validated(SourceOptions, options | mode | {"connection": connection})

"""Any version of any pipeline, seen as a graph and as routes."""

from __future__ import annotations

import uuid
from typing import NamedTuple

from sqlalchemy.orm import Session

from airflow_nova.control.connection_rows import usable_connection
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.providers.connectors.registry import Kind, connector_of_type
from airflow_nova.resources.graph import Graph, Node
from airflow_nova.resources.graph_routes import edges_of, route_of_task, task_name
from airflow_nova.resources.ingest import Ingest, SinkOptions, SourceOptions

LAKE_CATALOG = "nova_catalog"
"""A sink node with this setting needs no connection."""


class StoredRoute(NamedTuple):
    task: str
    key: str
    source_connection_id: str
    sink_connection_id: str
    ingest: Ingest


def version_id(pipeline_id: str, number: int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{pipeline_id}/version/{number}"))


def schedule_id(pipeline_id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{pipeline_id}/schedule"))


def routes_of(session: Session, row: PipelineRow, number: int | None = None) -> list[StoredRoute]:
    """One for each load of the version, which is the current one by default."""
    version = session.get(VersionRow, (row.id, number or row.version))
    if version is None:
        return []
    graph = graph_of(session, row, version)
    connections = {node.id: node.connection for node in graph.nodes}
    authored = {task_name(route): route for route in graph.routes()} if version.graph else {}
    routes = []
    for task, ingest in loads_of(version).items():
        route = authored.get(task) or route_of_task(task)
        source, sink = connections[route.from_node], connections[route.to_node]
        routes.append(StoredRoute(task, str(route), source, sink, ingest))
    return routes


def graph_of(session: Session, row: PipelineRow, version: VersionRow) -> Graph:
    """As it was authored, or else drawn from the version's loads."""
    if version.graph:
        return Graph.model_validate(version.graph)
    nodes, edges = [], []
    for task, ingest in loads_of(version).items():
        route = route_of_task(task)
        nodes.append(_node(session, row.owner_group, route.from_node, "source", ingest.source))
        nodes.append(_node(session, row.owner_group, route.to_node, "sink", ingest.sink))
        edges += edges_of(route, ingest)
    # A bundle may have more loads than one may author as a graph.
    return Graph.model_construct(nodes=nodes, edges=edges)


def loads_of(version: VersionRow) -> dict[str, Ingest]:
    tasks = version.definition["tasks"]
    return {task["name"]: Ingest.model_validate(task["ingest"]) for task in tasks if "ingest" in task}


def _node(session: Session, group: str, node: str, kind: Kind, options: SourceOptions | SinkOptions) -> Node:
    row = usable_connection(session, group, options.connection) if options.connection else None
    config = dict(options.config)
    if isinstance(options, SinkOptions) and options.connection is None:
        config |= {LAKE_CATALOG: options.catalog, "namespace": options.schema_name}
    elif isinstance(options, SourceOptions) and options.files:
        config["files"] = options.files
    elif (connector := row and connector_of_type(row.type, kind)) and options.schema_name:
        config |= {connector.schema_field: options.schema_name} if connector.schema_field else {}
    return Node(id=node, kind=kind, connection=row.id if row else "", config=config)

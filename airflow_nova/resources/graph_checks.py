"""What can be wrong with a graph whatever its sources hold. Opens no connection."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from airflow_nova.resources.graph import Edge, Graph, RouteKey
from airflow_nova.resources.ingest import EVERY_TABLE, MAX_LOOKBACK_SECONDS, WriteMode
from airflow_nova.resources.names import snake_case

STANDARD_WRITES: tuple[WriteMode, ...] = ("append", "replace", "upsert")
CDC_WRITES: tuple[WriteMode, ...] = ("append", "merge")


class Fault(NamedTuple):
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


def graph_faults(graph: Graph) -> Iterator[Fault]:
    if not graph.edges:
        yield Fault("edges", "the graph routes nothing; add an edge from a source to a sink")
    ids = Counter(node.id for node in graph.nodes)
    for index, node in enumerate(graph.nodes):
        if not re.fullmatch(r"[^/]{1,200}", node.id):
            yield Fault(f"nodes[{index}].id", "give the node an id of 1 to 200 characters, with no slash")
        elif ids[node.id] > 1:
            yield Fault(f"nodes[{index}].id", f"several nodes have the id {node.id}; rename one")
        if node.secret_refs:
            yield Fault(f"nodes[{index}].secret_refs", "secrets belong to the connection; set them there")
    for index, edge in enumerate(graph.edges):
        for field, message in _dangling(edge, ids):
            yield Fault(f"edges[{index}].{field}", message)


def edge_faults(graph: Graph, is_cdc: Mapping[str, bool]) -> list[list[Fault]]:
    """For each edge. `is_cdc` is by source node, and leaves out those of which that is not known."""
    kinds = {node.id: node.kind for node in graph.nodes}
    sources = {edge.from_node for edge in graph.edges}
    writes: dict[RouteKey, str | None] = {}
    routed: set[tuple[RouteKey, str]] = set()
    destinations: set[tuple[str, str]] = set()

    def faults(edge: Edge) -> Iterator[Fault]:
        yield from _dangling(edge, kinds)
        if kinds.get(edge.from_node) == "sink":
            yield Fault("from_node", f"{edge.from_node} is a sink; start the edge at a source")
        if (
            edge.to_node in kinds
            and (kinds[edge.to_node] or ("source" if edge.to_node in sources else "")) == "source"
        ):
            yield Fault("to_node", f"{edge.to_node} is a source; end the edge at a sink")
        yield from _name_faults(edge)
        if edge.from_node in is_cdc:
            yield from _mode_faults(edge, is_cdc[edge.from_node])
            write = edge.with_default_modes(is_cdc[edge.from_node]).write_mode
            if (first := writes.setdefault(edge.route, write)) != write:
                message = (
                    f"an earlier edge of this route writes by {first}, and this by {write}; use one mode"
                )
                yield Fault("write_mode", message)
        yield from _cursor_faults(edge)
        destination = destination_of(edge)
        if (edge.route, edge.resource) in routed:
            yield Fault(
                "resource", f"this route has {edge.resource or 'every resource'} already; keep one edge"
            )
        elif edge.resource and (edge.to_node, destination) in destinations:
            message = f"another edge writes {destination} of {edge.to_node}; give this one another name"
            yield Fault("destination_resource", message)
        routed.add((edge.route, edge.resource))
        destinations.add((edge.to_node, destination))

    return [list(faults(edge)) for edge in graph.edges]


def destination_of(edge: Edge) -> str:
    return snake_case(edge.destination_resource or edge.resource)


def _dangling(edge: Edge, nodes: Collection[str]) -> Iterator[Fault]:
    for field, node in (("from_node", edge.from_node), ("to_node", edge.to_node)):
        if node not in nodes:
            yield Fault(field, f"no node has the id {node[:200]!r}; use one of {', '.join(list(nodes)[:10])}")


def _name_faults(edge: Edge) -> Iterator[Fault]:
    if edge.resource == EVERY_TABLE:
        yield Fault("resource", "leave the resource empty to route every resource")
    if edge.selector and not edge.resource:
        yield Fault("selector", "a selector does not choose resources; name one in `resource`, or remove it")
    if edge.destination_resource and not edge.resource:
        yield Fault(
            "destination_resource", "this renames one resource; name that in `resource`, or remove it"
        )
    elif edge.destination_resource and not re.fullmatch("[a-z_][a-z0-9_]{0,62}", destination_of(edge)):
        yield Fault("destination_resource", "use up to 63 letters, digits and underscores, first no digit")


def _mode_faults(edge: Edge, is_cdc: bool) -> Iterator[Fault]:
    if is_cdc and edge.read_mode:
        yield Fault("read_mode", "an edge from a CDC source has no read mode; remove it")
    elif edge.read_mode == "cdc":
        yield Fault("read_mode", "CDC is the replication mode of a connection; use full or incremental")
    write = edge.with_default_modes(is_cdc).write_mode
    if write not in (allowed := CDC_WRITES if is_cdc else STANDARD_WRITES):
        source = "CDC" if is_cdc else "standard"
        yield Fault("write_mode", f"a {source} source is not written by {write}; use {' or '.join(allowed)}")
    elif edge.read_mode == "incremental" and write == "replace":
        message = "an incremental read would replace the table with its new rows alone; use upsert or append"
        yield Fault("write_mode", message)


def _cursor_faults(edge: Edge) -> Iterator[Fault]:
    if edge.cursors and edge.read_mode != "incremental":
        yield Fault("cursors", "cursors belong to incremental reads of a standard source; remove them")
    seen = set()
    for index, cursor in enumerate(edge.cursors):
        if cursor.resource in ("", EVERY_TABLE) or not cursor.field:
            yield Fault("cursors", f"cursor {index} needs a resource and a field")
        elif edge.resource not in ("", cursor.resource):
            yield Fault("cursors", f"cursor {index} is not for {edge.resource}, which this edge routes")
        elif cursor.resource in seen:
            yield Fault("cursors", f"{cursor.resource} has two cursors; keep one")
        if not 0 <= cursor.lookback_seconds <= MAX_LOOKBACK_SECONDS:
            yield Fault(
                "cursors", f"cursor {index} needs a lookback of 0 to {MAX_LOOKBACK_SECONDS:,} seconds"
            )
        seen.add(cursor.resource)

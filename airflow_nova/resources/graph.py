"""An ingestion graph: sources and sinks, and the edges that route tables between them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import WriteMode

MAX_NODES = 100
MAX_EDGES = 10_000
ReadMode = Literal["full", "incremental"]


class Node(Model):
    id: str
    kind: Literal["source", "sink"] | None = None
    """Its edges tell, when this is omitted."""
    connection: str = ""
    config: dict[str, JsonValue] = Field(default={})
    """Laid over the connection's own settings."""
    secret_refs: dict[str, str] = Field(default={})


class Cursor(Model):
    resource: str
    field: str
    lookback_seconds: int = 0
    """300 when omitted or 0."""


class RouteKey(NamedTuple):
    """A route is all the edges from one source to one sink."""

    from_node: str
    to_node: str

    def __str__(self) -> str:
        return f"route/{self.from_node}/{self.to_node}"


class Edge(Model):
    from_node: str
    to_node: str
    resource: str = ""
    """One table or view. Every table when omitted."""
    selector: str = ""
    destination_resource: str = ""
    """The resource's name in the sink."""
    read_mode: ReadMode | Literal["cdc"] | None = None
    write_mode: WriteMode | Literal["delete"] | None = None
    cursors: list[Cursor] = Field(default=[])

    @property
    def route(self) -> RouteKey:
        return RouteKey(self.from_node, self.to_node)

    def with_default_modes(self, is_cdc: bool) -> Edge:
        modes = {
            "read_mode": None if is_cdc else self.read_mode or "full",
            "write_mode": self.write_mode or ("append" if is_cdc else "upsert"),
        }
        return self.model_copy(update=modes)


class Graph(Model):
    nodes: list[Node] = Field(default=[], max_length=MAX_NODES)
    edges: list[Edge] = Field(default=[], max_length=MAX_EDGES)

    def routes(self) -> dict[RouteKey, list[Edge]]:
        routes: dict[RouteKey, list[Edge]] = {}
        for edge in self.edges:
            routes.setdefault(edge.route, []).append(edge)
        return routes

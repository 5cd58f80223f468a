"""The part of the graph around one table."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count

from sqlalchemy.orm import Session

from airflow_nova.control.lineage.edges import Edge, find, into, out_of
from airflow_nova.control.lineage.sight import Sight
from airflow_nova.control.lineage.views import ColumnEdge, LineageEdge, LineageGraph, LineageNode
from airflow_nova.resources.lineage import Dataset

_NO_TIME = datetime.fromtimestamp(0, UTC)


def graph_around(session: Session, sight: Sight, table: Dataset, depth: int, columns: bool) -> LineageGraph:
    edges: dict[tuple[Dataset, Dataset], Edge] = {}
    for upstream in (True, False):
        for edge in _walk(session, sight, table, depth, upstream):
            ends = (edge.input, edge.output)
            edges[ends] = edge.joined(edges.get(ends, edge))
    hidden_numbers = count(1)
    nodes = {
        dataset: _visible(dataset) if sight.sees(dataset) else _hidden(next(hidden_numbers))
        for dataset in dict.fromkeys([table, *(end for ends in edges for end in ends)])
    }
    return LineageGraph(
        nodes=list(nodes.values()),
        edges=[
            _shown(edge, nodes[edge.input], nodes[edge.output], sight, columns) for edge in edges.values()
        ],
    )


def _walk(session: Session, sight: Sight, table: Dataset, depth: int, upstream: bool) -> Iterator[Edge]:
    """Stops at a hidden node: what lies behind it is its catalog's business."""
    seen, level = {table}, [table]
    for _ in range(depth):
        reached = []
        for dataset in level:
            for edge in find(session, into(dataset) if upstream else out_of(dataset)):
                yield edge
                end = edge.input if upstream else edge.output
                if end not in seen and sight.sees(end):
                    seen.add(end)
                    reached.append(end)
        level = reached


def _visible(dataset: Dataset) -> LineageNode:
    return LineageNode(id="|".join(dataset), namespace=dataset.namespace, name=dataset.name, visible=True)


def _hidden(number: int) -> LineageNode:
    return LineageNode(id=f"hidden-{number}", namespace="", name="", visible=False, label="Hidden dataset")


def _shown(edge: Edge, start: LineageNode, end: LineageNode, sight: Sight, columns: bool) -> LineageEdge:
    is_open = start.visible and end.visible
    namespace, name = sight.job(edge.job, edge.owner_group) if is_open else ("", "")
    pairs = [ColumnEdge(input=origin, output=column) for origin, column in sorted(edge.columns)]
    return LineageEdge(
        input=start.id,
        output=end.id,
        job_namespace=namespace,
        job_name=name,
        run_id=edge.run_id if is_open else "",
        event_time=edge.event_time if end.visible else _NO_TIME,
        columns=pairs if columns and is_open else None,
        columns_complete=edge.complete if columns and is_open else None,
    )

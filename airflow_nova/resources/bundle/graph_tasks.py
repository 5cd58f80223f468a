"""`ingest: {graph: ...}`, which stands for one task for each of the graph's routes."""

from __future__ import annotations

from itertools import chain
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.report import SourceFile
from airflow_nova.resources.ingest import SinkOptions, SourceOptions
from airflow_nova.resources.problems import KeyPath, Problem, validated

Entry = tuple[int, Any]
"""A task as written, with the index of the one that it comes from."""


def with_routes(entries: list[Any], source: SourceFile) -> list[Entry]:
    expanded: list[Entry] = []
    names: dict[str, list[str]] = {}
    for index, entry in enumerate(entries):
        match entry:
            case {"name": str(name), "ingest": {"graph": graph, **others}}:
                path: KeyPath = ("tasks", index, "ingest")
                shared = {"fanOut": others.pop("fanOut")} if "fanOut" in others else {}
                for key in map(str, others):
                    source.report(Problem((*path, key), "a graph says this itself; remove it"))
                routes = _routes(graph, source, (*path, "graph"))
                names[name] = [name if len(routes) == 1 else f"{name}-{route}" for route in routes]
                expanded += [
                    (index, entry | {"name": task, "ingest": ingest | shared})
                    for task, ingest in zip(names[name], routes.values(), strict=True)
                ]
            case _:
                expanded.append((index, entry))
    return [(index, _waiting_for_routes(entry, names)) for index, entry in expanded]


def _routes(data: Any, source: SourceFile, path: KeyPath) -> dict[str, dict[str, Any]]:
    # Few bundles have a graph, and every one is read through here.
    from airflow_nova.resources.graph import Graph
    from airflow_nova.resources.graph_checks import edge_faults, graph_faults
    from airflow_nova.resources.graph_routes import compile_route, task_name

    graph = source.parse(Graph, data, path)
    if graph is None:
        return {}
    ends = {node.id: {"connection": node.connection or None, **node.config} for node in graph.nodes}
    is_cdc = {node: end.get("replication") == "cdc" for node, end in ends.items()}
    by_edge = (
        [Problem((*path, "edges", index), fault.message) for fault in faults]
        for index, faults in enumerate(edge_faults(graph, is_cdc))
    )
    problems = [*(Problem(path, fault.message) for fault in graph_faults(graph)), *chain(*by_edge)]
    for problem in dict.fromkeys(problems):
        source.report(problem)
    routes = {}
    with source.at(*path):
        if any(node.secret_refs for node in graph.nodes):
            raise ConfigError("a bundle's nodes have no `secretRefs`; keep secrets in their connections")
        for route, edges in ({} if problems else graph.routes()).items():
            start = validated(SourceOptions, ends[route.from_node], route.from_node)
            end = validated(SinkOptions, ends[route.to_node], route.to_node)
            routes[task_name(route)] = compile_route(edges, start, end).model_dump(exclude_defaults=True)
    return routes


def _waiting_for_routes(entry: Any, names: dict[str, list[str]]) -> Any:
    match entry:
        case {"dependsOn": list(others)} if names:
            tasks = (names.get(other, [other]) if isinstance(other, str) else [other] for other in others)
            return entry | {"dependsOn": list(chain(*tasks))}
    return entry

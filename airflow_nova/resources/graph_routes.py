"""A graph's routes as `ingest` tasks, and the other way round."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from airflow_nova.resources.graph import Cursor, Edge, RouteKey
from airflow_nova.resources.graph_checks import destination_of
from airflow_nova.resources.ingest import EVERY_TABLE, Ingest, SinkOptions, SourceOptions, TableOptions
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.problems import validated
from airflow_nova.resources.task import Task

_PLAIN_ID = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9-]|_(?=[A-Za-z0-9])){0,29}")


def task_name(route: RouteKey) -> str:
    """The same in every version, and another for every route."""
    if all(map(_PLAIN_ID.fullmatch, route)):
        return "__".join(route)
    words = "-".join(re.findall("[A-Za-z0-9]+", " ".join(route)))[:40] or "route"
    return f"{words}-{digest_of(str(route).encode())[:12]}"


def compile_route(edges: Sequence[Edge], source: SourceOptions, sink: SinkOptions) -> Ingest:
    """The edges of one route, in which `edge_faults` found nothing."""
    edges = [edge.with_default_modes(source.replication == "cdc") for edge in edges]
    tables: dict[str, TableOptions] = {}
    # An edge that names a resource comes later, and so wins over the one for every resource.
    for edge in sorted(edges, key=lambda edge: bool(edge.resource)):
        tables |= tables_of(edge)
    return validated(Ingest, {"from": source, "to": sink, "write": edges[0].write_mode, "tables": tables})


def tables_of(edge: Edge) -> dict[str, TableOptions]:
    options: dict[str, object] = {
        "read": edge.read_mode,
        "name": destination_of(edge) if edge.destination_resource else None,
    }
    tables = {edge.resource or EVERY_TABLE: options}
    for cursor in edge.cursors:
        # A table that is named takes nothing from "*", so it repeats the read mode.
        tables[cursor.resource] = options | {
            "cursor": cursor.field,
            "lookback_seconds": cursor.lookback_seconds or None,
        }
    return {name: TableOptions.model_validate(each) for name, each in tables.items()}


def route_of_task(task: str) -> RouteKey:
    """For a load that was written as a task, and so has no nodes."""
    return RouteKey(f"{task}.from", f"{task}.to")


def edges_of(route: RouteKey, ingest: Ingest) -> list[Edge]:
    return [
        Edge(
            from_node=route.from_node,
            to_node=route.to_node,
            resource="" if name == EVERY_TABLE else name,
            destination_resource=options.name or "",
            read_mode=None if ingest.is_cdc else options.read or "full",
            write_mode=ingest.write_of(options),
            cursors=[
                Cursor(resource=name, field=options.cursor, lookback_seconds=options.lookback_seconds or 0)
            ]
            if options.cursor and name != EVERY_TABLE
            else [],
        )
        for name, options in ingest.tables.items()
    ]


def unshown(tasks: Iterable[Task]) -> str | None:
    """The first thing about these tasks that their graph does not show, and a new graph would so drop."""
    for task in tasks:
        if task.ingest is None:
            return f"the {task.kind} task {task.name}"
        ingest = task.ingest
        given = {
            "dependsOn": task.depends_on,
            "files": ingest.source.files,
            "topic": ingest.source.topic,
            "replication": ingest.is_cdc,
            "schemaChanges": ingest.sink.schema_changes != "follow",
            "fanOut": ingest.fan_out > 1,
        }
        if key := next((key for key, value in given.items() if value), None):
            return f"`{key}` in the task {task.name}"
        for name, options in ingest.tables.items():
            if keys := options.model_dump(exclude_defaults=True, exclude=_shown_options(name, options)):
                return f"`{next(iter(keys))}` on the table {name} of the task {task.name}"
    return None


def _shown_options(table: str, options: TableOptions) -> set[str]:
    if table == EVERY_TABLE:
        return {"read"}
    # An edge holds a lookback only with the cursor's name.
    return {"name", "read", "cursor", "lookback_seconds"} if options.cursor else {"name", "read"}

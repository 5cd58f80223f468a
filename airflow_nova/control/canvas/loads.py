"""Pipelines by name, as the canvas lists and opens them."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import String, cast, or_

from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_rows import live_connections
from airflow_nova.control.graph_pipelines import require_replaceable
from airflow_nova.control.pipelines import IS_CURRENT_VERSION, live_pipelines, seen_by, visible_pipeline
from airflow_nova.control.routes import graph_of
from airflow_nova.control.services import Services
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.control.store.tables.base import Json
from airflow_nova.errors import ConflictError, ForbiddenError
from airflow_nova.resources.base import Model
from airflow_nova.resources.graph import Graph

_LAKE = "Lake"


class _Load(Model):
    id: str
    name: str
    title: str
    description: str
    owner_group: str
    version: int
    """0 until a graph is saved."""


class LoadSummary(_Load):
    sources: list[str]
    sinks: list[str]
    changed_at: datetime


class LoadView(_Load):
    graph: Graph
    read_only: str | None
    """Why you cannot save another graph, if you cannot."""


def _header(row: PipelineRow) -> dict[str, object]:
    return {field: getattr(row, field) for field in _Load.model_fields} | {"title": row.display_name}


def summaries(services: Services, caller: Caller) -> list[LoadSummary]:
    """Those that were saved as a graph, or still wait for their first."""
    query = (
        live_pipelines()
        .outerjoin(VersionRow, IS_CURRENT_VERSION)
        .add_columns(VersionRow.graph)
        .where(seen_by(caller), or_(PipelineRow.version == 0, cast(VersionRow.graph, String) != "null"))
    )
    with services.store.read() as session:
        titles = {row.id: row.display_name for row in session.scalars(live_connections())}
        found = session.execute(query).all()

    def ends(graph: Json | None, kind: str) -> list[str]:
        ids = (node.get("connection") for node in (graph or {}).get("nodes", ()) if node["kind"] == kind)
        return list(
            dict.fromkeys(titles.get(each, "A deleted connection") if each else _LAKE for each in ids)
        )

    return [
        LoadSummary(
            **_header(row),
            sources=ends(graph, "source"),
            sinks=ends(graph, "sink"),
            changed_at=row.changed_at,
        )
        for row, graph in found
    ]


def opened(services: Services, caller: Caller, name: str) -> LoadView:
    with services.store.read() as session:
        row = visible_pipeline(session, caller, name)
        version = session.get(VersionRow, (row.id, row.version))
        graph = graph_of(session, row, version) if version else Graph()
        try:
            caller.require_member(row.owner_group)
            require_replaceable(session, caller, row.id)
            refusal = None
        except (ConflictError, ForbiddenError) as error:
            refusal = str(error)
    if any(len({edge.write_mode for edge in edges}) > 1 for edges in graph.routes().values()):
        refusal = refusal or "one of its loads has several write modes, and a link has one; edit its bundle"
    return LoadView(**_header(row), graph=graph, read_only=refusal)

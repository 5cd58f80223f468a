"""What a pipeline is made of, now and in its earlier versions."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.manifests import Manifests
from airflow_nova.control.notifiers.notices import live_notifiers
from airflow_nova.control.pipelines import current_pipeline, visible_pipeline
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.errors import NotFoundError
from airflow_nova.resources.graph_routes import unshown
from airflow_nova.resources.history_views import (
    Origin,
    Outline,
    PartChange,
    TaskNode,
    VersionText,
    VersionView,
)
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.yaml_text import as_yaml


@dataclass
class PipelineHistory:
    store: Store
    manifests: Manifests

    def outline(self, caller: Caller, name: str) -> Outline:
        with self.store.read() as session:
            row = visible_pipeline(session, caller, name)
            pipeline = current_pipeline(session, row)
            origin, source = _origin(row, pipeline, session.get(VersionRow, (row.id, row.version)))
            declared = [each.id for each in session.scalars(live_notifiers(row.id)) if each.is_declared]
        upstream = self.manifests.by_digest(row.manifest).upstream if row.version else {}
        return Outline(
            id=row.id,
            origin=origin,
            source=source,
            schedule=pipeline.schedule,
            trigger=pipeline.trigger,
            tasks=[
                TaskNode(name=t.name, kind=t.kind, upstream=upstream.get(t.name, [])) for t in pipeline.tasks
            ],
            writes=row.writes,
            declared_notifiers=declared,
        )

    def versions(self, caller: Caller, name: str) -> list[VersionView]:
        query = select(VersionRow.number, VersionRow.created_at, VersionRow.created_by)
        with self.store.read() as session:
            query = query.filter_by(pipeline_id=visible_pipeline(session, caller, name).id)
            found = session.execute(query.order_by(VersionRow.number.desc()))
            return [VersionView(**version) for version in found.mappings()]

    def version(self, caller: Caller, name: str, number: int) -> VersionText:
        with self.store.read() as session:
            found = _version(session, visible_pipeline(session, caller, name), number)
        parts = {part: as_yaml(value) for part, value in _parts(found).items()}
        return VersionText(
            number=number, created_at=found.created_at, created_by=found.created_by, parts=parts
        )

    def diff(self, caller: Caller, name: str, before: int, after: int) -> list[PartChange]:
        """Version 0 is the empty pipeline."""
        with self.store.read() as session:
            row = visible_pipeline(session, caller, name)
            new = _parts(_version(session, row, after))
            old = _parts(_version(session, row, before)) if before else {}
        return [
            PartChange(
                part=part,
                change="added" if part not in old else "removed" if part not in new else "changed",
                lines=list(unified_diff(_lines(old, part), _lines(new, part), lineterm=""))[2:],
            )
            for part in new | old
            if old.get(part) != new.get(part)
        ]


def _origin(row: PipelineRow, pipeline: Pipeline, version: VersionRow | None) -> tuple[Origin, str | None]:
    if row.watched_file is not None:
        return "watched", row.watched_file
    if row.deployment:
        return "bundle", row.deployment["bundle"]
    if recipe := next((task.recipe for task in pipeline.tasks if task.recipe and task.recipe.stored), None):
        return "project", recipe.project
    if version is None or version.graph or unshown(pipeline.tasks) is None:
        return "graph", None
    return pipeline.single_task_kind or "tasks", None


def _version(session: Session, row: PipelineRow, number: int) -> VersionRow:
    found = session.get(VersionRow, (row.id, number)) if 0 < number <= row.version else None
    if found is None:
        raise NotFoundError("no such version")
    return found


def _parts(version: VersionRow) -> dict[str, Any]:
    parts = dict(version.definition)
    tasks = {f"task {task['name']}": task for task in parts.pop("tasks")}
    return tasks | parts


def _lines(parts: dict[str, Any], part: str) -> list[str]:
    return as_yaml(parts[part]).splitlines() if part in parts else []

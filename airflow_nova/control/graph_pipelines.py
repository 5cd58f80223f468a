"""Pipelines by id, whose versions are graphs, as the ingestion API has them."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.conflicts import AlreadyExistsError
from airflow_nova.control.graph_nodes import Ends
from airflow_nova.control.graph_validation import GraphValidator
from airflow_nova.control.pipelines import (
    Pipelines,
    current_pipeline,
    pipeline_by_id,
    require_live,
    require_managed_here,
    seen_by,
    without_tasks,
)
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.routes import graph_of
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.errors import ConflictError, NotFoundError
from airflow_nova.resources.graph import Graph
from airflow_nova.resources.graph_routes import unshown
from airflow_nova.resources.pipeline import Options, PipelineHeader
from airflow_nova.resources.problems import validated
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.titles import checked_title, free_name

# A failed run is final, and the schedule's own policy says whether fires overlap.
_OPTIONS = Options(retries=0, concurrency="Allow")


class Version(NamedTuple):
    row: VersionRow
    graph: Graph


@dataclass
class GraphPipelines:
    store: Store
    audit: Audit
    pipelines: Pipelines
    publisher: Publisher
    validator: GraphValidator

    def visible(self, caller: Caller, include_deleted: bool) -> list[PipelineRow]:
        query = select(PipelineRow).where(seen_by(caller)).order_by(PipelineRow.id)
        with self.store.read() as session:
            return list(session.scalars(query if include_deleted else query.filter_by(deleted_at=None)))

    def get(self, caller: Caller, pipeline_id: str) -> PipelineRow:
        with self.store.read() as session:
            return pipeline_by_id(session, caller, pipeline_id)

    def versions(self, wanted: Sequence[tuple[PipelineRow, int]]) -> list[Version]:
        versions = []
        with self.store.read() as session:
            for row, number in wanted:
                version = session.get(VersionRow, (row.id, number))
                if version is None:
                    raise NotFoundError("no such version" if number else "this pipeline has no version yet")
                versions.append(Version(version, graph_of(session, row, version)))
        return versions

    def create(self, caller: Caller, group: str, title: str, **parts: Any) -> PipelineRow:
        """`parts` are those of the header."""
        with (
            self.audit.attempt(caller, "pipeline.create", title, group=group) as line,
            self.store.write() as session,
        ):
            caller.require_member(group)
            title = checked_title(title)
            # Not a deleted one's name either: taking that would erase its runs.
            named = select(PipelineRow.id).limit(1)
            name = free_name(title, uuid.uuid4().hex, lambda name: session.scalar(named.filter_by(name=name)))
            header = validated(
                PipelineHeader, {"name": name, "ownerGroup": group, "options": _OPTIONS, **parts}
            )
            pipeline = without_tasks(header)
            row = self.pipelines.save(
                session, caller, None, pipeline, self.pipelines.check(session, caller, pipeline)
            )
            row.title = title
            line["name"] = name
        return row

    def update(self, caller: Caller, pipeline_id: str, title: str, **parts: Any) -> PipelineRow:
        with self._editing(caller, "pipeline.update", pipeline_id) as (session, row):
            validated(PipelineHeader, {"name": row.name, "ownerGroup": row.owner_group, **parts})
            row.title = checked_title(title) if title else row.title
            self.pipelines.amend(session, caller, row, **parts)
        return row

    def delete(self, caller: Caller, pipeline_id: str) -> None:
        if self.get(caller, pipeline_id).deleted_at:
            raise NotFoundError("no such pipeline")
        with self._editing(caller, "pipeline.delete", pipeline_id) as (_, row):
            self.pipelines.delete(row, caller.user)

    def set_schedule(
        self, caller: Caller, pipeline_id: str, schedule: Schedule, *, is_new: bool, may_overlap: bool
    ) -> PipelineRow:
        with self._editing(caller, "pipeline.schedule", pipeline_id) as (session, row):
            if is_new and row.schedule:
                raise AlreadyExistsError("this pipeline has a schedule; update that")
            if not (is_new or row.schedule):
                raise NotFoundError("this pipeline has no schedule; create one")
            pipeline = current_pipeline(session, row)
            if schedule.enabled:
                self.pipelines.check(session, caller, pipeline.model_copy(update={"schedule": schedule}))
            overlaps = {"concurrency": "Allow"} if may_overlap else {}
            options = pipeline.options.model_copy(update=overlaps)
            self.pipelines.amend(session, caller, row, schedule=schedule, options=options)
        return row

    def add_version(self, caller: Caller, pipeline_id: str, graph: Graph) -> Version:
        with self.audit.attempt(caller, "pipeline.version", pipeline_id) as line:
            with self.store.read() as session:
                row = require_replaceable(session, caller, pipeline_id)
            # Sources may be slow, so they are asked before the store is locked.
            graph, tasks = self.validator.validate(caller, row.owner_group, graph).compiled(graph)
            with self.store.write() as session:
                row = require_replaceable(session, caller, pipeline_id)
                if Ends(session, row.owner_group, graph).faults:
                    raise ConflictError("one of the graph's connections changed just now; validate it again")
                pipeline = current_pipeline(session, row).model_copy(update={"tasks": tasks, "files": {}})
                self.pipelines.save(
                    session, caller, row, pipeline, self.pipelines.check(session, caller, pipeline), graph
                )
                version = session.get_one(VersionRow, (row.id, row.version))
            line.update(name=row.name, version=row.version)
        self.publisher.publish([row.name])
        return Version(version, graph)

    @contextmanager
    def _editing(
        self, caller: Caller, action: str, pipeline_id: str
    ) -> Iterator[tuple[Session, PipelineRow]]:
        with self.audit.attempt(caller, action, pipeline_id) as line, self.store.write() as session:
            row = _editable(session, caller, pipeline_id)
            line["name"], manifest = row.name, row.manifest
            yield session, row
        if row.manifest != manifest or row.deleted_at:
            self.publisher.publish([row.name])


def _editable(session: Session, caller: Caller, pipeline_id: str) -> PipelineRow:
    row = pipeline_by_id(session, caller, pipeline_id)
    require_live(row)
    require_managed_here(row)
    return row


def require_replaceable(session: Session, caller: Caller, pipeline_id: str) -> PipelineRow:
    row = _editable(session, caller, pipeline_id)
    current = session.get(VersionRow, (row.id, row.version))
    if current and current.graph is None and (lost := unshown(current_pipeline(session, row).tasks)):
        raise ConflictError(
            f"a graph would drop {lost}; change this pipeline's tasks where they were written"
        )
    return row

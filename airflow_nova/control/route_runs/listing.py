"""Reads route runs, for those who may see their pipeline."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, aliased

from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import pipeline_by_id
from airflow_nova.control.route_runs.attempts import TableState, Work
from airflow_nova.control.route_runs.tracker import RunTracker, abandon
from airflow_nova.control.routes import StoredRoute, routes_of
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.resources.progress import DROPPED, RunStatus

Order = Literal["listed_at", "created_at", "updated_at"]


class Shown(NamedTuple):
    route: RouteRunRow
    pipeline: PipelineRow


class RouteRun(NamedTuple):
    row: RouteRunRow
    route: StoredRoute


@dataclass(frozen=True)
class RunFilter:
    pipeline_id: str = ""
    version_id: str = ""
    statuses: Collection[RunStatus] = ()
    since: datetime | None = None
    until: datetime | None = None
    pipeline_name: str = ""
    """A part of it."""


@dataclass
class RouteRuns:
    store: Store
    tracker: RunTracker

    def get(self, caller: Caller, route_id: str) -> tuple[RouteRun, list[TableState]]:
        with self.store.write() as session:
            row = self.fresh_in(session, caller, route_id).route
            [found] = _with_routes(session, [row])
            status: Any = row.status
            return found, Work.latest(session, row.run, row.task).table_states(found.route.ingest, status)

    def fresh(self, caller: Caller, route_id: str) -> Shown:
        with self.store.write() as session:
            return self.fresh_in(session, caller, route_id)

    def fresh_in(self, session: Session, caller: Caller, route_id: str) -> Shown:
        if not route_id:
            raise ConfigError("runId: this is required")
        route = session.get(RouteRunRow, route_id)
        pipeline = session.get(PipelineRow, route.pipeline_id) if route else None
        if route is None or pipeline is None or not caller.sees(pipeline.owner_group):
            raise NotFoundError("no such run")
        if route.run is not None:
            run = session.get_one(RunRow, route.run)
            if self.tracker.follow_in(session, pipeline.name, run.run_id) is not run:
                abandon(session, run)
        return Shown(route, pipeline)

    def of_run(self, run: RunRow) -> list[RouteRun]:
        with self.store.read() as session:
            rows = session.scalars(select(RouteRunRow).filter_by(run=run.id)).all()
            return sorted(_with_routes(session, rows), key=lambda found: found.route.key)

    def page(
        self,
        caller: Caller,
        wanted: RunFilter,
        order: Order,
        descending: bool,
        window: Callable[[int], tuple[int, int]],
    ) -> tuple[list[RouteRun], int]:
        """`window` gives the offset and the limit for a total. The total is returned too."""
        with self.store.read() as session:
            pipeline = pipeline_by_id(session, caller, wanted.pipeline_id) if wanted.pipeline_id else None
        self.tracker.follow_active(pipeline.name if pipeline else None)
        conditions = _conditions(caller, wanted)
        keys = [key.desc() if descending else key for key in (getattr(RouteRunRow, order), RouteRunRow.id)]
        with self.store.read() as session:
            total = session.scalars(select(func.count()).select_from(RouteRunRow).where(*conditions)).one()
            offset, limit = window(total)
            # The ids alone come from an index, so only one page of rows is read.
            ids = select(RouteRunRow.id).where(*conditions).order_by(*keys).offset(offset).limit(limit)
            rows = session.scalars(select(RouteRunRow).where(RouteRunRow.id.in_(ids)).order_by(*keys)).all()
            return _with_routes(session, rows), total

    def last_runs(self, pipeline_ids: Collection[str]) -> dict[str, RouteRun]:
        run = aliased(RouteRunRow)
        newest = select(run.id).where(run.pipeline_id == PipelineRow.id, run.run.is_not(None))
        newest = newest.order_by(run.listed_at.desc(), run.id.desc()).limit(1)
        ids = (
            select(newest.scalar_subquery()).select_from(PipelineRow).where(PipelineRow.id.in_(pipeline_ids))
        )
        with self.store.read() as session:
            rows = session.scalars(select(RouteRunRow).where(RouteRunRow.id.in_(ids))).all()
            return {found.row.pipeline_id: found for found in _with_routes(session, rows)}

    def last_fires(self, pipeline_ids: Collection[str]) -> dict[str, datetime]:
        fires = select(RunRow.due_at).filter_by(is_scheduled=True).where(RunRow.status != DROPPED)
        last = fires.where(RunRow.pipeline_id == PipelineRow.id).order_by(RunRow.due_at.desc()).limit(1)
        query = select(PipelineRow.id, last.scalar_subquery()).where(PipelineRow.id.in_(pipeline_ids))
        with self.store.read() as session:
            return {pipeline_id: fire for pipeline_id, fire in session.execute(query) if fire}


def _conditions(caller: Caller, wanted: RunFilter) -> list[ColumnElement[bool]]:
    of_pipeline: list[ColumnElement[bool]] = []
    if not caller.is_admin and not wanted.pipeline_id:
        of_pipeline.append(PipelineRow.owner_group.in_(caller.groups))
    if wanted.pipeline_name:
        shown_name = func.coalesce(func.nullif(PipelineRow.title, ""), PipelineRow.name)
        of_pipeline.append(shown_name.icontains(wanted.pipeline_name, autoescape=True))
    run = RouteRunRow
    conditions: list[ColumnElement[bool]] = []
    conditions += [run.pipeline_id.in_(select(PipelineRow.id).where(*of_pipeline))] if of_pipeline else []
    conditions += [run.pipeline_id == wanted.pipeline_id] if wanted.pipeline_id else []
    conditions += [run.version_id == wanted.version_id] if wanted.version_id else []
    conditions += [run.status.in_(set(wanted.statuses))] if wanted.statuses else []
    # `listed_at` is the start of a run that has one, and is indexed.
    conditions += [run.started_at.is_not(None)] if wanted.since or wanted.until else []
    conditions += [run.listed_at >= wanted.since] if wanted.since else []
    conditions += [run.listed_at < wanted.until] if wanted.until else []
    return conditions


def _with_routes(session: Session, rows: Sequence[RouteRunRow]) -> list[RouteRun]:
    @cache
    def routes(pipeline_id: str, version: int) -> dict[str, StoredRoute]:
        found = routes_of(session, session.get_one(PipelineRow, pipeline_id), version)
        return {route.task: route for route in found}

    return [RouteRun(row, routes(row.pipeline_id, row.version)[row.task]) for row in rows]

"""What a pipeline's settings say will happen: the runs of its next fire, and who will be told."""

from __future__ import annotations

from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.notifiers.declared import declare_notifiers, live_schedule
from airflow_nova.control.routes import version_id
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.resources.progress import UNFINISHED


def follow_edit(session: Session, pipeline: PipelineRow, user: str) -> None:
    """Call in the transaction of every change to a pipeline."""
    declare_notifiers(session, pipeline, user)
    plan_next_fire(session, pipeline)
    if pipeline.deleted_at:
        # Nothing could resume them any more.
        for route in session.scalars(select(RouteRunRow).filter_by(status="paused", pipeline_id=pipeline.id)):
            route.signal = "cancel"
            abandon_route(route)


def abandon_route(route: RouteRunRow) -> None:
    """Its task will not run again."""
    if route.status in UNFINISHED:
        route.status, route.ended_at, route.updated_at = "canceled", now(), now()
        route.revision += 1


def route_run_id(pipeline_id: str, run: str | datetime, task: str) -> str:
    """`run` is Airflow's id or, as a scheduled run has its own before Airflow knows of it, its fire time."""
    key = f"run/{run}" if isinstance(run, str) else f"fire/{run.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
    return str(uuid5(NAMESPACE_URL, f"urn:airflow-nova:{pipeline_id}/{key}/{task}"))


def plan_next_fire(session: Session, pipeline: PipelineRow) -> None:
    schedule = live_schedule(pipeline)
    fire = schedule and next(schedule.fires_after(now()), None)
    routes = [task for task, kind in pipeline.task_kinds.items() if kind == "ingest"]
    wanted = {route_run_id(pipeline.id, fire, task): task for task in routes} if fire else {}
    for row in session.scalars(
        select(RouteRunRow).filter_by(status="scheduled", pipeline_id=pipeline.id)
    ).all():
        if row.id not in wanted:
            session.delete(row)
    for route_id, task in wanted.items():
        row = session.get(RouteRunRow, route_id) or RouteRunRow(
            id=route_id,
            pipeline_id=pipeline.id,
            task=task,
            status="scheduled",
            scheduled_at=fire,
            listed_at=fire,
        )
        if row.status == "scheduled":
            row.version, row.version_id = pipeline.version, version_id(pipeline.id, pipeline.version)
            session.add(row)

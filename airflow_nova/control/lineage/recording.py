"""Stores what a task or a query reported, in the transaction that records its end."""

from __future__ import annotations

import logging
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.lineage import edges
from airflow_nova.control.lineage.events import inputs_of, outputs_of
from airflow_nova.control.lineage.outbox import delivery_of
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.lineage import LineageRunRow
from airflow_nova.resources.lineage import OWN_SOURCE, STEPS, Step, Write
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.results import TaskResult
from airflow_nova.resources.task import Task
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_QUERY_JOB = "query"


def record_query(session: Session, settings: Settings, query_id: str, steps: list[Step]) -> None:
    if steps:
        run = LineageRunRow(id=_uuid(query_id), job=_QUERY_JOB, origin_id=query_id, event_type="COMPLETE")
        _record(session, settings, run, steps)


def record_task(
    session: Session,
    settings: Settings,
    manifest: Manifest,
    run_id: str,
    task: Task,
    attempt: int,
    result: TaskResult,
) -> None:
    if not result.lineage:
        return
    pipeline, steps = manifest.pipeline, result.lineage
    if task.ingest:
        connection = task.ingest.source.connection
        kind, place = ("connection", connection) if connection else ("bundle", pipeline.name)
        steps = [_with_source(step, f"{kind}://{pipeline.owner_group}/{place}") for step in steps]
    run = LineageRunRow(
        id=_uuid(f"{manifest.pipeline_id}/{run_id}/{task.name}/{attempt}"),
        job=f"{pipeline.name}.{task.name}",
        owner_group=pipeline.owner_group,
        origin_id=run_id,
        event_type="COMPLETE" if result.error is None else "FAIL",
    )
    _record(session, settings, run, steps)


def _uuid(key: str) -> str:
    return str(uuid5(NAMESPACE_URL, f"urn:airflow-nova:{key}"))


def _with_source(step: Step, namespace: str) -> Step:
    if not isinstance(step, Write):
        return step
    inputs = [
        each.model_copy(update={"dataset": each.dataset._replace(namespace=namespace)})
        if each.dataset.namespace == OWN_SOURCE
        else each
        for each in step.inputs
    ]
    return step.model_copy(update={"inputs": inputs})


def _record(session: Session, settings: Settings, run: LineageRunRow, steps: list[Step]) -> None:
    # A task sends its result again if the answer was lost.
    if session.scalar(select(LineageRunRow.number).filter_by(id=run.id)):
        return
    try:
        with session.begin_nested():
            run.event_time = now()
            run.steps = STEPS.dump_python(steps, mode="json")
            if inputs_of(steps) or outputs_of(steps):
                session.add_all([run, delivery_of(run)] if settings.openlineage_url else [run])
            for step in steps:
                edges.apply(session, run, step)
    except Exception:
        log.exception("The lineage of %s could not be stored, and is left out", run.origin_id)

"""Keeps a pipeline's notifiers in step with its `notify`, its schedule and its deletion."""

from __future__ import annotations

from collections import Counter
from datetime import timedelta
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy.orm import Session

from airflow_nova.control.notifiers.notices import live_notifiers
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import NotifierRow
from airflow_nova.resources.notify import Notify
from airflow_nova.resources.schedule import Schedule


def declare_notifiers(session: Session, pipeline: PipelineRow, user: str) -> None:
    declared = {} if pipeline.deleted_at else _by_id(pipeline)
    for notifier in session.scalars(live_notifiers(pipeline.id)).all():
        if notifier.id not in declared and (notifier.is_declared or pipeline.deleted_at):
            retire(notifier)
    for notifier_id, entry in declared.items():
        notifier = session.get(NotifierRow, notifier_id) or NotifierRow(id=notifier_id)
        if notifier.deleted_at or not notifier.created_at:
            notifier.created_at, notifier.created_by, notifier.deleted_at = now(), user, None
        if notifier.late_at is None:
            notifier.watched_since = now()
        notifier.pipeline_id, notifier.is_declared, notifier.is_enabled = pipeline.id, True, True
        notifier.name, notifier.kind = entry.connection or entry.kind, entry.kind
        notifier.url, notifier.connection = entry.webhook.url if entry.webhook else None, entry.connection
        notifier.events, notifier.tables = list(entry.events), entry.tables
        notifier.late_after_seconds = int(entry.patience.total_seconds()) if entry.patience else None
        notifier.changed_at, notifier.changed_by = now(), user
        watch_next_fire(notifier, pipeline)
        session.add(notifier)


def retire(notifier: NotifierRow) -> None:
    notifier.deleted_at, notifier.secret, notifier.late_at = now(), None, None


def live_schedule(pipeline: PipelineRow) -> Schedule | None:
    """The schedule, if Airflow is meant to fire it."""
    if not pipeline.schedule or not pipeline.version or pipeline.deleted_at:
        return None
    schedule = Schedule.model_validate(pipeline.schedule)
    return schedule if schedule.enabled else None


def watch_next_fire(notifier: NotifierRow, pipeline: PipelineRow) -> None:
    schedule, notifier.late_at = live_schedule(pipeline), None
    if schedule and notifier.late_after_seconds:
        fire = next(schedule.fires_after(max(notifier.watched_since, pipeline.schedule_since)), None)
        notifier.late_at = fire and fire + timedelta(seconds=notifier.late_after_seconds)


def _by_id(pipeline: PipelineRow) -> dict[str, Notify]:
    """An entry keeps its id, and with it its waiting events, for as long as it names the same receiver."""
    entries, seen = {}, Counter[str]()
    for entry in map(Notify.model_validate, pipeline.notify):
        receiver = entry.model_dump_json(include={"webhook", "slack"}, exclude_none=True)
        seen[receiver] += 1
        entries[str(uuid5(NAMESPACE_URL, f"urn:airflow-nova:{pipeline.id}/{receiver}/{seen[receiver]}"))] = (
            entry
        )
    return entries

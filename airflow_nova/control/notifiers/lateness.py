"""Finds the runs that have not finished, or never started, a notifier's `lateAfter` past their due time."""

from __future__ import annotations

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.notifiers.declared import live_schedule, watch_next_fire
from airflow_nova.control.notifiers.notices import Notice, tell
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import NotifierRow
from airflow_nova.resources.progress import DROPPED, UNFINISHED


class Lateness:
    def __init__(self, store: Store, scheduler: Scheduler) -> None:
        self._store = store
        self._scheduler = scheduler

    def check(self) -> None:
        with self._store.read() as session:
            if not (_past_a_fire(session) or _past_a_start(session)):
                return
        with self._store.write() as session:
            for notifier in _past_a_fire(session):
                self._check_fires(session, notifier)
            for notifier, run, due in _past_a_start(session):
                run.told_late = [*run.told_late, notifier.id]
                self._tell(session, notifier, run, due)

    def _check_fires(self, session: Session, notifier: NotifierRow) -> None:
        """Of several fires whose time ran out while the server was down, the last stands for all."""
        pipeline, patience = session.get_one(PipelineRow, notifier.pipeline_id), _patience(notifier)
        schedule = live_schedule(pipeline)
        if fire := schedule and next(schedule.fires_before(now() - patience), None):
            run = session.scalar(
                select(RunRow)
                .filter_by(pipeline_id=pipeline.id, is_scheduled=True, due_at=fire)
                .where(RunRow.status != DROPPED)
            )
            if not (
                run and run.status not in UNFINISHED and run.ended_at and run.ended_at <= fire + patience
            ):
                self._tell(session, notifier, run, fire)
            notifier.watched_since = fire
        watch_next_fire(notifier, pipeline)

    def _tell(self, session: Session, notifier: NotifierRow, run: RunRow | None, due: datetime) -> None:
        pipeline = session.get_one(PipelineRow, notifier.pipeline_id)
        notice = Notice(
            event="late",
            run_id=run.run_id if run else None,
            version=(run or pipeline).version,
            at=due + _patience(notifier),
            due_at=due,
            log_url=self._scheduler.page_url(pipeline.name, run.run_id if run else None),
        )
        tell(session, notifier, notice)


def _patience(notifier: NotifierRow) -> timedelta:
    return timedelta(seconds=notifier.late_after_seconds or 0)


def _past_a_fire(session: Session) -> list[NotifierRow]:
    return list(session.scalars(select(NotifierRow).where(NotifierRow.late_at < now())))


def _past_a_start(session: Session) -> list[tuple[NotifierRow, RunRow, datetime]]:
    """Runs that a person or a trigger started are due from that moment."""
    watched = (
        select(NotifierRow, RunRow)
        .join(RunRow, RunRow.pipeline_id == NotifierRow.pipeline_id)
        .where(RunRow.id.in_(select(RunRow.id).filter_by(is_open=True, is_scheduled=False)))
        .where(RunRow.due_at.is_not(None), RunRow.ended_at.is_(None))
        .where(NotifierRow.late_after_seconds.is_not(None), NotifierRow.deleted_at.is_(None))
    )
    return [
        (notifier, run, run.due_at)
        for notifier, run in session.execute(watched)
        if run.due_at and run.due_at + _patience(notifier) < now() and notifier.id not in run.told_late
    ]

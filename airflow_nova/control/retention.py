"""Removes the runs and the query log that are older than `[nova] retention_days`."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, func, select

from airflow_nova.control.queries import log_lines
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import AttemptRow, PipelineRow, RunRow
from airflow_nova.control.store.tables.projects import PinRow
from airflow_nova.control.store.tables.queries import QueryRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.errors import UnavailableError
from airflow_nova.providers.objects import Objects
from airflow_nova.resources.object_keys import run_key
from airflow_nova.resources.progress import DROPPED, UNFINISHED
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_LONGEST_DAYS = 36_500
_ROUND_SECONDS = 60


@dataclass
class Retention:
    settings: Settings
    store: Store
    objects: Objects
    scheduler: Scheduler

    def remove_old(self) -> None:
        """Oldest first, each run in a transaction of its own. A backlog takes several rounds."""
        if not self.settings.retention_days:
            return
        before = now() - timedelta(days=min(self.settings.retention_days, _LONGEST_DAYS))
        self._remove_queries(before)
        deadline = time.monotonic() + _ROUND_SECONDS
        for run in self._old_runs(before):
            if time.monotonic() > deadline:
                return
            try:
                self._remove_run(run, before)
            except UnavailableError:
                raise
            except Exception:
                log.exception("An old run could not be removed; the others are")

    def _old_runs(self, before: datetime) -> list[int]:
        """Airflow counts the next fire from a pipeline's last, and freshness from its last success."""
        with self.store.read() as session:
            kept: set[int] = set()
            for kind, order in (
                (RunRow.is_scheduled & (RunRow.status != DROPPED), RunRow.due_at),
                (RunRow.status == "completed", RunRow.ended_at),
                (RunRow.status != DROPPED, RunRow.id),
            ):
                place = func.row_number().over(partition_by=RunRow.pipeline_id, order_by=order.desc())
                live = select(RunRow.id, place.label("place")).join(PipelineRow).filter_by(deleted_at=None)
                ranked = live.where(kind).subquery()
                kept.update(session.scalars(select(ranked.c.id).where(ranked.c.place == 1)))
            old = session.scalars(select(RunRow.id).where(_is_over(before)).order_by(RunRow.id))
            return [run for run in old if run not in kept]

    def _remove_run(self, number: int, before: datetime) -> None:
        """The store's rows go last, so that a round which is cut short is finished by the next."""
        found = select(RunRow, PipelineRow).join_from(RunRow, PipelineRow)
        found = found.where(RunRow.id == number, _is_over(before))
        with self.store.read() as session:
            if (row := session.execute(found).first()) is None:
                return
        run, pipeline = row
        if not self.scheduler.expire(pipeline.name, run.run_id, before):
            return
        folder = run_key(pipeline.owner_group, pipeline.name, run.run_id, "").rpartition("/")[0]
        self.objects.delete_under(folder)
        with self.store.write() as session:
            if session.execute(found).first():
                session.execute(delete(PinRow).filter_by(pipeline_id=pipeline.id, run_id=run.run_id))
                session.execute(delete(AttemptRow).filter_by(run=number))
                session.execute(delete(RouteRunRow).filter_by(run=number))
                session.execute(delete(RunRow).filter_by(id=number))

    def _remove_queries(self, before: datetime) -> None:
        while True:
            with self.store.write() as session:
                if not log_lines.remove_some(
                    session, QueryRow.created_at < before, QueryRow.ended_at < before
                ):
                    return


def _is_over(before: datetime) -> ColumnElement[bool]:
    """A paused run can still be resumed, however old."""
    return (
        ~RunRow.is_open
        & RunRow.status.not_in(UNFINISHED)
        & (func.coalesce(RunRow.ended_at, RunRow.started_at) < before)
        & ~exists().where(RouteRunRow.run == RunRow.id, RouteRunRow.status.in_(UNFINISHED))
    )

"""Keeps the store's runs in step with Airflow's, however they were started or ended."""

from __future__ import annotations

import logging
from datetime import UTC, datetime, timedelta

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from airflow_nova.control.manifests import Manifests
from airflow_nova.control.route_runs.following import Follower
from airflow_nova.control.run_plans import abandon_route, plan_next_fire
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import RouteRunRow, SweepRow
from airflow_nova.errors import UnavailableError
from airflow_nova.resources.progress import UNFINISHED
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
# Airflow dates a change before it commits it.
_SWEEP_OVERLAP = timedelta(seconds=30)
_SWEEP_STEP = 200
_MISSED_FIRE = timedelta(minutes=1)
_IS_LIVE = PipelineRow.deleted_at.is_(None)
# Asked this way, the store starts from the few open runs and not from all of a pipeline's.
_IS_OPEN = RunRow.id.in_(select(RunRow.id).filter_by(is_open=True))


class RunTracker:
    """Airflow is read inside the store's write transaction, so an older state never overwrites a newer."""

    def __init__(self, settings: Settings, store: Store, manifests: Manifests, scheduler: Scheduler) -> None:
        self._settings = settings
        self._store = store
        self._manifests = manifests
        self._scheduler = scheduler

    def follow_active(self, pipeline: str | None = None) -> None:
        """The runs that are under way, or were at the last look. Only those that changed cost anything."""
        active = {(mark.pipeline, mark.run_id): mark.stamp for mark in self._scheduler.active_runs(pipeline)}
        query = select(PipelineRow.name, RunRow.run_id, RunRow.stamp).join_from(RunRow, PipelineRow)
        query = query.where(_IS_OPEN)
        with self._store.read() as session:
            rows = session.execute(query if pipeline is None else query.where(PipelineRow.name == pipeline))
            seen = {(name, run_id): stamp for name, run_id, stamp in rows}
        for key in seen | active:
            if key not in active or active[key] != seen.get(key):
                self._follow_apart(*key)

    def sweep(self) -> None:
        """Finds what began and ended between two looks, or while the server was down, and later changes."""
        started_at = now()
        with self._store.read() as session:
            last = session.get(SweepRow, 1)
        self._plan_fires(every=last is None)
        marks = self._scheduler.runs_changed(last.until - _SWEEP_OVERLAP if last else _BEGINNING)
        for count, mark in enumerate(marks, 1):
            known = select(RunRow.id).filter_by(run_id=mark.run_id, stamp=mark.stamp).join(PipelineRow)
            with self._store.read() as session:
                is_known = session.scalar(known.where(PipelineRow.name == mark.pipeline, _IS_LIVE))
            if not is_known:
                self._follow_apart(mark.pipeline, mark.run_id)
            if count % _SWEEP_STEP == 0:
                self._swept(mark.changed_at)
        self._swept(started_at)

    def follow(self, pipeline: str, run_id: str) -> RunRow | None:
        with self._store.write() as session:
            return self.follow_in(session, pipeline, run_id)

    def follow_in(self, session: Session, pipeline: str, run_id: str) -> RunRow | None:
        """None if Airflow has no such run."""
        facts = self._scheduler.run_facts(pipeline, run_id)
        manifest = self._manifests.find(facts.release, pipeline) if facts and facts.release else None
        for row in session.scalars(_open_runs(pipeline).where(RunRow.run_id == run_id)).all():
            if manifest is None or row.pipeline_id != manifest.pipeline_id:
                abandon(session, row)
        if facts is None or manifest is None:
            return None
        identity = {"pipeline_id": manifest.pipeline_id, "run_id": run_id}
        run = session.scalar(select(RunRow).filter_by(**identity))
        is_new = run is None
        if run is None:
            # Whether a fire is skipped depends on how the earlier ones stand now.
            earlier = _open_runs(pipeline).where(
                RunRow.is_scheduled, RunRow.due_at < (facts.fire or _BEGINNING)
            )
            for row in session.scalars(earlier.order_by(RunRow.due_at.desc()).limit(1)).all():
                self.follow_in(session, pipeline, row.run_id)
            session.add(run := RunRow(**identity, version=manifest.version))
            session.flush()
        Follower(self._settings, session, self._scheduler, manifest, run, facts).follow(is_new)
        return run

    def _follow_apart(self, pipeline: str, run_id: str) -> None:
        try:
            self.follow(pipeline, run_id)
        except UnavailableError:
            raise
        except Exception:
            log.exception("The run %s of %s could not be followed; the others are", run_id, pipeline)

    def _plan_fires(self, every: bool) -> None:
        """Moves on from the fires that Airflow did not make, as when a pipeline is paused."""
        missed = select(RouteRunRow.pipeline_id).filter_by(status="scheduled")
        missed = missed.where(RouteRunRow.scheduled_at < now() - _MISSED_FIRE)
        wanted = PipelineRow.schedule.is_not(None) & _IS_LIVE if every else PipelineRow.id.in_(missed)
        with self._store.write() as session:
            for pipeline in session.scalars(select(PipelineRow).where(wanted)).all():
                plan_next_fire(session, pipeline)

    def _swept(self, until: datetime) -> None:
        with self._store.write() as session:
            session.merge(SweepRow(id=1, until=until))


def _open_runs(pipeline: str) -> Select[RunRow]:
    return select(RunRow).join(PipelineRow).where(_IS_OPEN, PipelineRow.name == pipeline)


def abandon(session: Session, run: RunRow) -> None:
    """Airflow no longer has it."""
    if run.status in UNFINISHED:
        run.status, run.ended_at = "canceled", now()
    run.is_open = False
    for route in session.scalars(select(RouteRunRow).filter_by(run=run.id)):
        abandon_route(route)

"""Carries the store's pipelines to Airflow, and sees that they arrive."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import Select, update
from sqlalchemy.orm import Session

from airflow_nova.control.manifests import Manifests
from airflow_nova.control.pipelines import live_pipelines
from airflow_nova.control.scheduler import DagState, Scheduler
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.errors import UnavailableError
from airflow_nova.providers.objects.releases import Releases

# More than this would be a backlog of their own, in front of the next person's edit.
_MOST_URGENT = 10


def _with_tasks() -> Select[PipelineRow]:
    return live_pipelines().where(PipelineRow.version > 0)


def _digests(session: Session) -> dict[str, str]:
    return dict(
        session.execute(_with_tasks().with_only_columns(PipelineRow.name, PipelineRow.manifest)).all()
    )


class Publisher:
    def __init__(self, store: Store, releases: Releases, manifests: Manifests, scheduler: Scheduler) -> None:
        self._store = store
        self._releases = releases
        self._scheduler = scheduler
        self._manifests = manifests

    def publish(self, changed: Collection[str] = ()) -> None:
        """Make the latest release equal the store."""
        # Inside a write transaction, so that an older state cannot be published over a newer one.
        with self._store.write() as session:
            self._releases.publish(_digests(session))
        # Airflow would find the release by itself; asking only makes it sooner.
        with suppress(UnavailableError):
            self._scheduler.reload(sorted(changed)[:_MOST_URGENT])

    def reconcile(self) -> None:
        """Repairs a crash between a commit and its publication, and a change that Airflow overlooked."""
        with self._store.read() as session:
            digests = _digests(session)
            awaited = PipelineRow.loaded_manifest.is_distinct_from(PipelineRow.manifest)
            rows = session.scalars(_with_tasks().where(awaited)).all()
        # Looked at first, so that no writer waits while the objects are asked.
        if not self._releases.is_latest(digests):
            self.publish()
        if rows:
            self._follow(rows, self._scheduler.dags([row.name for row in rows]))

    def is_current(self, row: PipelineRow, dag: DagState | None) -> bool:
        """Whether a run started now would run the pipeline as it is now."""
        return bool(
            dag
            and dag.loaded
            and dag.release
            and self._manifests.digests_of(dag.release).get(row.name) == row.manifest
        )

    def load_error(self, row: PipelineRow, dag: DagState | None) -> str | None:
        """Why the pipeline does not compile. An error from before its last change says nothing about that."""
        return dag.error if dag and dag.parsed_at and dag.parsed_at > row.changed_at else None

    def _follow(self, rows: Sequence[PipelineRow], dags: dict[str, DagState]) -> None:
        loaded, overlooked = [], []
        for row in rows:
            dag = dags.get(row.name)
            if self.is_current(row, dag):
                loaded.append({"id": row.id, "loaded_manifest": row.manifest})
            elif dag and not dag.error and dag.parsed_at and dag.parsed_at > row.changed_at:
                # Airflow goes by modification times, and misses a change made while it reads the file.
                overlooked.append(row.name)
        if loaded:
            with self._store.write() as session:
                session.execute(update(PipelineRow), loaded)
        if overlooked:
            self._scheduler.reload(overlooked[:_MOST_URGENT])

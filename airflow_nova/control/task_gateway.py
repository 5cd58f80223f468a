"""The server's end of a task's port."""

from __future__ import annotations

import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control import stats
from airflow_nova.control.connections import Connections
from airflow_nova.control.fan_outs import roster_of
from airflow_nova.control.lineage import record_task
from airflow_nova.control.manifests import Manifests
from airflow_nova.control.notebooks import Notebooks
from airflow_nova.control.principals import require_principal
from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.route_runs.tracker import RunTracker
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AttemptRow, RunRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.errors import ConflictError, ForbiddenError, NotSignedInError
from airflow_nova.providers.objects import Objects
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.fan_out import Roster, load_of
from airflow_nova.resources.lineage import STEPS
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.object_keys import digest_of, run_key
from airflow_nova.resources.progress import DROPPED, Progress
from airflow_nova.resources.results import TableResult, TaskResult
from airflow_nova.resources.task import Task
from airflow_nova.settings import Settings


@dataclass(frozen=True)
class Attempt:
    manifest: Manifest
    run_id: str
    task: Task
    number: int

    @property
    def group(self) -> str:
        return self.manifest.pipeline.owner_group


class TaskGateway:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        objects: Objects,
        connections: Connections,
        notebooks: Notebooks,
        manifests: Manifests,
        scheduler: Scheduler,
    ) -> None:
        self._settings = settings
        self._store = store
        self._objects = objects
        self._manifests = manifests
        self._connections = connections
        self._notebooks = notebooks
        self._scheduler = scheduler
        self._tracker = RunTracker(settings, store, manifests, scheduler)

    def sign_in(
        self, pipeline: str, run_id: str, task: str, token: str, even_stopped: bool = False
    ) -> Attempt:
        """A task makes up its token and leaves the digest in its Airflow state, which only it can write.

        The token is good only while that attempt runs, and the version is the one Airflow pinned the run to.
        """
        running = self._scheduler.running_task(pipeline, run_id, task)
        if (
            running is None
            or (running.has_failed and not even_stopped)
            or not hmac.compare_digest(running.token_digest, digest_of(token.encode()))
            or not (manifest := self._manifests.find(running.release, pipeline))
        ):
            raise NotSignedInError("this is not the token of a running task")
        definition = next(each for each in manifest.pipeline.tasks if each.name == load_of(task))
        return Attempt(manifest, run_id, definition, running.attempt)

    def begin(self, attempt: Attempt) -> list[TableResult]:
        run = self._tracker.follow(attempt.manifest.pipeline.name, attempt.run_id)
        with self._store.write() as session:
            require_principal(session, attempt.group)
            signal = select(RouteRunRow.signal).filter_by(task=attempt.task.name)
            if run is None or run.status == DROPPED or session.scalar(signal.filter_by(run=run.id)):
                raise ConflictError("this run was skipped, paused or canceled before the task began")
            row = self._row(session, attempt)
            earlier = (
                select(AttemptRow).filter_by(run=run.id, task=row.task).where(AttemptRow.number < row.number)
            )
            last = session.scalar(earlier.order_by(AttemptRow.number.desc()).limit(1))
            # A retry on another version may load the same tables differently.
            work = Work.of(last if last and last.version == row.version else None)
            kept = work.result.kept_on_retry if work.result else work.landed
            row.progress = _stored(Progress(done={table.table: table for table in kept}))
        return kept

    def report(self, attempt: Attempt, news: Progress) -> None:
        with self._store.write() as session:
            row = self._row(session, attempt)
            row.progress = _stored(Progress.model_validate(row.progress or {}).followed_by(news))
            if news.lineage and row.result is None:
                row.lineage = [*(row.lineage or ()), *STEPS.dump_python(news.lineage, mode="json")]

    def connection(self, attempt: Attempt, name: str) -> Connection:
        if name not in attempt.task.connections:
            raise ForbiddenError(f"the task {attempt.task.name} does not declare the connection {name}")
        return self._connections.resolve(attempt.group, name)

    def roster(self, attempt: Attempt) -> Roster:
        return roster_of(self._store, self._scheduler, attempt.manifest, attempt.run_id, attempt.task.name)

    def published_notebook(self, attempt: Attempt) -> bytes:
        notebook = attempt.task.notebook
        if not (notebook and notebook.name and notebook.object_version):
            raise ForbiddenError(f"the task {attempt.task.name} runs no published notebook")
        return self._notebooks.content(attempt.group, notebook.name, notebook.object_version)

    def keep_notebook(self, attempt: Attempt, chunks: Iterable[bytes]) -> str:
        key = run_key(
            attempt.group, attempt.manifest.pipeline.name, attempt.run_id, f"{attempt.task.name}.ipynb"
        )
        self._objects.write(key, chunks)
        return key

    def finish(self, attempt: Attempt, result: TaskResult) -> bool:
        """Whether every task of the run has now succeeded. Writers take turns, so just one task hears so."""
        with self._store.write() as session:
            row = self._row(session, attempt)
            stats.count_landed(session, row, attempt.manifest.pipeline.name, result)
            row.result = result.model_dump(mode="json", exclude_defaults=True, exclude={"lineage"})
            row.lineage = None
            record_task(
                session,
                self._settings,
                attempt.manifest,
                attempt.run_id,
                attempt.task,
                attempt.number,
                result,
            )
            if any(attempt.task.name in earlier for earlier in attempt.manifest.upstream.values()):
                return False
            return all(
                task.state == "running"
                and Work.of(session.get(AttemptRow, (row.run, task.task_id, task.try_number))).has_succeeded
                for task in self._scheduler.unsuccessful_tasks(attempt.manifest.pipeline.name, attempt.run_id)
            )

    def _row(self, session: Session, attempt: Attempt) -> AttemptRow:
        identity = {"pipeline_id": attempt.manifest.pipeline_id, "run_id": attempt.run_id}
        run = session.scalars(select(RunRow.id).filter_by(**identity)).first()
        if run is None:
            raise ConflictError("this task has not announced its attempt")
        return session.merge(
            AttemptRow(
                run=run, task=attempt.task.name, number=attempt.number, version=attempt.manifest.version
            )
        )


def _stored(progress: Progress) -> dict[str, Any]:
    return progress.model_dump(mode="json", exclude_defaults=True)

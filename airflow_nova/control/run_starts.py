"""Starts runs: now, for a date, for a range of dates, or again after a failure."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import (
    current_pipeline,
    find_pipeline,
    pipeline_by_id,
    require_live,
    visible_pipeline,
)
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.rate_limits import RateLimit
from airflow_nova.control.route_runs.tracker import RunTracker
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.errors import ConflictError, NotFoundError, UnavailableError
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.progress import UNFINISHED
from airflow_nova.resources.run import due_on
from airflow_nova.resources.run_request import (
    RunScope,
    backfill_times,
    check_overrides,
    check_reload,
    parse_day,
)
from airflow_nova.resources.run_views import Backfill, RunView
from airflow_nova.resources.workers import WorkerSettings
from airflow_nova.settings import Settings

_LOAD_SECONDS = 15
_LOAD_POLL_SECONDS = 0.05
_RECENT_RUNS = 5


@dataclass
class RunStarts:
    settings: Settings
    store: Store
    audit: Audit
    publisher: Publisher
    scheduler: Scheduler
    tracker: RunTracker

    def start(
        self,
        caller: Caller,
        name: str,
        day: str | None,
        params: Mapping[str, str],
        may_queue: bool = False,
        reload: Sequence[str] = (),
        key: str | None = None,
    ) -> RunView:
        """A key that was used before gives the run that it started then."""
        run_id = _run_id_of(key)
        with self.audit.attempt(caller, "run.start", name) as line:
            if earlier := self._run_with_id(caller, name, run_id):
                line["run"] = run_id
                return earlier
            pipeline = self._startable(caller, name)
            check_overrides(pipeline, params)
            check_reload(pipeline, reload)
            due = None if day is None else due_on(parse_day(day, "date"), pipeline.schedule)
            scope = RunScope(due=due, reload=list(dict.fromkeys(reload)) or None)
            with self.lock(name):
                # A client that repeats its request may have overtaken the first.
                if earlier := self._run_with_id(caller, name, run_id):
                    line["run"] = run_id
                    return earlier
                self._admit(caller, pipeline, may_queue)
                if not may_queue:
                    self._require_no_active_cdc(pipeline)
                if due is None:
                    run = self._start_now(caller, name, scope, params, run_id)
                else:
                    run = self.scheduler.start(caller, name, scope.conf(params), _note(caller), run_id=run_id)
            line |= {"run": run.run_id, **scope.model_dump(include={"reload"}, exclude_none=True)}
        return run

    def start_once(
        self, caller: Caller, pipeline_id: str, token: str, workers: WorkerSettings | None
    ) -> RunRow:
        """A token that was used before gives the run that it started then."""
        with self.store.read() as session:
            row = pipeline_by_id(session, caller, pipeline_id)
        run_id = _run_id_of(token)
        with self.audit.attempt(caller, "run.start", row.name) as line:
            require_live(row)
            run = self._started(row, run_id) or self._start_as(caller, row, run_id, workers)
            line["run"] = run.run_id
        return run

    def backfill(
        self,
        caller: Caller,
        name: str,
        first: str,
        last: str,
        tasks: list[str] | None,
        params: Mapping[str, str],
    ) -> Backfill:
        """Airflow's own backfills need a timetable, cannot choose tasks, and overlap other runs."""
        with self.audit.attempt(caller, "run.backfill", name) as line:
            pipeline = self._startable(caller, name)
            check_overrides(pipeline, params, tasks)
            days = parse_day(first, "from"), parse_day(last, "to")
            times = backfill_times(*days, pipeline.schedule, now())
            line |= {"from": str(days[0]), "to": str(days[1]), "runs": len(times)}
            runs: list[RunView] = []
            with self.lock(name):
                self._admit(caller, pipeline, may_queue=True)
                for due in times:
                    conf = RunScope(due=due, tasks=tasks).conf(params)
                    try:
                        runs.append(self.scheduler.start(caller, name, conf, _note(caller, "Backfilled")))
                    except UnavailableError as error:
                        raise UnavailableError(f"{error}; the runs before {due} are queued") from error
        return Backfill(runs=runs)

    def retry(self, caller: Caller, name: str, run_id: str, on_latest: bool) -> RunView:
        with self.audit.attempt(caller, "run.retry", name, run=run_id, latest=on_latest):
            pipeline = self._startable(caller, name)
            if (state := self.scheduler.run(name, run_id).state) != "failed":
                raise ConflictError(f"only a failed run can be retried, and this one's state is {state}")
            with self.lock(name):
                self._admit(caller, pipeline, may_queue=False)
                # Stopping a run, or its time limit, leaves the tasks that had not started as skipped.
                tasks = [task.task_id for task in self.scheduler.unsuccessful_tasks(name, run_id)]
                if not tasks:
                    raise ConflictError("every task of this run succeeded; start a new run")
                self.scheduler.run_again(caller, name, run_id, tasks, on_latest)
            return self.scheduler.run(name, run_id)

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Starts of one pipeline take turns, so that each sees the run which the one before it made."""
        return self.store.lock(f"start-{name}")

    def _run_with_id(self, caller: Caller, name: str, run_id: str | None) -> RunView | None:
        if run_id is None:
            return None
        with self.store.read() as session:
            visible_pipeline(session, caller, name)
        with suppress(NotFoundError):
            return self.scheduler.run(name, run_id)
        return None

    def _start_now(
        self, caller: Caller, name: str, scope: RunScope, params: Mapping[str, str], run_id: str | None
    ) -> RunView:
        due = now().replace(microsecond=0)
        # Only one run can have a logical date. Whole minutes are left to the schedule.
        if due.second:
            with suppress(ConflictError):
                return self.scheduler.start(
                    caller, name, scope.conf(params), _note(caller), logical_date=due, run_id=run_id
                )
        return self.scheduler.start(
            caller, name, scope.model_copy(update={"due": due}).conf(params), _note(caller), run_id=run_id
        )

    def _start_as(
        self, caller: Caller, row: PipelineRow, run_id: str | None, workers: WorkerSettings | None
    ) -> RunRow:
        pipeline = self._startable(caller, row.name)
        merged = pipeline.workers.overridden_by(workers) if workers and pipeline.workers else workers
        conf = RunScope(due=now().replace(microsecond=0), workers=merged).conf({})
        with self.lock(row.name):
            if run := self._started(row, run_id):
                return run
            self._require_room(pipeline)
            self._require_no_active_cdc(pipeline)
            started = self.scheduler.start(caller, row.name, conf, _note(caller), run_id=run_id)
            if run := self.tracker.follow(row.name, started.run_id):
                return run
        raise ConflictError("the run was deleted in Airflow as soon as it was made")

    def _started(self, row: PipelineRow, run_id: str | None) -> RunRow | None:
        if run_id is None:
            return None
        with self.store.read() as session:
            known = session.scalar(select(RunRow).filter_by(pipeline_id=row.id, run_id=run_id))
        return self.tracker.follow(row.name, run_id) or known

    def _startable(self, caller: Caller, name: str) -> Pipeline:
        """Waits for Airflow to read the last change, as a run would otherwise get the version before it."""
        deadline = time.monotonic() + _LOAD_SECONDS
        while True:
            with self.store.read() as session:
                row = visible_pipeline(session, caller, name)
                if not row.version:
                    raise ConflictError("the pipeline has no version yet; give it a graph first")
                dag = self.scheduler.dags([name]).get(name)
                if dag and self.publisher.is_current(row, dag):
                    if dag.paused:
                        raise ConflictError("the pipeline is paused; resume it first")
                    return current_pipeline(session, row)
            if error := self.publisher.load_error(row, dag):
                raise ConflictError(f"the scheduler has not loaded this pipeline: {error}")
            if time.monotonic() > deadline:
                raise ConflictError("the scheduler has not loaded this pipeline yet; try again shortly")
            time.sleep(_LOAD_POLL_SECONDS)

    def _admit(self, caller: Caller, pipeline: Pipeline, may_queue: bool) -> None:
        """A start that finds no room does not count against the limit."""
        most = self.settings.starts_per_minute
        refusal = f"more than {most} runs were started in the last minute; try later"
        with self.store.write() as session:
            RateLimit("run.start", most, timedelta(minutes=1), refusal).take(session, caller)
            if not may_queue:
                self._require_room(pipeline)

    def _require_room(self, pipeline: Pipeline) -> None:
        runs_alone = pipeline.options.concurrency != "Allow"
        for run in self.scheduler.recent_runs(pipeline.name, _RECENT_RUNS) if runs_alone else ():
            if run.is_active:
                raise ConflictError(
                    f"the pipeline already has an active run, {run.run_id}; wait for it or stop it"
                )

    def _require_no_active_cdc(self, pipeline: Pipeline) -> None:
        if tasks := [task.name for task in pipeline.tasks if task.ingest and task.ingest.is_cdc]:
            self.tracker.follow_active(pipeline.name)
            with self.store.read() as session:
                if row := find_pipeline(session, pipeline.name):
                    require_idle_routes(session, row.id, tasks)


def require_idle_routes(session: Session, pipeline_id: str, tasks: Collection[str], but: str = "") -> None:
    """A change log has one reader at a time."""
    active = select(RouteRunRow).filter_by(pipeline_id=pipeline_id).where(RouteRunRow.status.in_(UNFINISHED))
    if run := session.scalar(active.where(RouteRunRow.task.in_(tasks), RouteRunRow.id != but).limit(1)):
        advice = "resume or cancel it" if run.status == "paused" else "wait for it or cancel it"
        raise ConflictError(f"the CDC route {run.task} already has a {run.status} run, {run.id}; {advice}")


def _run_id_of(token: str | None) -> str | None:
    return f"manual__token_{digest_of(token.encode())[:32]}" if token else None


def _note(caller: Caller, verb: str = "Started") -> str:
    return f"{verb} from Nova by {caller.display_name}"

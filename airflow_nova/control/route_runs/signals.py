"""Pauses, resumes and cancels one route of a run, and leaves its siblings alone."""

from __future__ import annotations

import time
from dataclasses import dataclass

from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import require_live
from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.route_runs.listing import RouteRuns, Shown
from airflow_nova.control.route_runs.statuses import AFTER_SIGNAL
from airflow_nova.control.routes import routes_of
from airflow_nova.control.run_starts import RunStarts, require_idle_routes
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import RunRow
from airflow_nova.errors import ConflictError
from airflow_nova.resources.progress import UNDER_WAY, Signal

_ALLOWED_FROM = {
    "pause": ("requested", "running", "paused"),
    "resume": ("paused", "partial", "requested"),
    "cancel": ("requested", "running", "paused", "partial", "canceled"),
}
_POLL_SECONDS = 0.1


@dataclass
class Signals:
    store: Store
    audit: Audit
    scheduler: Scheduler
    routes: RouteRuns
    starts: RunStarts

    def send(self, caller: Caller, route_id: str, signal: Signal) -> None:
        with self.audit.attempt(caller, f"run.{signal}", route_id):
            if signal == "resume":
                self._resume(caller, route_id)
            else:
                self._stop(caller, route_id, signal)

    def _stop(self, caller: Caller, route_id: str, signal: Signal) -> None:
        """The tracker ends the task once the signal is stored, so a crash in between loses nothing."""
        with self.store.write() as session:
            route, _ = self._allowing(session, caller, route_id, signal)
            if route.status == "running" and Work.latest(session, route.run, route.task).has_succeeded:
                raise ConflictError("the run has just completed")
            if route.signal != "cancel":
                route.signal, route.signalled_at = signal, now()
        while (route := self.routes.fresh(caller, route_id).route).signal and route.status in UNDER_WAY:
            time.sleep(_POLL_SECONDS)
        if route.status != AFTER_SIGNAL[signal]:
            raise ConflictError(f"the run changed at the same moment, and is now {route.status}")

    def _resume(self, caller: Caller, route_id: str) -> None:
        with self.starts.lock(self.routes.fresh(caller, route_id).pipeline.name):
            with self.store.write() as session:
                route, pipeline = self._allowing(session, caller, route_id, "resume")
                require_live(pipeline)
                if route.status == "requested":
                    return
                stored = routes_of(session, pipeline, route.version)
                if any(each.task == route.task and each.ingest.is_cdc for each in stored):
                    require_idle_routes(session, pipeline.id, [route.task], but=route.id)
                route.was_resumed = True
                run_id = session.get_one(RunRow, route.run).run_id
            unsuccessful = self.scheduler.unsuccessful_tasks(pipeline.name, run_id)
            held_back = [task.task_id for task in unsuccessful if task.state == "upstream_failed"]
            self.scheduler.run_again(caller, pipeline.name, run_id, [route.task, *held_back], on_latest=False)
            self.routes.fresh(caller, route_id)

    def _allowing(self, session: Session, caller: Caller, route_id: str, signal: Signal) -> Shown:
        shown = self.routes.fresh_in(session, caller, route_id)
        if shown.route.status not in (allowed := _ALLOWED_FROM[signal]):
            raise ConflictError(
                f"the run is {shown.route.status}; {signal} needs one that is {' or '.join(allowed)}"
            )
        return shown

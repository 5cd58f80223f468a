"""Tells the tasks of a load that fans out about each other."""

from __future__ import annotations

from base64 import urlsafe_b64encode

from sqlalchemy import select

from airflow_nova.control.route_runs.attempts import Work
from airflow_nova.control.scheduler import ENDED_TASK_STATES, Scheduler
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AttemptRow, RunRow
from airflow_nova.resources.fan_out import Roster
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.object_keys import digest_of


def roster_of(store: Store, scheduler: Scheduler, manifest: Manifest, run_id: str, load: str) -> Roster:
    name, subject = manifest.pipeline.name, f"{manifest.pipeline_id}/{load}"
    attempt, state = scheduler.attempt_of(name, run_id, load) or (None, "removed")
    attempts = select(AttemptRow).filter_by(task=load).join(RunRow)
    with store.read() as session:
        rows = session.scalars(attempts.filter_by(pipeline_id=manifest.pipeline_id, run_id=run_id))
        successes = sum(Work.of(row).has_succeeded for row in rows)
    return Roster(
        lead=attempt if state == "running" else None,
        has_ended=state in ENDED_TASK_STATES,
        running=scheduler.running_attempts(name, load),
        load_id=digest_of(f"{subject}/{manifest.version}/{successes}/{run_id}".encode())[:32],
        board=digest_of(subject.encode())[:32],
        key=urlsafe_b64encode(scheduler.derived_key(f"fan-out {subject}")).decode(),
    )

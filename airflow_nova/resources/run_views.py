"""Runs and their tasks as the API shows them. States and types are Airflow's own words."""

from datetime import datetime

from airflow_nova.resources.base import Model


class RunView(Model):
    run_id: str
    state: str
    type: str
    logical_date: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    duration_seconds: float | None
    triggered_by: str | None
    note: str | None

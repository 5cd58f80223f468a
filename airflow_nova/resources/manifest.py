"""What the server publishes for Airflow to read. Immutable, and free of secrets."""

from datetime import datetime
from typing import Literal

from airflow_nova.resources.base import Model
from airflow_nova.resources.pipeline import Pipeline


class Manifest(Model):
    format: Literal[1]
    pipeline_id: str
    version: int
    pipeline: Pipeline
    upstream: dict[str, list[str]]
    """For each task, those that it waits for, declared or inferred."""
    schedule_since: datetime
    """When the schedule last changed. Earlier fire times are not runs."""

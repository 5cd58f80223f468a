"""Lineage as the API shows it. The mixed casing is the API's."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from airflow_nova.resources.base import Model


def _omitted_if_none() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


class LineageNode(Model):
    id: str
    namespace: str
    name: str
    visible: bool
    label: str | None = _omitted_if_none()


class ColumnEdge(Model):
    input: str = Field(alias="from")
    output: str = Field(alias="to")


class LineageEdge(Model):
    input: str = Field(alias="from")
    output: str = Field(alias="to")
    job_namespace: str
    job_name: str
    run_id: str
    event_time: datetime
    columns: list[ColumnEdge] | None = _omitted_if_none()
    columns_complete: bool | None = _omitted_if_none()
    """False if some written column could not be traced."""


class LineageGraph(Model):
    nodes: list[LineageNode]
    edges: list[LineageEdge]


class LineageDataset(BaseModel):
    namespace: str
    name: str


class LineageRun(BaseModel):
    run_id: str
    job_namespace: str
    job_name: str
    event_type: str
    event_time: datetime
    inputs: list[LineageDataset]
    outputs: list[LineageDataset]


class LineageEvents(Model):
    events: list[dict[str, Any]]
    """OpenLineage run events, oldest first."""
    last: int
    """Give this as `after` to get those that follow."""

"""A pipeline's worker settings on the wire."""

from __future__ import annotations

from pydantic import Field

from airflow_nova.nova_views.ingestion_rpc.messages import Message
from airflow_nova.resources.problems import validated
from airflow_nova.resources.workers import WorkerSettings


class Resources(Message):
    requests: dict[str, str] = Field(default={})
    limits: dict[str, str] = Field(default={})


class Toleration(Message):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""


class WorkerConfiguration(Message):
    resources: Resources = Resources()
    node_selector: dict[str, str] = Field(default={})
    tolerations: list[Toleration] = Field(default=[])

    def checked(self) -> WorkerSettings | None:
        given = self.model_dump(exclude_defaults=True)
        return validated(WorkerSettings, given, "workerConfiguration") if given else None

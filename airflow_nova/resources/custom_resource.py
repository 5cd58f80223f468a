"""A pipeline or a stream in the form of a Kubernetes custom resource, as tools outside Nova write it."""

from __future__ import annotations

import json
import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import Model, Text, spelled
from airflow_nova.resources.notify import Notify
from airflow_nova.resources.pipeline import NAMESPACE, Trigger
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS, pipeline_principal
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.stream import StreamSpec
from airflow_nova.resources.task import TaskKind
from airflow_nova.resources.workers import WorkerSettings

API_GROUP = "stardelt.io"
API_VERSION = "v1alpha1"
_NO_TIMEOUT = "31d"
_AS_IN_A_FILE = {"description", "schedule", "trigger", "params", "notify", "workers"}
_MINUTES = {"s": 1 / 60, "m": 1, "h": 60, "d": 1440}

Duration = Annotated[str, spelled(r"[0-9]{1,9}[smhd]", "a number and s, m, h or d, such as 90m")]


class Metadata(Model):
    name: str
    namespace: str = NAMESPACE
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})


class CustomResource(Model):
    api_version: Literal["stardelt.io/v1alpha1"]
    kind: str
    metadata: Metadata


class Retries(Model):
    attempts: int = 0
    backoff: Duration = "1m"


class NotebookConfig(Model):
    notebook: str
    object_version: str
    params: str = "{}"
    """A JSON object, as text."""


class ResourceTask(Model):
    name: str
    kind: TaskKind
    depends_on: list[str] = Field(default=[])
    sql: str | None = None
    config: NotebookConfig | None = None
    # As in a bundle, whose models check them.
    into: Any = None
    ingest: Any = None
    quality: Any = None
    optimize: Any = None

    def as_task(self) -> dict[str, Any]:
        task = self.model_dump(exclude={"kind", "config"}, exclude_none=True)
        if self.config:
            try:
                params = json.loads(self.config.params)
            except ValueError:
                raise ConfigError(f"task {self.name}: config.params is not JSON") from None
            task["notebook"] = {
                "name": self.config.notebook,
                "objectVersion": self.config.object_version,
                "params": params,
            }
        if self.kind not in task:
            raise ConfigError(
                f"task {self.name}: its kind is {self.kind}, but it has nothing of that kind to run"
            )
        return task


class PipelineSpec(Model):
    owner_group: str | None = None
    run_as: str | None = None
    description: str = ""
    schedule: Schedule | None = None
    trigger: Trigger | None = None
    params: dict[str, Text] | None = None
    notify: list[Notify] = Field(default=[])
    workers: WorkerSettings | None = None
    retries: Retries = Field(default_factory=Retries)
    timeout: Duration = _NO_TIMEOUT
    concurrency: str = "Forbid"
    engine: Literal["airflow"] = "airflow"
    tasks: list[ResourceTask]


class PipelineResource(CustomResource):
    """Tasks that Airflow runs on a schedule, on a trigger or on demand."""

    kind: Literal["Pipeline"]
    spec: PipelineSpec

    def as_pipeline(self) -> dict[str, Any]:
        """The keys of a pipeline file."""
        spec = self.spec
        if spec.run_as != (spec.owner_group and pipeline_principal(spec.owner_group)):
            raise ConfigError("give both ownerGroup and `runAs: pipeline-<ownerGroup>`, or neither")
        return {
            "name": self.metadata.name,
            "ownerGroup": spec.owner_group or ADMINISTRATORS,
            **spec.model_dump(mode="json", include=_AS_IN_A_FILE, exclude_defaults=True),
            "options": {
                "retries": spec.retries.attempts,
                "backoffMinutes": _minutes(spec.retries.backoff),
                "timeoutMinutes": _minutes(spec.timeout),
                "concurrency": spec.concurrency,
            },
            "tasks": [task.as_task() for task in spec.tasks],
        }


class StreamResourceSpec(StreamSpec):
    run_as: str | None = None

    @model_validator(mode="after")
    def _check_principal(self) -> Self:
        if self.run_as not in (None, self.owner_group and pipeline_principal(self.owner_group)):
            raise ValueError("a stream runs as `pipeline-<ownerGroup>`; write that as runAs, or remove it")
        return self


class StreamResource(CustomResource):
    """A Kafka topic that is loaded into a table in micro-batches."""

    kind: Literal["StreamApp"]
    spec: StreamResourceSpec

    def as_pipeline(self) -> dict[str, Any]:
        return self.spec.as_pipeline(self.metadata.name)


def _minutes(duration: str) -> int:
    return math.ceil(round(int(duration[:-1]) * _MINUTES[duration[-1]], 6))

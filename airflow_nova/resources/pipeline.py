"""A pipeline, as every face hands it to the server."""

from __future__ import annotations

import json
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.resources.base import Digest, GroupName, LakeTable, Model, Text, spelled
from airflow_nova.resources.notebook import Notebook
from airflow_nova.resources.notify import Notify
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.task import Task
from airflow_nova.resources.workers import WorkerSettings

NAMESPACE = "nova"
SINGLE_TASK = "run"
MAX_NAME_LENGTH = 40
MAX_TASKS = 5000
DEFAULT_TIMEOUT_MINUTES = 120

PipelineName = Annotated[
    str,
    spelled(
        r"[a-z](?:[a-z0-9-]{0,38}[a-z0-9])?",
        "1 to 40 lower-case letters, digits and dashes, starting with a letter and not ending in a dash",
    ),
]
ParamName = Annotated[
    str,
    spelled(r"[a-z][a-z0-9_]{0,31}", "up to 32 lower-case letters, digits and underscores, first a letter"),
]
ParamValue = Annotated[Text, spelled(r"[^\x00]{0,4096}", "up to 4,096 characters and no NUL")]


class Options(Model):
    retries: int = Field(default=1, ge=0, le=10)
    """Further attempts of a task that failed."""
    backoff_minutes: int = Field(default=5, ge=0, le=1440)
    """The wait between attempts."""
    timeout_minutes: int | None = Field(default=None, ge=1, le=44640)
    """The longest a whole run may take: 120 when omitted, or no limit if the pipeline has a load."""
    concurrency: Literal["Forbid", "Allow", "Replace"] = "Forbid"
    """`Allow` lets runs overlap. `Replace` behaves as `Forbid`."""


class Trigger(Model):
    """Any one of these starts a run."""

    tables: list[LakeTable] = Field(default=[], max_length=100)
    """Start when a task has written one of these, each as catalog.schema.table."""
    pipelines: list[PipelineName] = Field(default=[], max_length=100)
    """Start when a run of one of these has succeeded."""
    enabled: bool = True
    """Development targets turn this off."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.tables or self.pipelines):
            raise ValueError("give `tables` or `pipelines`, or remove `trigger`")
        return self


class PipelineHeader(Model):
    name: PipelineName
    description: str = Field(default="", max_length=4000)
    owner_group: GroupName
    schedule: Schedule | None = None
    trigger: Trigger | None = None
    params: dict[ParamName, ParamValue] = Field(default={})
    """Defaults for `${params.<name>}`. A run may override them."""
    options: Options = Field(default_factory=Options)
    notify: list[Notify] = Field(default=[], max_length=20)
    workers: WorkerSettings | None = None
    """For Airflow's Kubernetes executor: resources, node selector and tolerations of the tasks' pods."""


class Pipeline(PipelineHeader):
    tasks: list[Task] = Field(min_length=1, max_length=MAX_TASKS)
    files: dict[str, Digest] = Field(default={})
    """The notebooks and data files that the tasks use, by path in the bundle."""

    @property
    def digest(self) -> str:
        return digest_of(
            json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True).encode()
        )

    def differences(self, other: Pipeline) -> list[str]:
        """The parts that differ, as plans name them."""
        single = len(self.tasks) == len(other.tasks) == 1 and self.tasks[0].name == SINGLE_TASK
        work = (
            {"sql": "statement", "notebook": "notebook"}.get(self.tasks[0].kind, "tasks")
            if single
            else "tasks"
        )
        parts = (
            "tasks",
            "files",
            "schedule",
            "trigger",
            "params",
            "options",
            "notify",
            "workers",
            "description",
        )
        return [
            work if part == "tasks" else part for part in parts if getattr(self, part) != getattr(other, part)
        ]

    @property
    def single_task_kind(self) -> Literal["statement", "notebook"] | None:
        """Set if that and nothing more describes the pipeline's tasks."""
        match self.tasks:
            case [Task(name=name, sql=str(), into=None)] if name == SINGLE_TASK:
                return "statement"
            case [Task(name=name, notebook=Notebook(file=None))] if name == SINGLE_TASK:
                return "notebook"
        return None

    @property
    def connections(self) -> set[str]:
        of_notifiers = {each.connection for each in self.notify if each.connection}
        return {name for task in self.tasks for name in task.connections} | of_notifiers

    @property
    def timeout_minutes(self) -> int | None:
        loads = any(task.ingest for task in self.tasks)
        return self.options.timeout_minutes or (None if loads else DEFAULT_TIMEOUT_MINUTES)


def dag_id(name: str) -> str:
    return f"{NAMESPACE}__{name}"


def pipeline_name(dag: str) -> str:
    return dag.removeprefix(dag_id(""))

"""The files of a bundle as their authors write them."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from airflow_nova.resources.base import GroupName, Model, Text, spelled
from airflow_nova.resources.into import Into
from airflow_nova.resources.notebook import Notebook
from airflow_nova.resources.pipeline import PipelineHeader, PipelineName
from airflow_nova.resources.policy import TablePolicy
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.stream import StreamSpec
from airflow_nova.resources.task import Task

BundleName = Annotated[
    str, spelled(r"[a-z0-9][a-z0-9-]{1,38}[a-z0-9]", "3 to 40 lower-case letters, digits and inner dashes")
]
TargetName = Annotated[str, spelled(r"[a-z0-9-]{1,32}", "1 to 32 lower-case letters, digits and dashes")]
VariableName = Annotated[
    str,
    spelled(r"[a-z][a-z0-9_]{0,39}", "up to 40 lower-case letters, digits and underscores, first a letter"),
]
VariableValue = Annotated[
    Text, spelled(r"(?s)(?!.*\$\{(?!var\.user\})).*", "a value with no placeholder but ${var.user}")
]
ConnectionName = Annotated[
    str, spelled(r"[a-z0-9][a-z0-9-]{0,62}", "up to 63 lower-case letters, digits and dashes")
]
Mode = Literal["development", "production"]


class BundleHeader(Model):
    name: BundleName
    owner_group: GroupName


class Variable(Model):
    default: VariableValue | None = None
    description: str = ""


class Requirements(Model):
    connections: list[ConnectionName] = Field(default=[])


class Target(Model):
    mode: Mode
    """Development deploys under the name `dev-<user>-<name>`, with schedules and triggers off."""
    host: Annotated[str, spelled(r"https?://\S+", "a URL such as https://airflow.example.com")] | None = None
    """The server to deploy to."""
    run_as: str | None = None
    """`pipeline-<ownerGroup>`. Production needs it."""
    drift: Literal["warn", "block"] = "warn"
    """What a deploy does about a pipeline that was edited on the server."""
    variables: dict[VariableName, VariableValue] = Field(default={})


class BundleFile(Model):
    bundle: BundleHeader
    variables: dict[VariableName, Variable | None] = Field(default={})
    """Filled in wherever a pipeline or SQL file says `${var.<name>}`."""
    include: list[str] = Field(min_length=1)
    """Patterns of resource files, with one pipeline, stream, project or policy in each."""
    files: list[str] = Field(default=[])
    """Patterns of the files that `sqlFile` may name."""
    requires: Requirements = Field(default_factory=Requirements)
    targets: dict[TargetName, Target] = Field(min_length=1)


# The loader rewrites shorthands before it validates. These two describe them, for editors and messages.


class TaskEntry(Task):
    sql_file: str | None = None
    """A file of the bundle that holds the statement."""


class PipelineFile(PipelineHeader):
    """Has `tasks`, or else `sql`, `sqlFile` or `notebook` as short for one task named `run`."""

    owner_group: GroupName = ""
    """The bundle's group, which is also the default."""
    tasks: list[TaskEntry] = Field(default=[])
    sql: str | None = None
    sql_file: str | None = None
    into: Into | None = None
    notebook: Notebook | None = None


class ProjectFile(Recipe):
    """A governance project: its name and schedule, then the keys of its recipe."""

    model_config = ConfigDict(defer_build=True)

    kind: Literal["Project"]
    name: PipelineName
    schedule: Schedule | None = None


class StreamFile(StreamSpec):
    """A Kafka topic, loaded into one table in micro-batches."""

    model_config = ConfigDict(defer_build=True)

    kind: Literal["StreamApp"]
    name: PipelineName


class PolicyFile(TablePolicy):
    model_config = ConfigDict(defer_build=True)

    kind: Literal["Policy"]

"""A stream is a pipeline whose one task loads a topic. `kind: StreamApp` is short for that."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from airflow_nova.resources.base import GroupName, Model, spelled
from airflow_nova.resources.ingest import ColumnType, Ingest, TopicName
from airflow_nova.resources.names import CATALOG_NAME, snake_case
from airflow_nova.resources.notify import Notify
from airflow_nova.resources.pipeline import SINGLE_TASK, Pipeline
from airflow_nova.resources.schedule import Schedule
from airflow_nova.settings import DEFAULT_CATALOG


class StreamSource(Model):
    connection_ref: str
    """A connection of type kafka."""
    topic: TopicName


class StreamSink(Model):
    catalog: str = Field(default=DEFAULT_CATALOG, pattern=f"^{CATALOG_NAME}$")
    table: Annotated[
        str,
        spelled(
            r"[a-z_][a-z0-9_]{0,254}\.[a-z_][a-z0-9_]{0,62}",
            "schema.table in lower-case letters, digits and underscores",
        ),
    ]
    mode: Literal["merge", "append"] = "merge"
    merge_keys: list[str] = Field(default=[])
    """The fields that identify a row."""
    types: dict[str, ColumnType] = Field(default={})
    """The type to give a column, instead of the one that its first values suggest."""
    exclude: list[str] = Field(default=[])
    partition_by: list[str] | None = None
    """Iceberg's partitioning, such as `day(at)`."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.mode == "merge" and not self.merge_keys:
            raise ValueError("a merge needs `mergeKeys`; give them, or write `mode: append`")
        if self.mode == "append" and self.merge_keys:
            raise ValueError("an append has no `mergeKeys`; remove them, or write `mode: merge`")
        if {*map(snake_case, self.merge_keys)} & {*map(snake_case, self.exclude)}:
            raise ValueError("`exclude` names one of `mergeKeys`; remove it from either")
        return self


class StreamSpec(Model):
    owner_group: GroupName | None = None
    description: str = Field(default="", max_length=4000)
    stopped: bool = False
    """Turns the schedule off. The offsets are kept."""
    schedule: Schedule = Schedule(cron="* * * * *")
    """When a micro-batch starts; every minute when omitted."""
    notify: list[Notify] = Field(default=[], max_length=20)
    source: StreamSource
    sink: StreamSink

    def as_pipeline(self, name: str) -> dict[str, Any]:
        """The keys of a pipeline file."""
        sink, (schema, table) = self.sink, self.sink.table.split(".")
        options = sink.model_dump(include={"types", "exclude", "partition_by"}, exclude_defaults=True)
        ingest = {
            "from": {"connection": self.source.connection_ref, "topic": self.source.topic},
            "to": {"catalog": sink.catalog, "schema": schema},
            "write": sink.mode,
            "tables": {self.source.topic: {"name": table, "key": sink.merge_keys or None, **options}},
        }
        schedule = {"overlap": "skip", "enabled": self.schedule.enabled and not self.stopped}
        return {
            "name": name,
            **self.model_dump(
                mode="json", include={"owner_group", "description", "notify"}, exclude_defaults=True
            ),
            "schedule": self.schedule.model_dump() | schedule,
            # The next micro-batch is the retry.
            "options": {"retries": 0},
            "tasks": [{"name": SINGLE_TASK, "ingest": ingest}],
        }


def stream_load(pipeline: Pipeline) -> Ingest | None:
    """None unless the pipeline is a stream."""
    ingest = pipeline.tasks[0].ingest if len(pipeline.tasks) == 1 else None
    return ingest if ingest and ingest.source.topic else None


class StreamView(BaseModel):
    namespace: str
    name: str
    owner_group: str
    phase: Literal["Pending", "Running", "Failed", "Stopped"]
    reason: str | None
    """Why the stream is in that phase, in one word."""
    stopped: bool
    last_error: str | None
    """Set while the phase is Failed."""
    last_checkpoint_at: datetime | None
    """When the last micro-batch that wrote rows ended."""
    attempts: int | None
    """How many micro-batches have started."""
    last_submitted_at: datetime | None
    source_connection: str
    source_topic: str
    sink_catalog: str
    sink_table: str
    sink_mode: str
    run_as: str | None


class PartitionLag(BaseModel):
    partition: int
    offset: int
    """The next one that the stream will read."""
    end: int
    lag: int


class StreamLag(BaseModel):
    lag: int
    """The offsets that the table has yet to read. Each is a message, unless the topic is compacted."""
    partitions: list[PartitionLag]


class StreamList(BaseModel):
    streams: list[StreamView]

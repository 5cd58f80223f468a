"""The documents that the pipelines routes take and give, with this face's own limits."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from pydantic import Field

from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.rest.shapes import Shape, omitted_if_empty
from airflow_nova.resources.deploy import Provenance
from airflow_nova.resources.notebook import Notebook
from airflow_nova.resources.pipeline import SINGLE_TASK, Options, Pipeline, PipelineHeader
from airflow_nova.resources.placeholders import fill_sql
from airflow_nova.resources.problems import validated
from airflow_nova.resources.run import Run
from airflow_nova.resources.schedule import Schedule, parse_cron
from airflow_nova.resources.task import Task

_MAX_STATEMENT = 20_000
_MAX_VALUE = 256
_MIN_MINUTES_APART = 5
_OPTION_RANGES = {"retries": (0, 5), "backoffMinutes": (1, 60), "timeoutMinutes": (1, 720)}


class ScheduleDocument(Shape):
    cron: str
    timezone: str

    def checked(self) -> Schedule:
        minutes = parse_cron(validated(Schedule, {"cron": self.cron}).cron).minutes
        if any(b - a < _MIN_MINUTES_APART for a, b in pairwise([*minutes, minutes[0] + 60])):
            raise ConfigError("the cron fires more often than every five minutes")
        return validated(Schedule, {"cron": self.cron, "timezone": self.timezone})


class OptionsDocument(Shape):
    retries: int | None = None
    backoff_minutes: int | None = None
    timeout_minutes: int | None = None
    concurrency: str | None = None

    @classmethod
    def of(cls, pipeline: Pipeline) -> OptionsDocument:
        return cls.model_validate(
            pipeline.options.model_dump() | {"timeoutMinutes": pipeline.timeout_minutes}
        )

    def checked(self) -> Options:
        given = self.model_dump(exclude_none=True)
        for key, (low, high) in _OPTION_RANGES.items():
            if not low <= given.get(key, low) <= high:
                raise ConfigError(f"options.{key} is {given[key]}; use {low} to {high}")
        if self.concurrency not in (None, "Forbid", "Allow"):
            raise ConfigError("options.concurrency must be Forbid or Allow")
        return Options.model_validate(given)


class NotebookDocument(Shape):
    name: str
    object_version: str
    params: dict[str, str] = Field(default={})
    connections: list[str] = omitted_if_empty([])

    def checked(self) -> Notebook:
        notebook = validated(Notebook, self.model_dump(), "notebook")
        _check_values("notebook.params", self.params, most=32)
        if len(self.model_dump_json(include={"params"})) - len('{"params":}') > 4096:
            raise ConfigError("notebook.params is longer than 4096 characters as JSON")
        return notebook


class ProvenanceDocument(Shape):
    bundle: str
    target: str
    revision: str | None = None


class PipelineState(Shape):
    """All that an update may change."""

    sql: str | None = omitted_if_empty()
    notebook: NotebookDocument | None = omitted_if_empty()
    tasks: list[dict[str, Any]] | None = omitted_if_empty(
        description="Instead of `sql`: tasks as in a bundle."
    )
    schedule: ScheduleDocument | None = omitted_if_empty()
    trigger: dict[str, Any] | None = omitted_if_empty(
        description="As in a bundle. An update that omits it keeps it."
    )
    description: str | None = omitted_if_empty(description="An update that omits it keeps it.")
    params: dict[str, str] | None = omitted_if_empty()
    options: OptionsDocument | None = None
    provenance: ProvenanceDocument | None = omitted_if_empty()

    @property
    def kind(self) -> str:
        given = {"statement": (self.sql or "").strip(), "notebook": self.notebook, "tasks": self.tasks}
        match [kind for kind, value in given.items() if value]:
            case [kind]:
                return kind
        raise ConfigError("give a statement or a notebook")

    def checked_provenance(self) -> Provenance | None:
        return validated(Provenance, self.provenance.model_dump(), "provenance") if self.provenance else None

    def to_pipeline(
        self, name: str, group: str, before: Pipeline | None, require_version: Callable[[str, str, str], None]
    ) -> Pipeline:
        """Applies the rules in their documented order. What the document cannot say is kept from `before`."""
        keys: dict[str, Any] = {"name": name, "ownerGroup": group, "params": self.params or {}}
        if self.kind == "statement":
            keys["tasks"] = [Task(name=SINGLE_TASK, sql=checked_statement(self.sql or "", keys["params"]))]
        else:
            check_params(keys["params"])
        if self.notebook:
            keys["tasks"] = [Task(name=SINGLE_TASK, notebook=self.notebook.checked())]
            require_version(group, self.notebook.name, self.notebook.object_version)
        keys["options"] = (self.options or OptionsDocument()).checked()
        keys["schedule"] = self.schedule and self.schedule.checked()
        if keys["schedule"] and before and before.schedule:
            keys["schedule"] = keys["schedule"].model_copy(update={"overlap": before.schedule.overlap})
        keys |= {"tasks": self.tasks} if self.tasks else {}
        kept = (
            before.model_dump(include={"description", "trigger", "files", "notify", "workers"})
            if before
            else {}
        )
        given = {"description": self.description or "", "trigger": self.trigger}
        pipeline = validated(
            Pipeline, kept | {k: v for k, v in given.items() if k in self.model_fields_set} | keys
        )
        return _without_false_changes(pipeline, before) if before else pipeline


class PipelineDocument(PipelineState):
    name: str
    owner_group: str

    @classmethod
    def of(cls, pipeline: Pipeline) -> PipelineDocument:
        keys = pipeline.model_dump(mode="json", exclude_defaults=True, exclude={"files", "schedule"})
        if kind := pipeline.single_task_kind:
            key = "sql" if kind == "statement" else kind
            keys[key] = keys.pop("tasks")[0][key]
        schedule = pipeline.schedule.model_dump() if pipeline.schedule and pipeline.schedule.enabled else None
        return cls.model_validate(keys | {"schedule": schedule, "options": OptionsDocument.of(pipeline)})


class PipelineUpdate(PipelineState):
    resource_version: str | None = None


def check_name(name: str) -> None:
    validated(PipelineHeader, {"name": name, "ownerGroup": "any"})


def check_params(params: dict[str, str]) -> None:
    validated(PipelineHeader, {"name": "any", "ownerGroup": "any", "params": params})
    _check_values("params", params, most=16)


def checked_statement(sql: str, params: dict[str, str]) -> str:
    statement = sql.strip().removesuffix(";")
    if not statement:
        raise ConfigError("the statement is empty")
    if len(statement) > _MAX_STATEMENT or "\0" in statement:
        raise ConfigError(f"the statement must be at most {_MAX_STATEMENT:,} characters, with no NUL")
    check_params(params)
    filled_for_check(statement, params)
    return statement


def filled_for_check(statement: str, params: dict[str, str]) -> str:
    return fill_sql(
        statement, Run("check", datetime.now(UTC), Schedule(cron="0 0 * * *"), params).placeholders()
    )


def _check_values(key: str, values: dict[str, str], most: int) -> None:
    if len(values) > most:
        raise ConfigError(f"{key} has {len(values)} entries; the limit is {most}")
    for name, value in values.items():
        if len(value) > _MAX_VALUE or "\0" in value:
            raise ConfigError(f"{key}.{name} must be at most {_MAX_VALUE} characters, with no NUL")


def _without_false_changes(pipeline: Pipeline, before: Pipeline) -> Pipeline:
    """A document that is read and written back must not count as an edit."""
    same: dict[str, Any] = {}
    if OptionsDocument.of(pipeline) == OptionsDocument.of(before):
        same["options"] = before.options
    if pipeline.schedule is None and before.schedule and not before.schedule.enabled:
        same["schedule"] = before.schedule
    return pipeline.model_copy(update=same)

"""One step of a pipeline."""

from __future__ import annotations

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from airflow_nova.resources.base import Model, spelled
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.into import Into
from airflow_nova.resources.notebook import Notebook
from airflow_nova.resources.quality import Check
from airflow_nova.resources.recipe.task import RecipeTask

TaskKind = Literal["sql", "notebook", "ingest", "quality", "optimize", "recipe"]
TASK_KINDS: tuple[TaskKind, ...] = get_args(TaskKind)
TaskName = Annotated[
    str, spelled(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}", "up to 63 letters, digits, dashes and underscores")
]


class Task(Model):
    name: TaskName
    depends_on: list[str] = Field(default=[])
    """Tasks that must succeed first, beyond those inferred from the tables that tasks read and write."""
    sql: str | None = None
    """One statement in Trino's dialect."""
    into: Into | None = None
    ingest: Ingest | None = None
    quality: Annotated[list[Check], Field(min_length=1)] | None = None
    notebook: Notebook | None = None
    optimize: Annotated[list[str], Field(min_length=1)] | None = None
    """Tables to compact and clean up, each as catalog.schema.table or catalog.schema.*"""
    recipe: RecipeTask | None = None

    @field_validator("sql")
    @classmethod
    def _drop_terminator(cls, sql: str | None) -> str | None:
        return sql and sql.rstrip("; \t\r\n")

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if len(kinds := self._kinds()) != 1:
            found = " and ".join(kinds) or "none"
            raise ValueError(f"give exactly one of sql, sqlFile, {', '.join(TASK_KINDS[1:])}; found {found}")
        if self.into is not None and self.sql is None:
            raise ValueError("`into` belongs to a SQL task; remove it")
        return self

    @property
    def kind(self) -> TaskKind:
        return self._kinds()[0]

    @property
    def connections(self) -> list[str]:
        work = self.ingest or self.notebook or self.recipe
        return work.connections if work else []

    @property
    def source_code(self) -> str | None:
        """The bundle's Python file that a load's source is written in."""
        file = self.ingest.source.config.get("file") if self.ingest else None
        return file if isinstance(file, str) and file.endswith(".py") else None

    def _kinds(self) -> list[TaskKind]:
        return [kind for kind in TASK_KINDS if getattr(self, kind) is not None]

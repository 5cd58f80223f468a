"""What a project adds to the product: node kinds, connector types, data calls and reports."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from airflow_nova.resources.base import GroupName, Model
from airflow_nova.resources.ingest import ColumnType
from airflow_nova.resources.recipe.words import Code, Name, Prose


class Parameter(Model):
    type: ColumnType = "varchar"
    description: Prose = ""
    default: str | bool | int | float | None = None
    """The parameter is required when this is omitted."""


class KindParameter(Parameter):
    type: Literal["column"] | ColumnType = "varchar"
    """With `column`, a node gives the name of one of its input's columns."""


class SqlKind(Model):
    """A step from records to records. Its SQL names a parameter as `:name`."""

    title: Prose = ""
    description: Prose = ""
    category: Name = "custom"
    params: dict[Name, KindParameter] = Field(default={})
    valid: Code | None = None
    """A condition. A row for which it is false is rejected."""
    message: Prose = ""
    columns: dict[Name, Code] = Field(default={})
    """Columns to add or replace, each with its expression."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.valid or self.columns):
            raise ValueError("give `columns`, `valid` or both")
        return self


class ConnectorType(Model):
    title: Prose = ""
    description: Prose = ""
    archetype: Name
    """The source connector that reads such a system."""
    config: dict[str, JsonValue] = Field(default={})
    """The connector's settings that all sources of this type share."""
    form: dict[Name, Parameter] = Field(default={})
    """The connector's settings that each source fills in, under `from.config`."""


class QueryParameter(Parameter):
    default: str | bool | int | float | None = None
    optional: bool = False
    """With no value and no default it is NULL, instead of being required."""


class Endpoint(Model):
    description: Prose = ""
    sql: Code
    """One query on the project's final tables, in Trino's SQL. It names a parameter as `:name`."""
    params: dict[Name, QueryParameter] = Field(default={}, max_length=100)
    callers: list[GroupName] = Field(default=[], max_length=100)
    """Groups besides the owner that may use main's version. Their own grants and policies hold."""


class Report(Endpoint):
    title: Prose = ""
    template: Code
    """HTML in Jinja, with `rows`, `columns`, `params` and `title`."""

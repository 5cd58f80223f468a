"""The checks of a `quality` task."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.resources.base import Model, Text, spelled

ColumnReference = Annotated[str, spelled(r"(?:[^.]+\.){3,}[^.]+", "catalog.schema.table.column")]


class Check(Model):
    """Either a `table` with its rules, or a `name` with a `sql` query that returns the failing rows."""

    name: str | None = None
    sql: str | None = None
    table: str | None = None
    unique: list[str] = Field(default=[])
    """No two rows share these columns' values. Rows with a NULL among them are not compared."""
    not_null: list[str] = Field(default=[])
    accepted: dict[str, Annotated[list[Text], Field(min_length=1)]] = Field(default={})
    """The values allowed in a column. NULL passes."""
    references: dict[str, ColumnReference] = Field(default={})
    """For a column, the catalog.schema.table.column that must hold each of its values. NULL passes."""
    severity: Literal["error", "warn"] = "error"
    """A failing `warn` check is reported and lets the task succeed."""

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        has_rules = bool(self.unique or self.not_null or self.accepted or self.references)
        if (self.table is None) == (self.sql is None):
            raise ValueError("give either `table` or `sql`")
        if self.sql is not None and (self.name is None or has_rules):
            raise ValueError("a `sql` check takes a `name` and no column rules")
        if self.table is not None and not has_rules:
            raise ValueError("nothing is checked; add `unique`, `notNull`, `accepted` or `references`")
        return self

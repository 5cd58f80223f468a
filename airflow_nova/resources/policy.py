"""Row filters and column masks, as a recipe or a bundle declares them."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from airflow_nova.errors import ConfigError
from airflow_nova.resources.attributes import ATTRIBUTE_NAME
from airflow_nova.resources.base import Model, spelled
from airflow_nova.resources.names import TableName

PolicyName = Annotated[
    str, spelled(r"[a-z][a-z0-9_-]{0,62}", "up to 63 lower-case letters, digits, dashes and underscores")
]
AttributeName = Annotated[
    str, spelled(ATTRIBUTE_NAME, "up to 64 letters, digits and underscores, first no digit")
]
# A group, or the principal of a group's pipelines, such as `pipeline-data`.
Role = Annotated[
    str, spelled(r"[A-Za-z0-9][A-Za-z0-9._-]{0,72}", "the name of a group or of a pipelines' principal")
]
ColumnName = Annotated[str, Field(min_length=1, max_length=255)]


def _table_pattern(text: str) -> str:
    try:
        return str(TableName.parse_pattern(text))
    except ConfigError as error:
        raise ValueError(f"{error}, or catalog.schema.* for a whole schema") from None


def _expression(text: str) -> str:
    from airflow_nova.resources.policy_expression import read_expression

    try:
        read_expression(text)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    return text


Expression = Annotated[str, Field(max_length=10_000), AfterValidator(_expression)]


class Mask(Model):
    columns: list[ColumnName] = Field(min_length=1, max_length=2000)
    expression: Expression | None = None
    """What is shown in place of the value, which it names as `${column}`. Without it, NULL."""
    unless: AttributeName | None = None
    """Whoever has this attribute sees the value."""


class Policy(Model):
    """In a recipe it governs one source or, with no `source`, the project. In a bundle it names `tables`."""

    description: str = Field(default="", max_length=2000)
    source: str | None = Field(default=None, max_length=255)
    """The recipe's source whose data it governs."""
    tables: list[Annotated[str, AfterValidator(_table_pattern)]] = Field(default=[], max_length=1000)
    """Each is catalog.schema.table, or catalog.schema.* for a whole schema."""
    roles: list[Role] = Field(default=[], max_length=200)
    """The groups that it binds. With none, it binds everyone but administrators."""
    exempt: list[Role] = Field(default=[], max_length=200)
    """Groups, and principals such as `pipeline-data`, that it never binds."""
    row_filter: Expression | None = None
    """A condition that rows must meet to be seen, such as `region = ${caller.region}`."""
    masks: list[Mask] = Field(default=[], max_length=200)
    active: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.row_filter is None and not self.masks:
            raise ValueError("a policy needs a `rowFilter`, or `masks`, or both")
        if self.source is not None and self.tables:
            raise ValueError("a policy governs a `source` or `tables`; give one of them")
        if self.row_filter is not None and "${column}" in self.row_filter:
            raise ValueError("`${column}` stands only in a mask's expression; name the column in `rowFilter`")
        masked = [column.lower() for mask in self.masks for column in mask.columns]
        if len(set(masked)) < len(masked):
            repeated = next(column for column in masked if masked.count(column) > 1)
            raise ValueError(f"the column {repeated} is masked twice; keep one mask")
        return self


class TablePolicy(Policy):
    """A `kind: Policy` file of a bundle."""

    name: PolicyName

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if not self.tables:
            raise ValueError("name what it governs under `tables`, such as [warehouse.gold.customers]")
        return self

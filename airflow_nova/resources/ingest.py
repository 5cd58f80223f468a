"""The `ingest` task: which tables go from which source to where."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from airflow_nova.resources.base import Model
from airflow_nova.resources.file_options import FileOptions
from airflow_nova.settings import DEFAULT_CATALOG

EVERY_TABLE = "*"
_PLAIN_TYPES = (
    "varchar",
    "boolean",
    "integer",
    "bigint",
    "real",
    "double",
    "date",
    "time",
    "timestamp",
    "timestamp with time zone",
)
DECIMAL_TYPE = re.compile(r"decimal\((\d+), ?(\d+)\)")


def _check_column_type(text: str) -> str:
    name = text.lower()
    decimal = DECIMAL_TYPE.fullmatch(name)
    if name in _PLAIN_TYPES or (decimal and max(int(decimal[2]), 1) <= int(decimal[1]) <= 38):
        return name
    raise ValueError(f"found {text!r}; use decimal(p,s) with up to 38 digits, {', '.join(_PLAIN_TYPES)}")


ColumnType = Annotated[str, AfterValidator(_check_column_type)]


class TableOptions(Model):
    """Columns may be named as the source spells them or in snake case."""

    exclude: list[str] | None = None
    """Columns to leave out. They are never read from a database."""
    where: str | None = None
    """A row filter in the source database's own SQL."""
    types: dict[str, ColumnType] = Field(default={})
    """The type to give a column, instead of the one Nova would choose."""


class SourceOptions(FileOptions):
    connection: str | None = None
    """A database connection, or with `files` the folder connection that holds them."""
    schema_name: str | None = Field(default=None, alias="schema")
    """The database schema to read; `public` on Postgres when omitted."""
    files: str | None = None
    """A pattern such as `data/*.csv`, relative to the bundle or to the folder connection."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.files is None and self.connection is None:
            raise ValueError("give `connection` or `files`")
        if self.files is not None and self.schema_name is not None:
            raise ValueError("`schema` applies to a database, not to `files`; remove it")
        for name, field in FileOptions.model_fields.items():
            if self.files is None and getattr(self, name) != field.default:
                raise ValueError(f"`{field.alias}` applies to `files`, not to a database; remove it")
        return self


class SinkOptions(Model):
    catalog: str = Field(default=DEFAULT_CATALOG, pattern=r"^[a-z][a-z0-9]{0,39}$")
    schema_name: str = Field(alias="schema", pattern=r"^[a-z_][a-z0-9_]*$")


class Ingest(Model):
    source: SourceOptions = Field(alias="from")
    sink: SinkOptions = Field(alias="to")
    write: Literal["replace", "append"] = "replace"
    tables: dict[str, TableOptions] = Field(default={EVERY_TABLE: TableOptions()}, min_length=1)
    """Options by table. `"*"` stands for every table that is not named."""

    @field_validator(
        "tables", mode="before", json_schema_input_type=dict[str, TableOptions | None] | Literal["*"]
    )
    @classmethod
    def _expand_shorthand(cls, tables: Any) -> Any:
        if tables == EVERY_TABLE:
            return {EVERY_TABLE: {}}
        if isinstance(tables, dict):
            return {name: {} if options is None else options for name, options in tables.items()}
        return tables

    @model_validator(mode="after")
    def _check_filters(self) -> Self:
        if self.source.files is not None and any(options.where for options in self.tables.values()):
            raise ValueError("`where` needs a database source; filter a file's rows in a SQL task")
        general = self.tables.get(EVERY_TABLE, TableOptions())
        for key, nothing in (("exclude", "[]"), ("where", '""')):
            for name, options in self.tables.items():
                # Else naming a table would silently load what was meant to stay behind.
                if getattr(general, key) and getattr(options, key) is None:
                    raise ValueError(
                        f'{name} does not take the `{key}` of "*"; repeat it, or write `{key}: {nothing}`'
                    )
        return self

"""The `ingest` task: which tables go from which source to where."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from airflow_nova.resources.base import Model, spelled
from airflow_nova.resources.fan_out import MAX_TASKS
from airflow_nova.resources.file_options import FileOptions
from airflow_nova.resources.names import CATALOG_NAME, snake_case
from airflow_nova.settings import DEFAULT_CATALOG

EVERY_TABLE = "*"
DEFAULT_LOOKBACK_SECONDS = 300
MAX_LOOKBACK_SECONDS = 10**9
WriteMode = Literal["replace", "append", "upsert", "merge"]
WRITE_MODES: tuple[WriteMode, ...] = get_args(WriteMode)
DestinationName = Annotated[
    str, spelled(r"[a-z_][a-z0-9_]{0,62}", "up to 63 lower-case letters, digits and underscores")
]
TopicName = Annotated[
    str, spelled(r"[A-Za-z0-9._-]{1,249}", "up to 249 letters, digits, dots, dashes and underscores")
]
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
_FOR_STREAMS = {"exclude", "types", "name", "key", "partition_by"}
DECIMAL_TYPE = re.compile(r"decimal\((\d+), ?(\d+)\)")


def _check_column_type(text: str) -> str:
    name = text.lower()
    decimal = DECIMAL_TYPE.fullmatch(name)
    if name in _PLAIN_TYPES or (decimal and max(int(decimal[2]), 1) <= int(decimal[1]) <= 38):
        return name
    raise ValueError(f"found {text!r}; use decimal(p,s) with up to 38 digits, {', '.join(_PLAIN_TYPES)}")


ColumnType = Annotated[str, AfterValidator(_check_column_type)]


def rejected_table(table: str) -> str:
    """Where a stream keeps the messages that cannot be rows of this table."""
    return f"{table}_rejected"


class TableOptions(Model):
    """Columns may be named as the source spells them or in snake case."""

    exclude: list[str] | None = None
    """Columns to leave out. They are never read from a database."""
    where: str | None = None
    """A row filter in the source database's own SQL."""
    types: dict[str, ColumnType] = Field(default={})
    """The type to give a column, instead of the one Nova would choose."""
    name: DestinationName | None = None
    """The table's name in the destination; the source's, in snake case, when omitted."""
    read: Literal["full", "incremental"] | None = None
    """`incremental` reads the rows past the cursor, or the files not yet loaded. `full` when omitted."""
    cursor: str | None = None
    """A timestamp, date or integer column that rises with each change; found by its name when omitted."""
    lookback_seconds: int | None = Field(default=None, ge=0, le=MAX_LOOKBACK_SECONDS)
    """How far behind the last value a timestamp or date cursor reads again; 300 when omitted."""
    key: Annotated[list[str], Field(min_length=1)] | None = None
    """The columns that identify a row; the source's primary key when omitted."""
    version: str | None = None
    """For upserts: of two rows with one key, the one with the greater value in this column stays."""
    partition_by: list[str] | None = None
    """Iceberg's partitioning, such as `month(day)` or `bucket(id, 16)`."""
    history: DestinationName | None = None
    """A second table beside this one, which keeps every version of each row."""
    dropped: list[str] = Field(default=[])
    """Columns that the source no longer has. The destination keeps their values; new rows hold NULL."""
    shared: bool = False
    """Other loads write this table too. Each of them must say so."""


class SourceOptions(FileOptions):
    connection: str | None = None
    """A database connection, a kafka one with `topic`, or a folder or s3 one with `files`."""
    schema_name: str | None = Field(default=None, alias="schema")
    """The database schema to read; `public` on Postgres when omitted."""
    files: str | None = None
    """A pattern such as `data/*.csv`, relative to the bundle or to the folder or s3 connection."""
    topic: TopicName | None = None
    """A Kafka topic of JSON messages. Each run loads those that are new."""
    replication: Literal["standard", "cdc"] = "standard"
    """`cdc` follows the database's log of changes, and so sees deletes too."""
    snapshot: Literal["initial", "none"] = "initial"
    """With `cdc`: `none` leaves out the rows that a table has when it is first followed."""
    config: dict[str, JsonValue] = Field(default={})
    """Settings that only this kind of source has."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.files is None and self.connection is None:
            raise ValueError("give `connection` or `files`")
        if self.topic is not None and (
            other := self.model_dump(exclude_defaults=True, exclude={"connection", "topic"})
        ):
            raise ValueError(f"`{next(iter(other))}` does not apply to a `topic`; remove it")
        if self.files is not None and self.schema_name is not None:
            raise ValueError("`schema` applies to a database, not to `files`; remove it")
        if self.files is not None and (self.replication == "cdc" or self.config):
            raise ValueError("`replication` and `config` apply to a database, not to `files`; remove them")
        if self.snapshot == "none" and self.replication != "cdc":
            raise ValueError("`snapshot` needs `replication: cdc`; add that, or remove it")
        for name, field in FileOptions.model_fields.items():
            if self.files is None and getattr(self, name) != field.default:
                raise ValueError(f"`{field.alias}` applies to `files`, not to a database; remove it")
        return self


class SinkOptions(Model):
    catalog: str = Field(default=DEFAULT_CATALOG, pattern=f"^{CATALOG_NAME}$")
    connection: str | None = None
    """A database, a bucket or another Iceberg catalog, in place of `catalog`."""
    schema_name: str = Field(alias="schema", min_length=1, max_length=1000)
    """On MySQL the database, and in a bucket the prefix."""
    schema_changes: Literal["follow", "add", "strict"] = "follow"
    """`follow` adds columns and widens types, `add` only adds columns, and `strict` does neither."""
    config: dict[str, JsonValue] = Field(default={})
    """Settings that only this kind of sink has."""

    @field_validator("schema_name")
    @classmethod
    def _check_lake_schema(cls, schema: str, info: ValidationInfo) -> str:
        if info.data.get("connection") is None and not re.fullmatch("[a-z_][a-z0-9_]*", schema):
            raise ValueError(f"found {schema[:80]!r}; use lower-case letters, digits and underscores")
        return schema

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if self.connection is not None and self.catalog != DEFAULT_CATALOG:
            raise ValueError("give `catalog` or `connection`, not both")
        if self.connection is None and self.config:
            raise ValueError("`config` applies to a connection, not to a catalog; remove it")
        return self

    def name_of(self, table: str) -> str:
        place = f"{self.connection}:" if self.connection else f"{self.catalog}."
        return f"{place}{self.schema_name}.{table}"


class Ingest(Model):
    source: SourceOptions = Field(alias="from")
    sink: SinkOptions = Field(alias="to")
    write: WriteMode | None = None
    """When omitted, full reads replace, incremental reads upsert, and CDC and topics with a `key` merge."""
    tables: dict[str, TableOptions] = Field(default={EVERY_TABLE: TableOptions()}, min_length=1)
    """Options by table. `"*"` stands for every table that is not named."""
    fan_out: int = Field(default=1, ge=1, le=MAX_TASKS, exclude_if=lambda tasks: tasks == 1)
    """How many Airflow tasks share the work, by table and by range."""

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

    @model_validator(mode="after")
    def _check_modes(self) -> Self:
        if self.is_cdc and self.write not in (None, "append", "merge"):
            raise ValueError(f"`replication: cdc` writes by append or merge, not by {self.write}")
        if self.fan_out > 1 and (self.is_cdc or self.source.topic is not None):
            raise ValueError("a log of changes or a `topic` has one reader; remove `fanOut`")
        if self.source.topic is not None:
            self._check_stream()
        elif self.write == "merge" and not self.is_cdc:
            raise ValueError("`write: merge` needs `replication: cdc`; add that, or use `write: upsert`")
        for name, options in self.tables.items():
            if fault := next(self._faults(name, options), None):
                raise ValueError(f"{name}: {fault}")
        return self

    def _check_stream(self) -> None:
        (name, options), *others = self.tables.items()
        if self.sink.connection is not None:
            raise ValueError("a `topic` is loaded into the lake; give `catalog` in place of `connection`")
        if others or (name != EVERY_TABLE and snake_case(name) != snake_case(self.source.topic or "")):
            raise ValueError(f"`tables` has one entry for a topic; name it {self.source.topic}")
        if self.write not in (None, "append", "merge"):
            raise ValueError(f"a `topic` is written by append or merge, not by {self.write}")
        if (self.write_of(options) == "merge") != bool(options.key):
            raise ValueError("a merge needs `key`, and an append has none; change `write` or `key`")
        if other := options.model_dump(exclude_defaults=True, exclude=_FOR_STREAMS):
            raise ValueError(f"`{next(iter(other))}` does not apply to a `topic`; remove it")
        if {*map(snake_case, options.key or ())} & {*map(snake_case, options.exclude or ())}:
            raise ValueError("`exclude` names a column of the key; load it, or give another `key`")

    def _faults(self, name: str, options: TableOptions) -> Iterator[str]:
        write, is_incremental = self.write_of(options), options.read == "incremental"
        has_cursor = options.cursor is not None or options.lookback_seconds is not None
        if name == EVERY_TABLE and (options.name or options.history):
            yield "`name` and `history` belong to one table; list it under `tables`"
        if self.is_cdc and options.read:
            yield "`replication: cdc` has no `read`; remove it"
        if has_cursor and not is_incremental:
            yield "`cursor` and `lookbackSeconds` need `read: incremental`; add that, or remove them"
        if has_cursor and self.source.files is not None:
            yield "files are loaded once each and have no cursor; remove it"
        if is_incremental and write == "replace":
            yield "an incremental read would replace the table with its new rows alone; use upsert or append"
        if options.version and write != "upsert":
            yield f"`version` orders upserts, and this table is written by {write}; remove it"
        if options.history and write == "append":
            yield "`history` follows rows by their key, and an append keeps every version already; remove it"
        if options.shared and (
            self.is_cdc or write == "replace" or options.history or (is_incremental and write == "append")
        ):
            yield (
                "a load that replaces, follows a log, keeps a history or appends incrementally takes the "
                "table for its own; use upsert or a full append, or remove `shared`"
            )

    @property
    def is_cdc(self) -> bool:
        return self.source.replication == "cdc"

    @property
    def connections(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.source.connection, self.sink.connection))))

    @property
    def destinations(self) -> dict[str, TableOptions]:
        """The tables that it writes, as far as is known without the source: `*` stands for the others."""
        found = {}
        for name, options in self.tables.items():
            table = self.source.table or self.source.topic or name
            table = options.name or (table if table == EVERY_TABLE else snake_case(table))
            found[table] = options
            if self.source.topic:
                found[rejected_table(table)] = options
            if options.history:
                found[options.history] = options
        return found

    def write_of(self, options: TableOptions) -> WriteMode:
        if self.source.topic is not None:
            return self.write or ("merge" if options.key else "append")
        return self.write or (
            "merge" if self.is_cdc else "upsert" if options.read == "incremental" else "replace"
        )

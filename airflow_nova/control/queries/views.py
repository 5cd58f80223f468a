"""What the query services answer. Times are in milliseconds since 1970."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from airflow_nova.resources.base import Model

StatementState = Literal["PENDING", "RUNNING", "SUCCEEDED", "FAILED", "CANCELED"]
LogState = Literal["QUEUED", "FINISHED", "FAILED", "CANCELED"]


def epoch_ms(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def with_rows(view: BaseModel, rows: list[bytes]) -> bytes:
    """The view as JSON, with rows that are JSON already: parsing them would hold up the whole server."""
    rest = view.model_dump_json(exclude={"rows"}).encode()
    return b"".join([rest[:-1], b',"rows":[', b",".join(rows), b"]}"])


class Column(BaseModel):
    name: str
    type: str


class QueryResult(BaseModel):
    """Unlike most answers, this one is in snake case."""

    columns: list[Column]
    rows: list[list[Any]]
    row_count: int
    truncated: bool
    query_id: str | None
    stats: dict[str, Any] | None


class Statement(Model):
    statement_id: str
    state: StatementState
    columns: list[Column]
    row_count: int
    chunks: int
    """How many can be read now."""
    truncated: bool
    error: str | None
    rows: list[list[Any]] | None
    """Chunk 0, once the statement has succeeded."""


class HeldStatement(Model):
    statement_id: str
    state: StatementState
    row_count: int
    truncated: bool
    idle_seconds: int


class StatementChunk(Model):
    chunk: int
    rows: list[list[Any]]


class _LogLine(Model):
    id: str
    state: LogState
    user: str
    user_name: str | None
    warehouse: str
    sql: str
    source: str | None
    query_type: str | None
    created_at: int


class LogItem(_LogLine):
    """`sql` is the statement's start."""

    wall_ms: int | None
    output_rows: int | None
    error_code: str | None


class LogPage(Model):
    items: list[LogItem]
    next_cursor: str | None


class LogError(Model):
    code: str
    message: str | None


class LogTiming(Model):
    queued_ms: int | None
    planning_ms: int | None
    execution_ms: int | None
    cpu_ms: int | None
    wall_ms: int | None


class LogData(Model):
    input_rows: int | None
    input_bytes: int | None
    output_rows: int | None
    output_bytes: int | None
    written_rows: int | None
    written_bytes: int | None
    peak_memory_bytes: int | None


class LogDetail(_LogLine):
    sql_hash: str
    catalog: str | None
    schema_name: str | None = Field(alias="schema")
    client_tags: list[str]
    started_at: int | None
    ended_at: int | None
    error: LogError | None
    timing: LogTiming
    data: LogData
    tables_read: list[str]
    tables_written: list[str]


class SavedQuery(BaseModel):
    """Unlike most answers, this one is in snake case."""

    id: int
    title: str
    sql: str
    warehouse: str
    created_at: int
    updated_at: int

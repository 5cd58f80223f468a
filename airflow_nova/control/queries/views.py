"""What the query services answer."""

from typing import Any

from pydantic import BaseModel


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

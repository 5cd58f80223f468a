"""The query log, held statements, saved queries and warehouses."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.column_types import JSON
from airflow_nova.control.store.tables.base import Json, Row, now


class QueryRow(Row):
    __tablename__ = "queries"
    __table_args__ = (Index(None, "sub", "number"),)

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(index=True, unique=True)
    engine_id: Mapped[str | None] = mapped_column(index=True)
    server: Mapped[str | None] = mapped_column(index=True)
    """The process that runs it, until it has ended."""
    state: Mapped[str]
    sub: Mapped[str]
    user: Mapped[str]
    user_name: Mapped[str]
    warehouse: Mapped[str]
    source: Mapped[str]
    query_type: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    error_code: Mapped[str | None]
    error: Mapped[str | None]
    figures: Mapped[Json] = mapped_column(default=dict)
    tables_read: Mapped[list[str]] = mapped_column(default=list)
    tables_written: Mapped[list[str]] = mapped_column(default=list)
    sql: Mapped[str]


class StatementRow(Row):
    """Has its query's id."""

    __tablename__ = "statements"

    id: Mapped[str] = mapped_column(primary_key=True)
    sub: Mapped[str] = mapped_column(index=True)
    state: Mapped[str] = mapped_column(default="PENDING")
    columns: Mapped[list[dict[str, str]]] = mapped_column(JSON, default=list)
    row_count: Mapped[int] = mapped_column(default=0)
    truncated: Mapped[bool] = mapped_column(default=False)
    error: Mapped[str | None]
    touched_at: Mapped[datetime] = mapped_column(default=now)


class StatementPartRow(Row):
    """A chunk of a statement's rows, where servers share no disk."""

    __tablename__ = "statement_parts"

    statement_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class SavedQueryRow(Row):
    __tablename__ = "saved_queries"
    # A repeated DELETE must not find another query under the same id.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    sub: Mapped[str] = mapped_column(index=True)
    title: Mapped[str]
    sql: Mapped[str]
    warehouse: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class WarehouseRow(Row):
    __tablename__ = "warehouses"

    name: Mapped[str] = mapped_column(primary_key=True)
    definition: Mapped[Json]
    origin: Mapped[str | None]
    """The file or Kubernetes resource that defines it, if it is managed outside Nova."""

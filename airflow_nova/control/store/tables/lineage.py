"""The lineage graph, and the runs that made it."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.column_types import JSON
from airflow_nova.control.store.tables.base import Row, now


class LineageRunRow(Row):
    """One attempt of a task, or one query."""

    __tablename__ = "lineage_runs"
    __table_args__ = ({"sqlite_autoincrement": True},)

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(index=True, unique=True)
    job: Mapped[str]
    owner_group: Mapped[str | None]
    """None for a query."""
    origin_id: Mapped[str]
    """The id of the pipeline's run, or of the query."""
    event_type: Mapped[str]
    event_time: Mapped[datetime] = mapped_column(default=now, index=True)
    steps: Mapped[list[Any]] = mapped_column(JSON)


class EdgeRow(Row):
    """One for each input, output and job, however often the job runs."""

    __tablename__ = "lineage_edges"
    __table_args__ = (
        Index(None, "output_namespace", "output_name", "input_namespace", "input_name", "job", unique=True),
        Index(None, "input_namespace", "input_name"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    input_namespace: Mapped[str]
    input_name: Mapped[str]
    output_namespace: Mapped[str]
    output_name: Mapped[str]
    job: Mapped[str]
    owner_group: Mapped[str | None]
    run_id: Mapped[str] = mapped_column(index=True)
    event_time: Mapped[datetime]
    whole: Mapped[bool]
    """Whether it comes from the write that last replaced the table."""
    columns: Mapped[list[list[str]]] = mapped_column(JSON)
    complete: Mapped[bool]

"""Runs and their tasks' attempts."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import Json, Row, now


class RunRow(Row):
    """A run's state is Airflow's. The store adds the version it ran and what its tasks did."""

    __tablename__ = "runs"
    __table_args__ = (Index(None, "pipeline_id", "run_id", unique=True),)

    id: Mapped[int] = mapped_column(primary_key=True)
    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"))
    run_id: Mapped[str]
    version: Mapped[int]
    started_at: Mapped[datetime] = mapped_column(default=now)


class AttemptRow(Row):
    __tablename__ = "attempts"

    run: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int]
    result: Mapped[Json | None]
    """None while it runs, and for good if it was killed."""

"""Runs, their routes and their tasks' attempts."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.column_types import JSON
from airflow_nova.control.store.tables.base import Json, Row, now


class RunRow(Row):
    """A run's state is Airflow's. The store follows it, and adds the version and what the tasks did."""

    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "pipeline_id", "run_id", unique=True),
        Index("ix_runs_fires", "pipeline_id", "is_scheduled", "due_at"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"))
    run_id: Mapped[str]
    version: Mapped[int]
    started_at: Mapped[datetime] = mapped_column(default=now)
    """When the store first heard of it."""
    status: Mapped[str] = mapped_column(default="requested", server_default="requested")
    """A `RunStatus`, or `dropped` for a fire that the overlap policy skipped."""
    is_open: Mapped[bool] = mapped_column(default=False, server_default=false(), index=True)
    """Whether more is expected to happen."""
    stamp: Mapped[str | None]
    """Of the state in Airflow that this row reflects."""
    is_scheduled: Mapped[bool] = mapped_column(default=False, server_default=false())
    due_at: Mapped[datetime | None]
    """None for a run that redoes an earlier date, and so cannot be late."""
    ended_at: Mapped[datetime | None]
    told_late: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    """The notifiers that have been told so."""


class RouteRunRow(Row):
    """One load within a run, through all its attempts."""

    __tablename__ = "route_runs"
    __table_args__ = (
        Index(None, "pipeline_id", "listed_at", "id"),
        Index(None, "listed_at", "id"),
        Index(None, "status", "pipeline_id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"))
    run: Mapped[int | None] = mapped_column(ForeignKey("runs.id"), index=True)
    """None while it is only scheduled."""
    task: Mapped[str]
    version: Mapped[int]
    version_id: Mapped[str] = mapped_column(index=True)
    status: Mapped[str]
    attempt_id: Mapped[str | None]
    """Airflow's id of the task's present attempt."""
    signal: Mapped[str | None]
    """`pause` or `cancel`, if that is why the present attempt ends."""
    signalled_at: Mapped[datetime | None]
    was_resumed: Mapped[bool] = mapped_column(default=False)
    records: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    error: Mapped[str | None]
    cpu_seconds: Mapped[float] = mapped_column(default=0.0)
    memory_peak_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    revision: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)
    scheduled_at: Mapped[datetime | None]
    requested_at: Mapped[datetime | None]
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    updated_at: Mapped[datetime] = mapped_column(default=now)
    listed_at: Mapped[datetime]
    """When it started, or else was requested, or else will fire."""


class AttemptRow(Row):
    __tablename__ = "attempts"

    run: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int]
    result: Mapped[Json | None]
    """None while it runs, and for good if it was killed."""
    progress: Mapped[Json | None]
    """What it has reported on the way."""
    lineage: Mapped[list[Json] | None] = mapped_column(JSON, deferred=True)
    """The steps that it has reported, until they are recorded. They count only if no result follows."""


class SweepRow(Row):
    """The one row that says up to when Airflow's changes to runs have been followed."""

    __tablename__ = "run_sweep"

    id: Mapped[int] = mapped_column(primary_key=True)
    until: Mapped[datetime]


class NotifierRow(Row):
    __tablename__ = "notifiers"

    id: Mapped[str] = mapped_column(primary_key=True)
    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"), index=True)
    is_declared: Mapped[bool] = mapped_column(default=False)
    """It mirrors an entry of the pipeline's `notify`."""
    name: Mapped[str]
    kind: Mapped[str]
    is_enabled: Mapped[bool]
    events: Mapped[list[str]]
    tables: Mapped[list[str]]
    url: Mapped[str | None]
    """A webhook's, if it is no secret."""
    # The secret, a webhook's headers or a Slack URL, is in at most one of these three.
    secret: Mapped[bytes | None]
    secret_reference: Mapped[str | None]
    connection: Mapped[str | None]
    late_after_seconds: Mapped[int | None]
    watched_since: Mapped[datetime] = mapped_column(default=now)
    """Fires up to this time cannot be late any more."""
    late_at: Mapped[datetime | None] = mapped_column(index=True)
    """When the next fire will be late."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    changed_at: Mapped[datetime] = mapped_column(default=now)
    changed_by: Mapped[str]
    deleted_at: Mapped[datetime | None]


class DeliveryRow(Row):
    """An event that waits in the outbox. It holds no address and no secret."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "receiver", "attempts", "number"), {"sqlite_autoincrement": True})

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str]
    channel: Mapped[str]
    receiver: Mapped[str]
    event: Mapped[Json | None]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)

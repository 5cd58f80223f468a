"""Principals, the audit log and rate limits."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import Json, Row, now


class PrincipalRow(Row):
    __tablename__ = "principals"

    name: Mapped[str] = mapped_column(primary_key=True)
    owner_group: Mapped[str]
    purpose: Mapped[str] = mapped_column(default="pipeline")
    ready: Mapped[bool] = mapped_column(default=True)
    origin: Mapped[str | None]
    """The file or Kubernetes resource that defines it, if it is managed outside Nova."""


class AuditRow(Row):
    """Append-only: triggers refuse updates and deletes."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str] = mapped_column(index=True)
    action: Mapped[str] = mapped_column(index=True)
    subject: Mapped[str] = mapped_column(index=True)
    outcome: Mapped[str]
    detail: Mapped[Json]


class RateSlotRow(Row):
    __tablename__ = "rate_slots"
    __table_args__ = (Index(None, "sub", "action"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    sub: Mapped[str]
    action: Mapped[str]
    expires_at: Mapped[datetime]

"""Something that happened to a run, and its way into the outbox."""

from __future__ import annotations

import uuid
from collections.abc import Collection
from datetime import datetime

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import DeliveryRow, NotifierRow
from airflow_nova.resources.base import Model
from airflow_nova.resources.notify import Event

CHANNEL = "notifier"


class Notice(Model):
    """Names, times and counts. Never an error's text, which may quote a value."""

    event: Event
    run_id: str | None
    """None if a late run never started."""
    version: int
    at: datetime
    records: int | None = None
    bytes: int | None = None
    committed: bool | None = None
    due_at: datetime | None = None
    task: str | None = None
    tables: list[str] = Field(default=[])
    """Those that failed."""
    log_url: str | None = None


def live_notifiers(pipeline_id: str) -> Select[NotifierRow]:
    return (
        select(NotifierRow)
        .filter_by(pipeline_id=pipeline_id, deleted_at=None)
        .order_by(NotifierRow.created_at, NotifierRow.id)
    )


def listeners(
    session: Session, pipeline: PipelineRow, event: Event, at: datetime, *, of_route: bool, only_loads: bool
) -> list[NotifierRow]:
    """A notifier hears of whole runs or of their routes, never both, so that it is told once."""
    return [
        notifier
        for notifier in session.scalars(live_notifiers(pipeline.id).filter_by(is_enabled=True))
        if event in notifier.events
        and notifier.created_at <= at
        and of_route == (only_loads and not notifier.is_declared)
    ]


def tell(
    session: Session, notifier: NotifierRow, notice: Notice, tables: Collection[str] | None = None
) -> None:
    """`tables` are those that the notice concerns; None if it could be any."""
    if tables is None or not notifier.tables or set(notifier.tables) & set(tables):
        event = notice.model_dump(mode="json", exclude_defaults=True)
        session.add(DeliveryRow(id=str(uuid.uuid4()), channel=CHANNEL, receiver=notifier.id, event=event))

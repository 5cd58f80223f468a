"""A pipeline's notifiers."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from airflow_nova.control.notifiers.service import NotifierSettings, secret_references
from airflow_nova.control.store.tables.runs import NotifierRow
from airflow_nova.nova_views.ingestion_rpc.messages import TENANT, Audited, Message, Prefixed
from airflow_nova.nova_views.ingestion_rpc.registry import Answer, Call, rpc
from airflow_nova.resources.notify import MAX_TABLES, Event, NotifierKind

_EVENT = Prefixed("NOTIFIER_EVENT_RUN_")
NotificationType = Annotated[NotifierKind | None, Prefixed("NOTIFICATION_TYPE_")]
# `late` needs a time, for which only a pipeline's `notify` has a place.
RunEvent = Annotated[Literal["started", "completed", "failed", "partial", "canceled", "paused"], _EVENT]


class NotifierInput(Message):
    name: str = Field(default="", max_length=200)
    notification_type: NotificationType = None
    is_enabled: bool = False
    events: list[RunEvent] = Field(default=[])
    resources: list[Annotated[str, Field(min_length=1, max_length=500)]] = Field(
        default=[], max_length=MAX_TABLES
    )
    config: dict[str, Any] = Field(default={})
    secret_refs: dict[str, str] = Field(default={})

    def settings(self) -> NotifierSettings:
        return NotifierSettings(
            self.name,
            self.notification_type,
            self.is_enabled,
            self.events,
            self.resources,
            self.config,
            self.secret_refs,
        )


class Notifier(Audited):
    id: str
    tenant_id: str = TENANT
    pipeline_id: str
    name: str
    notification_type: NotificationType
    is_enabled: bool
    events: list[Annotated[Event, _EVENT]]
    resources: list[str]
    config: dict[str, str]
    secret_refs: dict[str, str]


class PipelineRequest(Message):
    pipeline_id: str = ""


class NotifierRequest(PipelineRequest):
    notifier_id: str = ""
    notifier: NotifierInput = NotifierInput()


@rpc
def create_pipeline_notifier(call: Call, request: NotifierRequest) -> Answer:
    row = call.services.notifiers.create(call.caller, request.pipeline_id, request.notifier.settings())
    return {"notifier": _notifier(row)}


@rpc
def update_pipeline_notifier(call: Call, request: NotifierRequest) -> Answer:
    settings = request.notifier.settings()
    row = call.services.notifiers.update(call.caller, request.pipeline_id, request.notifier_id, settings)
    return {"notifier": _notifier(row)}


@rpc
def list_pipeline_notifiers(call: Call, request: PipelineRequest) -> Answer:
    return {"notifiers": list(map(_notifier, call.services.notifiers.live(call.caller, request.pipeline_id)))}


@rpc
def delete_pipeline_notifier(call: Call, request: NotifierRequest) -> Answer:
    call.services.notifiers.delete(call.caller, request.pipeline_id, request.notifier_id)
    return {}


def _notifier(row: NotifierRow) -> Notifier:
    return Notifier(
        id=row.id,
        pipeline_id=row.pipeline_id,
        name=row.name,
        notification_type=row.kind,
        is_enabled=row.is_enabled,
        events=row.events,
        resources=row.tables,
        config={"url": row.url} if row.url else {},
        secret_refs=secret_references(row),
        created_at=row.created_at,
        updated_at=row.changed_at,
        created_by_user_id=row.created_by,
        updated_by_user_id=row.changed_by,
    )

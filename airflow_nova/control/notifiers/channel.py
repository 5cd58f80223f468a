"""Notices in the outbox."""

from __future__ import annotations

import uuid

from airflow_nova.control.connections import Connections
from airflow_nova.control.notifiers.addresses import address_of
from airflow_nova.control.notifiers.bodies import event_type, slack_body, webhook_body
from airflow_nova.control.notifiers.notices import CHANNEL, Notice
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import DeliveryRow, NotifierRow
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.webhook import Post
from airflow_nova.settings import Settings

_ATTEMPT_SECONDS = 5
_ASK_AGAIN = (408, 425, 429)


class NotifierChannel:
    name = CHANNEL
    most_attempts: int | None = 10

    def __init__(self, settings: Settings, store: Store, connections: Connections) -> None:
        self._guard = EgressGuard(settings.egress_allow)
        self._store = store
        self._connections = connections

    def post(self, delivery: DeliveryRow) -> Post | None:
        with self._store.read() as session:
            notifier = session.get_one(NotifierRow, delivery.receiver)
            pipeline = session.get_one(PipelineRow, notifier.pipeline_id)
        if notifier.deleted_at or not notifier.is_enabled:
            return None
        url, headers = address_of(notifier, pipeline.owner_group, self._connections)
        notice = Notice.model_validate(delivery.event)
        if notifier.kind == "slack":
            return Post(url, slack_body(notice, pipeline), {}, _ATTEMPT_SECONDS, self._guard)
        headers |= {
            "X-Filament-Delivery-ID": delivery.id,
            "X-Filament-Attempt-ID": str(uuid.uuid4()),
            "X-Filament-Event-Type": event_type(notice),
        }
        return Post(url, webhook_body(notice, pipeline, delivery), headers, _ATTEMPT_SECONDS, self._guard)

    def is_refusal(self, status: int) -> bool:
        return status < 500 and status not in _ASK_AGAIN

"""OpenLineage events in the outbox."""

from __future__ import annotations

from base64 import b64encode

import httpx
from sqlalchemy import select

from airflow_nova.control.lineage.events import run_event
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.lineage import LineageRunRow
from airflow_nova.control.store.tables.runs import DeliveryRow
from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.webhook import Post
from airflow_nova.settings import Settings

CHANNEL = "lineage"
_TIMEOUT_SECONDS = 10
# These say that the event itself is at fault.
_REFUSALS = (400, 413, 422)


def delivery_of(run: LineageRunRow) -> DeliveryRow:
    return DeliveryRow(id=run.id, channel=CHANNEL, receiver="openlineage_url")


class LineageChannel:
    name = CHANNEL
    most_attempts: int | None = None

    def __init__(self, settings: Settings, store: Store) -> None:
        self._url = settings.openlineage_url
        self._store = store

    def post(self, delivery: DeliveryRow) -> Post | None:
        with self._store.read() as session:
            run = session.scalar(select(LineageRunRow).filter_by(id=delivery.id))
        if run is None:
            return None
        try:
            url = httpx.URL(self._url)
        except httpx.InvalidURL:
            raise NotConfiguredError("[nova] openlineage_url is not a URL") from None
        # httpx logs the URL, so the password travels apart from it.
        credentials = b64encode(f"{url.username}:{url.password}".encode()).decode()
        headers = {"Authorization": f"Basic {credentials}"} if url.userinfo else {}
        bare = url.copy_with(username=None, password=None)
        return Post(str(bare), run_event(run), headers, _TIMEOUT_SECONDS, guard=None)

    def is_refusal(self, status: int) -> bool:
        return status in _REFUSALS

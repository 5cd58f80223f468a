"""The metrics that are looked up now and then, and only while they have somewhere to go."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from sqlalchemy import func, select

from airflow_nova.control import stats
from airflow_nova.control.caller import Caller
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import DeliveryRow
from airflow_nova.control.streams import Streams
from airflow_nova.errors import NovaError
from airflow_nova.resources.pipeline import NAMESPACE

log = logging.getLogger(__name__)
_SERVER = Caller("", "", "Nova", frozenset(), is_admin=True)


@dataclass
class Gauges:
    store: Store
    streams: Streams

    def report(self) -> None:
        if not stats.is_enabled():
            return
        succeeded = (
            select(PipelineRow.name, func.max(RunRow.ended_at))
            .join_from(RunRow, PipelineRow)
            .where(RunRow.status == "completed", PipelineRow.deleted_at.is_(None))
            .group_by(PipelineRow.name)
        )
        with self.store.read() as session:
            ends = session.execute(succeeded).all()
            waiting = session.scalar(select(func.count()).select_from(DeliveryRow))
        for pipeline, ended_at in ends:
            if ended_at:
                # To StatsD a negative value is a step down.
                age = max(int((now() - ended_at).total_seconds()), 0)
                stats.gauge("freshness_seconds", age, pipeline=pipeline)
        stats.gauge("deliveries_waiting", waiting or 0)

    def report_stream_lag(self) -> None:
        if not stats.is_enabled():
            return
        for name in (row.name for row in self.streams.rows(_SERVER)):
            try:
                found = self.streams.lag(_SERVER, NAMESPACE, name)
            except NovaError as error:
                log.warning("The lag of the stream %s is unknown: %s", name, error)
            else:
                stats.gauge("stream_lag_messages", found.lag, pipeline=name)

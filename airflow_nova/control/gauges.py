"""The metrics that are looked up now and then, and only while they have somewhere to go."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy import func, select

from airflow_nova.control import stats
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow, RunRow
from airflow_nova.control.store.tables.runs import DeliveryRow


@dataclass
class Gauges:
    store: Store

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

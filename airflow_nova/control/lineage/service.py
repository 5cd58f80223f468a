"""Answers questions about lineage, and keeps its store bounded."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import delete, exists, func, or_, select

from airflow_nova.control.caller import Caller
from airflow_nova.control.lineage.events import inputs_of, outputs_of, run_event
from airflow_nova.control.lineage.graph import graph_around
from airflow_nova.control.lineage.outbox import CHANNEL, LineageChannel
from airflow_nova.control.lineage.sight import Sight
from airflow_nova.control.lineage.views import LineageDataset, LineageEvents, LineageGraph, LineageRun
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables.lineage import EdgeRow, LineageRunRow
from airflow_nova.control.store.tables.runs import DeliveryRow
from airflow_nova.errors import ConfigError, ForbiddenError, NotFoundError
from airflow_nova.resources.lineage import STEPS, Dataset
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings

_MOST_DEPTH = 5
_RUNS_KEPT_FOR = timedelta(days=30)
_MOST_RUNS = 50_000


class Lineage:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self.channels = [LineageChannel(settings, store)] if settings.openlineage_url else []
        """For the outbox. Without an address, the events that wait go on waiting."""

    def graph(self, caller: Caller, name: TableName, depth: int, columns: bool) -> LineageGraph:
        if not (name.catalog and name.table):
            raise ConfigError("catalog and table are required")
        name = TableName(*map(str.lower, name))
        sight = Sight(self._settings, caller)
        if not sight.sees_catalog(name.catalog):
            raise ForbiddenError("the catalog is not visible to you; ask its owner for a grant")
        table = Dataset(f"{name.catalog}.{name.schema}", name.table)
        with self._store.read() as session:
            return graph_around(session, sight, table, min(max(depth, 1), _MOST_DEPTH), columns)

    def run(self, caller: Caller, run_id: str) -> LineageRun:
        sight = Sight(self._settings, caller)
        with self._store.read() as session:
            run = session.scalar(select(LineageRunRow).filter_by(id=run_id))

        def visible(datasets: Iterable[Dataset]) -> list[LineageDataset]:
            return [LineageDataset(**dataset._asdict()) for dataset in datasets if sight.sees(dataset)]

        steps = STEPS.validate_python(run.steps) if run else []
        inputs, outputs = visible(inputs_of(steps)), visible(outputs_of(steps))
        if run is None or not (inputs or outputs):
            raise NotFoundError("no such run")
        namespace, name = sight.job(run.job, run.owner_group)
        return LineageRun(
            run_id=run.id,
            job_namespace=namespace,
            job_name=name,
            event_type=run.event_type,
            event_time=run.event_time,
            inputs=inputs,
            outputs=outputs,
        )

    def events(self, caller: Caller, after: int, limit: int) -> LineageEvents:
        caller.require_admin("read OpenLineage events")
        later = select(LineageRunRow).where(LineageRunRow.number > after)
        with self._store.read() as session:
            runs = session.scalars(later.order_by(LineageRunRow.number).limit(limit)).all()
        return LineageEvents(events=list(map(run_event, runs)), last=runs[-1].number if runs else after)

    def tidy(self) -> None:
        """Forgets old runs, posted or not, except those that an edge still names."""
        newest = select(func.max(LineageRunRow.number)).correlate(None).scalar_subquery()
        is_old = or_(
            LineageRunRow.event_time < now() - _RUNS_KEPT_FOR, LineageRunRow.number <= newest - _MOST_RUNS
        )
        is_named = exists().where(EdgeRow.run_id == LineageRunRow.id)
        with self._store.write() as session:
            session.execute(delete(LineageRunRow).where(is_old, ~is_named))
            is_kept = exists().where(LineageRunRow.id == DeliveryRow.id)
            session.execute(delete(DeliveryRow).filter_by(channel=CHANNEL).where(~is_kept))

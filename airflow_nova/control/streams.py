"""Lists, stops and resumes the pipelines that are streams."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.pipeline_edits import PipelineEdits
from airflow_nova.control.pipelines import (
    current_pipeline,
    find_pipeline,
    require_managed_here,
    starts_itself,
)
from airflow_nova.control.runs import Runs
from airflow_nova.control.scheduler import DagState
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import RouteRunRow
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConflictError, NotFoundError
from airflow_nova.resources.pipeline import NAMESPACE, Pipeline
from airflow_nova.resources.pipeline_identity import pipeline_principal
from airflow_nova.resources.progress import UNDER_WAY
from airflow_nova.resources.stream import StreamLag, StreamView, stream_load
from airflow_nova.runtime.stream_lag import partition_lags

_LAG_LIMITS = Limits(seconds=60)


@dataclass
class Streams:
    store: Store
    audit: Audit
    edits: PipelineEdits
    runs: Runs
    connections: Connections
    workers: Workers

    def rows(self, caller: Caller) -> list[PipelineRow]:
        loads = [row for row in self.edits.visible(caller) if [*row.task_kinds.values()] == ["ingest"]]
        with self.store.read() as session:
            return [row for row in loads if stream_load(current_pipeline(session, row))]

    def visible(self, caller: Caller) -> list[StreamView]:
        return self._views(self.rows(caller))

    def lag(self, caller: Caller, namespace: str, name: str) -> StreamLag:
        with self.store.read() as session:
            row, pipeline = _find(session, caller, namespace, name)
        load = stream_load(pipeline)
        assert load is not None and load.source.connection is not None
        connection = self.connections.resolve(row.owner_group, load.source.connection)
        partitions = self.workers.gather(
            _LAG_LIMITS, partition_lags, load, connection, self.connections.settings
        )
        return StreamLag(lag=sum(each.lag for each in partitions), partitions=partitions)

    def set_stopped(self, caller: Caller, namespace: str, name: str, stopped: bool) -> StreamView:
        """A stop pauses the DAG and changes no definition, so a deploy neither undoes it nor sees drift."""
        with self.audit.attempt(caller, "stream.stop" if stopped else "stream.resume", name):
            with self.store.read() as session:
                row, pipeline = _find(session, caller, namespace, name)
            if not stopped and not starts_itself(pipeline):
                self._turn_schedule_on(caller, name)
            dag = self.edits.dags([row]).get(name)
            if stopped != (dag is not None and dag.paused):
                self.edits.set_paused(caller, name, stopped)
            if stopped:
                self._cancel_batches(caller, row)
        return self._views([self.edits.get(caller, name).row])[0]

    def _turn_schedule_on(self, caller: Caller, name: str) -> None:
        with self.store.write() as session:
            row, pipeline = _find(session, caller, NAMESPACE, name)
            require_managed_here(row)
            if pipeline.schedule is None:
                raise ConflictError("this stream has no schedule to resume; give its pipeline one")
            schedule = pipeline.schedule.model_copy(update={"enabled": True})
            self.edits.pipelines.amend(session, caller, row, schedule=schedule)
        self.edits.publisher.publish([name])

    def _cancel_batches(self, caller: Caller, row: PipelineRow) -> None:
        self.runs.tracker.follow_active(row.name)
        under_way = (
            select(RouteRunRow.id).filter_by(pipeline_id=row.id).where(RouteRunRow.status.in_(UNDER_WAY))
        )
        with self.store.read() as session:
            batches = session.scalars(under_way).all()
        for batch in batches:
            with suppress(ConflictError):  # It has just ended by itself.
                self.runs.signals.send(caller, batch, "cancel")

    def _views(self, rows: list[PipelineRow]) -> list[StreamView]:
        dags = self.edits.dags(rows)
        with self.store.read() as session:
            return [
                self._view(session, row, current_pipeline(session, row), dags.get(row.name)) for row in rows
            ]

    def _view(
        self, session: Session, row: PipelineRow, pipeline: Pipeline, dag: DagState | None
    ) -> StreamView:
        load, batch = stream_load(pipeline), RouteRunRow
        assert load is not None
        wrote_at = case((batch.records > 0, batch.ended_at))
        totals = select(func.count(batch.started_at), func.max(batch.started_at), func.max(wrote_at))
        attempts, submitted_at, checkpoint_at = session.execute(
            totals.where(batch.pipeline_id == row.id)
        ).one()
        ended = select(batch).filter_by(pipeline_id=row.id).where(batch.status.in_(("completed", "failed")))
        last = session.scalar(ended.order_by(batch.listed_at.desc()).limit(1))

        is_paused = dag is not None and dag.paused
        state: dict[str, Any] = {
            "phase": "Running" if attempts else "Pending",
            "reason": None,
            "last_error": None,
        }
        if stopped := is_paused or not starts_itself(pipeline):
            state |= {"phase": "Stopped", "reason": "Paused" if is_paused else "NotScheduled"}
        elif error := self.edits.publisher.load_error(row, dag):
            state = {"phase": "Failed", "reason": "NotLoaded", "last_error": error}
        elif last and last.status == "failed":
            state = {"phase": "Failed", "reason": "BatchFailed", "last_error": last.error}
        table, options = next(iter(load.destinations.items()))
        return StreamView(
            namespace=NAMESPACE,
            name=row.name,
            owner_group=row.owner_group,
            stopped=stopped,
            **state,
            last_checkpoint_at=checkpoint_at,
            attempts=attempts or None,
            last_submitted_at=submitted_at,
            source_connection=load.source.connection or "",
            source_topic=load.source.topic or "",
            sink_catalog=load.sink.catalog,
            sink_table=f"{load.sink.schema_name}.{table}",
            sink_mode=load.write_of(options),
            run_as=pipeline_principal(row.owner_group),
        )


def _find(session: Session, caller: Caller, namespace: str, name: str) -> tuple[PipelineRow, Pipeline]:
    row = find_pipeline(session, name) if namespace == NAMESPACE else None
    if row and caller.sees(row.owner_group) and stream_load(pipeline := current_pipeline(session, row)):
        return row, pipeline
    raise NotFoundError("no such stream")

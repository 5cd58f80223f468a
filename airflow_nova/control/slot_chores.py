"""Keeps slots from filling a source's disk: reports their lag, and drops those of deleted pipelines."""

from __future__ import annotations

import logging
import threading
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from airflow_nova.control import stats
from airflow_nova.control.connection_rows import usable_connection
from airflow_nova.control.connections import Connections
from airflow_nova.control.slot_loads import MAY_FOLLOW_A_LOG, every_load, loads_by_pipeline
from airflow_nova.control.slots import LIMITS, warning_of
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.control.workers import Workers
from airflow_nova.errors import ConflictError, NovaError
from airflow_nova.providers.objects import open_objects
from airflow_nova.runtime.slots import Load, release_slots, survey_slots
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
SETTLING = timedelta(minutes=1)
"""A run that had just begun may still make its slot after the pipeline is deleted."""
_LONGEST_PAUSE = timedelta(minutes=15)
_NEVER = datetime.max.replace(tzinfo=UTC)


class SlotChores:
    def __init__(self, settings: Settings, store: Store, connections: Connections, workers: Workers) -> None:
        self._settings, self._store, self._connections, self._workers = settings, store, connections, workers
        self._objects = open_objects(settings)
        self._next_tries: dict[str, datetime] = {}
        self._released: set[str] = set()
        self._releasing = threading.Lock()

    def report_lag(self) -> None:
        """On every source that a pipeline follows or followed, whoever reads the slot."""
        loads = every_load(loads_by_pipeline(self._store, self._connections))
        used = (load.connections.get(load.spec.source.connection or "") for load in loads)
        sources = list({each.model_dump_json(): each for each in used if each}.values())
        if not sources:
            return
        answers = self._workers.gather(LIMITS, survey_slots, sources, loads, self._settings)
        for source, answer in zip(sources, answers, strict=True):
            if isinstance(answer, NovaError):
                log.warning("The lag of replication slots is unknown: %s", answer)
                continue
            for slot in answer:
                for pipeline, _ in slot.readers or [("none", "")]:
                    stats.gauge("slot_lag_bytes", slot.retained_bytes, pipeline=pipeline, slot=slot.name)
                if warning := warning_of(slot):
                    readers = ", ".join(pipeline for pipeline, _ in slot.readers) or "no pipeline"
                    log.warning("Slot %s on connection %s (%s): %s", slot.name, source.name, readers, warning)

    def release_deleted(self) -> None:
        """The deleted rows are the list of what is to do, so no face can forget to add to it."""
        query = select(PipelineRow).join(VersionRow).where(PipelineRow.deleted_at.is_not(None))
        with self._releasing:
            with self._store.read() as session:
                deleted = session.scalars(query.where(MAY_FOLLOW_A_LOG)).unique().all()
            due = [row for row in deleted if self._is_due(row)]
            loads = loads_by_pipeline(self._store, self._connections) if due else {}
            for row in due:
                assert row.deleted_at is not None
                age = now() - row.deleted_at
                self._next_tries[row.id] = now() + min(age, _LONGEST_PAUSE)
                if self._release(row, loads.get(row.id, []), every_load(loads)) and age >= SETTLING:
                    self._objects.write(_done_key(row), [])

    def _is_due(self, row: PipelineRow) -> bool:
        if self._next_tries.get(row.id, now()) > now():
            return False
        if is_done := self._objects.exists(_done_key(row)):
            self._next_tries[row.id] = _NEVER
        return not is_done

    def _release(self, row: PipelineRow, own: list[Load], every: list[Load]) -> bool:
        with self._store.read() as session:
            names = {name for load in own for name in load.spec.connections}
            gone = {name for name in names if usable_connection(session, row.owner_group, name) is None}
        if gone and row.id not in self._released:
            log.warning(
                "The deleted pipeline %s may have left a replication slot, as its connection %s is gone; "
                "look with `nova slot list`",
                row.display_name,
                min(gone),
            )
        if not (ended := [load for load in own if gone.isdisjoint(load.spec.connections)]):
            return True
        try:
            with self._workers.run(LIMITS, release_slots, ended, every, self._settings) as job:
                for slot in job:
                    log.info("Dropped the slot %s of the deleted pipeline %s", slot, row.display_name)
        except NovaError as error:
            level = logging.INFO if isinstance(error, ConflictError) else logging.WARNING
            log.log(level, "The slot of the deleted pipeline %s stays for now: %s", row.display_name, error)
            return False
        self._released.add(row.id)
        return True


def _done_key(row: PipelineRow) -> str:
    return f"released-slots/{row.id}"

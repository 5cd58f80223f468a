"""Copies a table of a CDC route, which gives it a position in the log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.providers.change_log import OP, ChangeLog, Position
from airflow_nova.providers.sink import Mode
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.base import Model
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.continuation import Start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.pending import EVENT_FIELDS
from airflow_nova.runtime.ingest.reads import commit_read
from airflow_nova.runtime.ingest.unchanged import SEQUENCE


class LogPosition(Model):
    log: Position
    snapshot: Position
    """Where the table was last copied. A history with another one has not seen the same changes."""
    sequence: int = 0
    """The changes so far."""

    def of(self, progress: Progress) -> Progress:
        return progress.model_copy(update={"position": self.model_dump()})


def saved_position(destination: Destination) -> LogPosition | None:
    saved = destination.saved
    if saved and saved.reading == "log" and saved.origin.is_exactly(destination.origin):
        return LogPosition.model_validate(saved.position)
    return None


def take_snapshot(destination: Destination, log: ChangeLog, wanted: Progress, start: Start) -> None:
    saved = destination.saved
    before = LogPosition.model_validate(saved.position).sequence if saved and saved.reading == "log" else 0
    with log.snapshot(destination.chosen.source_name, destination.options) as (read, place):
        destination.require_same_shape(read)
        if destination.route.spec.source.snapshot == "none" and start in (Start.CREATE, Start.REREAD):
            read = replace(read, parts=[])
        position = LogPosition(log=place, snapshot=place, sequence=before + 2)
        if destination.write == "append":
            _append(destination, read, start, position.of(wanted), position.sequence)
        else:
            is_adopted = start is Start.REREAD and wanted.is_mirror
            commit_read(
                destination, read, Start.RELOAD_IF_LOSSLESS if is_adopted else start, position.of(wanted)
            )


def _append(
    destination: Destination, read: TableRead, start: Start, progress: Progress, sequence: int
) -> None:
    """A reload keeps the log: it adds a truncate and the table's rows, which replay to the source."""
    saved, drift = destination.saved, destination.drift(progress)
    if start in (Start.REREAD, Start.RELOAD_IF_LOSSLESS):
        raise ConfigError(
            f"{destination.name}: {destination.reason or 'this load is new to it'}, so its rows are no "
            f"log to go on from; undo that, load into another table, or {reload_advice(destination)}"
        )
    is_log = saved is not None and (saved.reading, saved.write) == ("log", "append")
    continues = is_log and not (drift.retyped or drift.excluded or drift.missing)
    mode: Mode = "append" if continues or start is Start.CREATE else "replace"
    destination.copy(
        read,
        mode,
        progress,
        constants=_event("insert", sequence),
        first_row=_event("truncate", sequence - 1) if continues else None,
    )


def _event(op: str, sequence: int) -> Mapping[str, pa.Scalar]:
    """A snapshot's rows have no place in the log, and share one number."""
    values = {field.name: pa.scalar(op if field.name == OP else None, field.type) for field in EVENT_FIELDS}
    return values | {SEQUENCE: pa.scalar(sequence, pa.int64())}

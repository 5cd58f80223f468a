"""One table of a CDC route: its snapshot, then its changes."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.change_log import OP, UNCHANGED, ChangeLog, Position, Truncated
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.base import Model
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.continuation import Start, how_to_start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.history import History
from airflow_nova.runtime.ingest.pending import EVENT_FIELDS, Pending
from airflow_nova.runtime.ingest.reads import commit_keeping_dropped, require_nothing_lost
from airflow_nova.runtime.ingest.scratch import Scratch
from airflow_nova.runtime.ingest.unchanged import SEQUENCE

_EVENT_COLUMNS = [field.name for field in EVENT_FIELDS]


class LogPosition(Model):
    log: Position
    snapshot: Position
    """Where the table was last copied. A history with another one has not seen the same changes."""
    sequence: int = 0
    """The changes so far."""


def saved_position(destination: Destination) -> LogPosition | None:
    saved = destination.saved
    if saved and saved.reading == "log" and saved.origin.is_exactly(destination.origin):
        return LogPosition.model_validate(saved.position)
    return None


class FollowedTable:
    def __init__(self, destination: Destination, log: ChangeLog) -> None:
        self._destination, self._log = destination, log
        self._name = destination.chosen.source_name
        self._copies = destination.route.spec.source.snapshot == "initial"
        self._pending: Pending | None = None
        self._gap: str | None = None
        self.needs_snapshot = False
        """A schema change in the log has made its changes too little to go by."""

    @property
    def position(self) -> LogPosition:
        position = saved_position(self._destination)
        assert position is not None
        return position

    @property
    def pending_rows(self) -> int:
        return self._pending.rows if self._pending else 0

    def begin(self) -> None:
        """Leaves the table at a position from which the log can be read."""
        destination = self._destination
        with destination.route.source.read(self._name, destination.options) as read:
            destination.take_shape(read)
        if destination.source_key and {*destination.key} not in ({*destination.source_key}, set()):
            raise ConfigError(
                f"{destination.name}: the log knows rows by their primary key, "
                f"{', '.join(destination.source_key)}; remove `key`"
            )
        if clash := next((name for name in destination.schema.names if name.startswith("_nova_")), None):
            raise DataError(
                f"{destination.name}, column {clash}: CDC keeps such names for itself; `exclude` it"
            )
        self._wanted = destination.fingerprint("log")
        start = how_to_start(destination, self._wanted)
        if start is Start.CONTINUE and not self._is_stale():
            self._keep_dropped_columns()
        else:
            self._snapshot(Start.RELOAD if start is Start.CONTINUE else start)
        self.needs_snapshot = False

    def add(self, batch: pa.RecordBatch, scratch: Scratch) -> None:
        destination = self._destination
        left_out, values = {}, {}
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if name.startswith(UNCHANGED):
                left_out[snake_case(name.removeprefix(UNCHANGED))] = column
            else:
                values[snake_case(name)] = column
        known = {*destination.schema.names, *_EVENT_COLUMNS}
        unknown = values.keys() - known - {*map(snake_case, destination.options.dropped)}
        if unknown and self._wanted.is_mirror:
            self.alter()
        elif unknown:
            names = ", ".join(sorted(unknown))
            raise DataError(
                f"{destination.name}, column {names}: the log has it, but the table did not when this "
                f"run began. If it is new, run again; if it is gone, add `dropped: [{names}]`"
            )
        if not self.needs_snapshot:
            rows = pa.record_batch({name: column for name, column in values.items() if name in known})
            self._open(scratch).add(rows, {name: flags for name, flags in left_out.items() if name in known})

    def truncate(self, event: Truncated, scratch: Scratch) -> None:
        self._open(scratch).truncate(event.position, event.committed_at)

    def alter(self, gap: str | None = None) -> None:
        destination = self._destination
        if self._wanted.is_mirror:
            self.needs_snapshot, self._gap = True, gap or self._gap
        elif gap:
            raise DataError(
                f"{destination.name}: {gap}, so changes may be missing; {reload_advice(destination)}"
            )
        else:
            destination.outcome.note(
                "the source's table was altered; values that this changed are not in its log"
            )

    def commit(self, reached: Position) -> None:
        destination, position, pending = self._destination, self.position, self._pending
        self._pending = None
        if self.needs_snapshot:
            return
        assert destination.saved is not None
        is_same_load = destination.saved.model_copy(update={"position": {}}) == self._wanted
        if pending is None and is_same_load and not self._log.is_far(position.log, reached):
            return
        rows = pending.rows if pending else 0
        following = position.model_copy(update={"log": reached, "sequence": position.sequence + rows})
        if pending is None:
            self._commit_nothing(following)
        elif destination.write == "append":
            pending.append(self._at(following), position.sequence)
        else:
            if destination.options.history:
                history = History(destination)
                skipped = LogPosition.model_validate(history.position).sequence - position.sequence
                if skipped < rows:
                    pending.add_to(history, skipped, following.model_dump())
            pending.merge(self._at(following))

    def _is_stale(self) -> bool:
        """Whether the saved position is no longer enough. Raises if only the user may start over."""
        destination, wanted, saved = self._destination, self._wanted, self._destination.saved
        assert saved is not None
        drift, lost = destination.drift(wanted), self._log.lost.get(self._name)
        if destination.table.is_rolled_back or (lost and not wanted.is_mirror):
            raise DataError(
                f"{destination.name}: {lost or 'it was rolled back'}, so changes are missing that the log "
                f"cannot give again; {reload_advice(destination)}"
            )
        if wanted.history and (
            saved.history != wanted.history
            or History(destination).position.get("snapshot") != self.position.snapshot
        ):
            destination.reason = "its history had to begin"
        elif lost:
            destination.reason = lost
        elif wanted.is_mirror and (self.needs_snapshot or drift.added or saved.revision != wanted.revision):
            # A default, or a new type's conversion, gives rows values that no logged change has.
            destination.reason = self._gap or "it was altered in the source"
        elif drift.added:
            destination.outcome.note(
                f"the rows loaded before have no value for {', '.join(drift.added)}; "
                f"to backfill it, {reload_advice(destination)}"
            )
        return bool(destination.reason)

    def _keep_dropped_columns(self) -> None:
        """An event log takes the values that changes from before the drop still have."""
        destination = self._destination
        if destination.write == "append":
            destination.schema = pa.schema([*destination.schema, *destination.dropped_fields])

    def _snapshot(self, start: Start) -> None:
        destination, before = self._destination, saved_position(self._destination)
        with self._log.snapshot(self._name, destination.options) as (read, place):
            destination.require_same_shape(read)
            if not self._copies and start in (Start.CREATE, Start.REREAD):
                read = TableRead(read.schema, [], key=read.key)
            position = LogPosition(log=place, snapshot=place, sequence=(before.sequence if before else 0) + 2)
            if destination.write == "append":
                self._append_snapshot(read, start, position)
            else:
                self._replace_with_snapshot(read, start, position)
        self._keep_dropped_columns()

    def _replace_with_snapshot(self, read: TableRead, start: Start, position: LogPosition) -> None:
        destination, progress = self._destination, self._at(position)
        mode = "replace" if self._copies or start is not Start.REREAD else "merge"
        may_lose = start is Start.RELOAD_IF_LOSSLESS or (start is Start.REREAD and mode == "replace")
        keeps = start is Start.RELOAD and destination.reason and destination.dropped_fields
        if not (may_lose or keeps or destination.options.history):
            destination.copy(read, mode, progress)
            return
        with destination.scratch() as scratch:
            spool = destination.spool(scratch, read)
            if may_lose:
                require_nothing_lost(destination, spool)
            if destination.options.history:
                History(destination).add_rows(
                    spool, None, is_whole=mode == "replace", position=position.model_dump()
                )
            if keeps:
                commit_keeping_dropped(destination, spool, None, mode, progress)
            else:
                destination.commit(spool.batches(), mode, progress)

    def _append_snapshot(self, read: TableRead, start: Start, position: LogPosition) -> None:
        """A reload keeps the log: it adds a truncate and the table's rows, which replay to the source."""
        destination, saved = self._destination, self._destination.saved
        if start is Start.RELOAD_IF_LOSSLESS:
            with destination.scratch() as scratch:
                require_nothing_lost(destination, destination.spool(scratch, read))
        drift = destination.drift(self._wanted)
        is_log = saved is not None and (saved.reading, saved.write) == ("log", "append")
        continues = (
            is_log and start is Start.RELOAD and not (drift.retyped or drift.excluded or drift.missing)
        )
        mode = "append" if continues or start in (Start.CREATE, Start.REREAD) else "replace"
        if start is Start.REREAD and not self._wanted.shared:
            raise ConfigError(
                f"{destination.name} exists and is not this load's log of changes; load into another table, "
                f"or {reload_advice(destination)}"
            )
        destination.copy(
            read,
            mode,
            self._at(position),
            constants=_event("insert", position.sequence),
            first_row=_event("truncate", position.sequence - 1) if continues else None,
        )

    def _commit_nothing(self, position: LogPosition) -> None:
        destination = self._destination
        if destination.write == "append":
            schema = pa.schema([*destination.schema, *EVENT_FIELDS, pa.field(SEQUENCE, pa.int64())])
            destination.commit((), "append", self._at(position), schema=schema)
        else:
            destination.commit((), "merge", self._at(position))

    def _open(self, scratch: Scratch) -> Pending:
        self._pending = self._pending or Pending(self._destination, scratch)
        return self._pending

    def _at(self, position: LogPosition) -> Progress:
        return self._wanted.model_copy(update={"position": position.model_dump()})


def _event(op: str, sequence: int) -> Mapping[str, pa.Scalar]:
    """A snapshot's rows have no place in the log, and share one number."""
    values = {field.name: pa.scalar(op if field.name == OP else None, field.type) for field in EVENT_FIELDS}
    return values | {SEQUENCE: pa.scalar(sequence, pa.int64())}

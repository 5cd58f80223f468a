"""One table of a CDC route: whether it needs a snapshot, and its changes."""

from __future__ import annotations

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.change_log import UNCHANGED, ChangeLog, Position, Truncated
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.choices import fields_of
from airflow_nova.runtime.ingest.continuation import Start, how_to_start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.dropped_values import DroppedValues
from airflow_nova.runtime.ingest.history import History
from airflow_nova.runtime.ingest.pending import EVENT_FIELDS, Pending
from airflow_nova.runtime.ingest.scratch import Scratch
from airflow_nova.runtime.ingest.snapshots import LogPosition, saved_position, take_snapshot
from airflow_nova.runtime.ingest.unchanged import SEQUENCE

_EVENT_COLUMNS = [field.name for field in EVENT_FIELDS]


class FollowedTable:
    def __init__(self, destination: Destination, log: ChangeLog, scratch: Scratch) -> None:
        """`scratch` lasts for the whole run."""
        self._destination, self._log, self._scratch = destination, log, scratch
        self._name = destination.chosen.source_name
        self._pending: Pending | None = None
        self._gap: str | None = None
        self._is_altered = False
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

    @property
    def needs_whole_log(self) -> bool:
        """Its history is written from the table's position, which cannot move before the new snapshot."""
        return self.needs_snapshot and self._wanted.history is not None

    def begin(self) -> None:
        """Leaves the table at a position from which the log can be read."""
        if not self.resume():
            start = Start.RELOAD if self._start is Start.CONTINUE else self._start
            take_snapshot(self._destination, self._log, self._wanted, start)
            self._keep_dropped_columns()

    def resume(self) -> bool:
        """Whether the log is to be read from the position that the table has."""
        destination = self._destination
        with destination.route.source.read(self._name, destination.options) as read:
            destination.take_shape(read)
        _check_options(destination)
        self._wanted = destination.fingerprint("log")
        self._start = how_to_start(destination, self._wanted)
        if self._start is not Start.CONTINUE:
            return False
        if not self.needs_snapshot:
            destination.dropped_values = self._newly_dropped()
        if not self._is_stale():
            self._keep_dropped_columns()
            return True
        if (
            self._is_altered
            and not self.needs_snapshot
            and (self._wanted.history or destination.dropped_values)
        ):
            # The log first: it has versions for the history, and the last values of dropped columns.
            self.needs_snapshot = True
            return True
        return False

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
        if destination.dropped_values:
            destination.dropped_values.add(values, left_out)
        if not self.needs_snapshot or self._wanted.history:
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
        rows = pending.rows if pending else 0
        following = position.model_copy(update={"log": reached, "sequence": position.sequence + rows})
        if pending and self._wanted.history:
            history = History(destination)
            skipped = LogPosition.model_validate(history.position).sequence - position.sequence
            if skipped < rows:
                pending.add_to(history, skipped, following.model_dump())
        if self.needs_snapshot:
            return
        progress = following.of(self._wanted)
        if pending is None:
            if not destination.knows(progress) or self._log.is_far(position.log, reached):
                self._commit_nothing(progress)
        elif destination.write == "append":
            pending.append(progress, position.sequence)
        else:
            pending.merge(progress)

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
            destination.begins_history
            or History(destination).position.get("snapshot") != self.position.snapshot
        ):
            destination.reason = "its history had to begin"
        elif lost:
            destination.reason = lost
        elif wanted.is_mirror and not saved.is_mirror:
            destination.reason = "it had no snapshot"
        elif wanted.is_mirror and (self.needs_snapshot or drift.added or saved.revision != wanted.revision):
            # A default, or a new type's conversion, gives rows values that no logged change has.
            destination.reason = self._gap or "it was altered in the source"
            self._is_altered = True
        elif drift.added:
            destination.outcome.note(
                f"the rows loaded before have no value for {', '.join(drift.added)}; "
                f"to backfill it, {reload_advice(destination)}"
            )
        return bool(destination.reason)

    def _newly_dropped(self) -> DroppedValues | None:
        destination = self._destination
        loaded = destination.saved.columns if destination.saved and destination.write == "merge" else {}
        if not (columns := [field for field in destination.dropped_fields if loaded.get(field.name)]):
            return None
        key = fields_of(destination.schema, destination.key)
        return DroppedValues(destination.name, list(key), columns, self._scratch)

    def _keep_dropped_columns(self) -> None:
        """An event log takes the values that changes from before the drop still have."""
        destination = self._destination
        if destination.write == "append":
            destination.schema = pa.schema([*destination.schema, *destination.dropped_fields])

    def _commit_nothing(self, progress: Progress) -> None:
        destination = self._destination
        if destination.write == "append":
            schema = pa.schema([*destination.schema, *EVENT_FIELDS, pa.field(SEQUENCE, pa.int64())])
            destination.commit((), "append", progress, schema=schema)
        else:
            destination.commit((), "merge", progress)

    def _open(self, scratch: Scratch) -> Pending:
        self._pending = self._pending or Pending(self._destination, scratch)
        return self._pending


def _check_options(destination: Destination) -> None:
    name, options = destination.name, destination.options
    if destination.source_key and {*destination.key} not in ({*destination.source_key}, set()):
        key = ", ".join(destination.source_key)
        raise ConfigError(f"{name}: the log knows rows by their primary key, {key}; remove `key`")
    if options.history and destination.route.spec.source.snapshot == "none":
        raise ConfigError(f"{name}: a history begins with a snapshot; remove `history` or `snapshot: none`")
    if clash := next((column for column in destination.schema.names if column.startswith("_nova_")), None):
        raise DataError(f"{name}, column {clash}: CDC keeps such names for itself; `exclude` it")

"""Loads the rows past a table's cursor.

Each run reads a window that overlaps the last one, and leaves out what the destination has already. So the
checkpoint stays a few numbers, however many rows share the cursor's greatest value.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from pydantic import Field

from airflow_nova.errors import ConfigError
from airflow_nova.providers.source import Database, Range, TableRead
from airflow_nova.resources.base import Model
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.continuation import Start, how_to_start
from airflow_nova.runtime.ingest.cursors import choose_cursor
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.reads import commit_chosen, commit_read, held_rows, mode_of, winners
from airflow_nova.runtime.ingest.watermarks import Cursor, Watermark, number_of

STEP_ROWS = 4_000_000
"""A first load commits about this many rows at a time, and a killed one goes on from the last commit."""
_MAX_STEPS = 32
_WRITERS_PATIENCE_SECONDS = 2


class CursorPosition(Model):
    mark: Watermark = Field(default_factory=Watermark)
    step_column: str | None = None
    cuts: list[int] = Field(default=[])
    """Where the steps begin that an unfinished first load has still to take."""
    late_columns: dict[str, int | None] = Field(default={})
    """Columns that appended rows lack up to this cursor value, so that equal rows differ in them."""


class IncrementalLoad:
    def __init__(self, destination: Destination, source: Database) -> None:
        self._destination, self._source = destination, source
        self._table = destination.chosen.source_name
        self._columns = {column.name: column for column in source.describe([self._table])[self._table]}
        chosen = choose_cursor(destination.name, list(self._columns.values()), destination.options.cursor)
        self._cursor = Cursor(chosen, destination.options.lookback_seconds)

    def run(self) -> None:
        destination = self._destination
        with self._read() as read:
            destination.take_shape(read)
            estimated_rows = read.estimated_rows or 0
        self._wanted = destination.fingerprint(
            "cursor", destination.column(self._cursor.column.name, "cursor")
        )
        if not self._wanted.columns[self._wanted.cursor or ""].startswith(
            ("int", "date", "timestamp", "decimal")
        ):
            raise ConfigError(
                f"{destination.name}: `types` gives the cursor a type without its order; remove that"
            )
        start = how_to_start(destination, self._wanted)
        position = self._saved_position() if start is Start.CONTINUE else None
        if position is None and destination.write == "append" and start in (Start.CONTINUE, Start.REREAD):
            position = CursorPosition()
        if position is None:
            position = self._load_everything(
                Start.REREAD if start is Start.CONTINUE else start, estimated_rows
            )
            if not position.cuts:
                return
        elif destination.write == "append":
            position = position.model_copy(update={"late_columns": self._late_columns()})
        while position.cuts:
            position = self._load_step(position)
        self._load_window(position)

    def _saved_position(self) -> CursorPosition | None:
        """None if the table must be read again to have all that it should."""
        destination, saved = self._destination, self._destination.saved
        assert saved is not None
        position = CursorPosition.model_validate(saved.position)
        drift = destination.drift(self._wanted)
        if destination.table.is_rolled_back:
            destination.outcome.note("it was rolled back, so the source was read again")
            return None
        if destination.write == "append":
            return position
        if drift.added or saved.revision != self._wanted.revision or destination.begins_history:
            destination.outcome.note("its columns or its history changed, so the source was read again")
            return None
        return position

    def _load_everything(self, start: Start, estimated_rows: int) -> CursorPosition:
        """The whole table or, of a large new one, the first step."""
        destination = self._destination
        # Whatever changes from now on has at least this value, unless a writer has begun already.
        greatest = self._greatest_in_source()
        takes_steps = start is Start.CREATE and destination.route.crew is None
        steps = min(math.ceil(estimated_rows / STEP_ROWS), _MAX_STEPS) if takes_steps else 1
        column, cuts = self._cuts(steps)
        # Only a read without a range names every writer: one by an integer leaves out the idle ones.
        with self._read_after_writers() as (read, writers):
            mark = Watermark(seen=greatest, writers=writers) if writers else Watermark(settled=greatest)
            position = CursorPosition(mark=mark, step_column=column if cuts else None, cuts=cuts)
            if not cuts:
                self._commit(read, start, position)
                return position
        with self._read(self._step(column, None, cuts)) as read:
            self._commit(read, start, position)
        return position

    def _load_step(self, position: CursorPosition) -> CursorPosition:
        assert position.step_column is not None
        low, *cuts = position.cuts
        following = position.model_copy(update={"cuts": cuts})
        with self._read(self._step(position.step_column, low, cuts)) as read:
            self._commit(read, Start.CONTINUE, following)
        return following

    def _commit(self, read: TableRead, start: Start, position: CursorPosition) -> None:
        self._destination.require_same_shape(read)
        commit_read(self._destination, read, start, self._at(position))

    def _load_window(self, position: CursorPosition) -> None:
        from airflow_nova.runtime.ingest.choices import not_in
        from airflow_nova.runtime.ingest.windows import greatest_in, not_appended

        destination, window = self._destination, self._cursor.window(position.mark)
        cursor = snake_case(self._cursor.column.name)
        with destination.scratch() as scratch:
            with self._read(window) as read:
                destination.require_same_shape(read)
                spool = destination.spool(scratch, read)
                mark = position.mark.after(
                    self._cursor.believed(greatest_in(spool, cursor)), read.open_writers
                )
            progress = self._at(CursorPosition(mark=mark, late_columns=position.late_columns))
            chosen = winners(destination, spool, progress, against_table=True)
            if spool.rows:
                held = held_rows(
                    destination, spool, spool.schema.names, window and window._replace(column=cursor)
                )
                fresh = (
                    not_appended(spool, held, cursor, position.late_columns)
                    if destination.write == "append"
                    else not_in(spool, held, counting=False)
                )
                chosen = fresh if chosen is None else chosen & fresh
            has_settled = position.mark.settled is None and mark.settled is not None
            if (chosen is not None and chosen.any()) or has_settled or not destination.knows(progress):
                commit_chosen(destination, spool, chosen, mode_of(destination, Start.CONTINUE), progress)

    def _late_columns(self) -> dict[str, int | None]:
        destination, saved = self._destination, self._destination.saved
        is_own = saved is not None and saved.reading == "cursor"
        late = CursorPosition.model_validate(saved.position if saved and is_own else {}).late_columns
        if not (added := destination.drift(self._wanted).added):
            return late
        destination.outcome.note(
            f"the rows loaded before have no value for {', '.join(added)}; "
            f"`--reload {destination.chosen.name}` would replace them with the source's as they are now"
        )
        bounds = self._source.bounds(self._table, self._cursor.column.name)
        return late | dict.fromkeys(added, number_of(bounds[1]) if bounds else None)

    def _read(self, within: Range | None = None) -> AbstractContextManager[TableRead]:
        return self._source.read(self._table, self._destination.options, within)

    def _at(self, position: CursorPosition) -> Progress:
        return self._wanted.model_copy(update={"position": position.model_dump(exclude_defaults=True)})

    def _greatest_in_source(self) -> int | None:
        bounds = self._source.bounds(self._table, self._cursor.column.name)
        return self._cursor.believed(number_of(bounds[1]) if bounds else None)

    @contextmanager
    def _read_after_writers(self) -> Iterator[tuple[TableRead, list[str]]]:
        """With those open now that do not end soon. Each of them makes the next run read the whole table."""
        deadline, writers = time.monotonic() + _WRITERS_PATIENCE_SECONDS, None
        known = self._destination.route.lasting_writers
        while True:
            with self._read() as read:
                writers = {*read.open_writers} if writers is None else writers & {*read.open_writers}
                if writers <= known or time.monotonic() > deadline:
                    known |= writers
                    yield read, sorted(writers)
                    return
            time.sleep(0.1)

    def _cuts(self, steps: int) -> tuple[str, list[int]]:
        """By the key if that is a number, as it has an index; else by the cursor."""
        first_key = self._destination.source_key[:1]
        keys = (c for c in self._columns.values() if [snake_case(c.name)] == first_key)
        column = next((c for c in keys if c.logical_type.startswith("int")), self._cursor.column).name
        bounds = self._source.bounds(self._table, column) if steps > 1 else None
        if bounds is None:
            return column, []
        low, high = map(number_of, bounds)
        return column, sorted({low + (high - low) * step // steps for step in range(1, steps)})

    def _step(self, name: str, low: int | None, cuts: list[int]) -> Range:
        column = Cursor(self._columns[name], None)
        ends = [None if end is None else column.value(end) for end in (low, next(iter(cuts), None))]
        return Range(name, ends[0], ends[1], or_null=not cuts)

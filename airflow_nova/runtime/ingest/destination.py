"""One table of a sink, as a load finds it, and the one way that loads commit to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow_nova.errors import ConfigError
from airflow_nova.providers.sink import (
    DirectWrite,
    LostRaceError,
    Mode,
    Shape,
    SharedTarget,
    SinkTable,
    Write,
)
from airflow_nova.providers.source import Database, Divisible, TableRead
from airflow_nova.resources.ingest import WriteMode
from airflow_nova.resources.names import TableName, snake_case
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.problems import closest
from airflow_nova.runtime.ingest.checkpoint import Checkpoint, Origin, Progress, Reading, Receipt
from airflow_nova.runtime.ingest.columns import Drift, column_types
from airflow_nova.runtime.ingest.job import Job, checked_key
from airflow_nova.runtime.ingest.route import Route
from airflow_nova.runtime.ingest.tables import ChosenTable, lake_schema
from airflow_nova.runtime.lineage.loads import load_steps

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.runtime.ingest.dropped_values import DroppedValues
    from airflow_nova.runtime.ingest.scratch import Scratch, Spool

Staging = Callable[[Write], tuple[list[Any], int]]


class Destination:
    """Call `take_shape` with a read of the source before anything that needs its columns."""

    def __init__(self, route: Route, chosen: ChosenTable) -> None:
        self.route = route
        self.chosen = chosen
        self.options = chosen.options
        self.name = route.sink.name_of(chosen.name)
        self.outcome = route.outcome(chosen)
        self.must_reload = route.must_reload(chosen)
        self.reason = ""
        """Why the table is loaded afresh, if no one asked for that."""
        self.dropped_values: DroppedValues | None = None
        """From a log. They are later than those that the table has."""
        self._committed: Progress | None = None
        database = route.source.identity if isinstance(route.source, Database) else ""
        self.origin = Origin(
            connection=route.spec.source.connection or "",
            schema_name=route.spec.source.schema_name or "",
            database=database,
            table=chosen.source_name if database else chosen.name,
        )

    @cached_property
    def table(self) -> SinkTable:
        return self.route.sink.open(self.chosen.name)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.parse(self.table.checkpoint, self.name)

    @property
    def saved(self) -> Progress | None:
        return next((load for load in self.checkpoint.loads if load.origin.is_like(self.origin)), None)

    def take_shape(self, read: TableRead) -> None:
        self.schema = lake_schema(self.chosen, read)
        self._source_names = read.schema.names
        self._revision = read.revision
        self.source_key = [snake_case(name) for name in read.key]
        self.write: WriteMode = self.route.spec.write_of(self.options)
        self.key = [self.column(name, "key") for name in self.options.key or ()] or self.source_key
        if not {*self.key} <= {*self.schema.names}:
            if self.write in ("upsert", "merge") or self.options.history:
                raise ConfigError(f"{self.name}: `exclude` names a column of the key; load it, or give `key`")
            self.key = []
        if not self.key and (self.write == "merge" or self.options.history):
            way_out = "remove `history`" if self.options.history else "use `write: append`"
            raise ConfigError(f"{self.name}: the source has no primary key; give `key`, or {way_out}")
        if not self.key and self.write == "upsert":
            if self.options.shared and self.options.read == "incremental":
                raise ConfigError(
                    f"{self.name}: a shared table needs a key, and the source has none; give `key`"
                )
            self.write = "append"
            self.outcome.note("it has no key, so its rows are appended and not upserted")

    def require_same_shape(self, read: TableRead) -> None:
        if read.schema.names != self._source_names or read.revision != self._revision:
            raise LostRaceError(f"{self.name}: the source's table was altered during the load; run it again")

    def require_no_rival(self) -> None:
        """A further commit swaps whichever checkpoint the table has by then, so that must be this run's."""
        if self._committed and self.saved and (self.saved != self._committed or self.table.is_rolled_back):
            raise LostRaceError(f"another run has written {self.name} meanwhile")

    def column(self, name: str, setting: str) -> str:
        """The destination's name for a column that an option names."""
        if snake_case(name) not in self.schema.names:
            advice = closest(snake_case(name), self.schema.names)
            raise ConfigError(f"{self.name}: `{setting}` names {name!r}, which is not loaded; {advice}")
        return snake_case(name)

    def fingerprint(self, reading: Reading, cursor: str | None = None) -> Progress:
        options, copies_all = self.options, self.route.spec.source.snapshot == "initial"
        return Progress(
            origin=self.origin,
            reading=reading,
            write=self.write,
            key=[] if self.write == "append" else self.key,
            cursor=cursor,
            filter=digest_of(options.where.encode())[:16] if options.where else "",
            columns=column_types(self.schema) | {field.name: "" for field in self.dropped_fields},
            revision=self._revision,
            history=options.history,
            shared=options.shared,
            is_mirror=self.write == "replace" or (self.write == "merge" and reading == "log" and copies_all),
        )

    def drift(self, wanted: Progress) -> Drift:
        held = [name.lower() for name in self.table.schema.names] if self.table.schema else []
        if self.saved:
            known = {name: kind for name, kind in self.saved.columns.items() if kind or name in held}
        else:
            known = dict.fromkeys(wanted.columns if wanted.shared or not held else held, "")
        return Drift.between(known, wanted.columns, self.options)

    def knows(self, progress: Progress) -> bool:
        """Whether the checkpoint says all of this already, but for the position."""
        saved = self.saved and self.saved.model_copy(update={"position": progress.position})
        return saved == progress and not self.table.is_rolled_back

    @property
    def begins_history(self) -> bool:
        """Whether the history lacks the rows that the table has."""
        name, saved = self.options.history, self.saved
        return name is not None and (
            saved is None or saved.history != name or self.route.sink.open(name).schema is None
        )

    @property
    def dropped_fields(self) -> list[pa.Field]:
        """The columns that the table keeps though the source has lost them."""
        names = {*map(snake_case, self.options.dropped)} - {*self.schema.names}
        return [field for field in self.table.schema or () if field.name in names]

    def scratch(self) -> Scratch:
        from airflow_nova.runtime.ingest.scratch import Scratch

        return Scratch(self.route.context.settings.scratch_dir)

    def spool(self, scratch: Scratch, read: TableRead) -> Spool:
        spool, key = scratch.spool(self.schema), self.key if self.write != "append" else ()
        for batch in read.batches():
            spool.add(checked_key(batch.rename_columns(self.schema.names).cast(self.schema), key, self.name))
            self.show_progress(spool.rows, read.estimated_rows)
        return spool

    def show_progress(self, rows: int, estimated_rows: int | None = None) -> None:
        self.route.context.port.progress(self.name, self.outcome.rows + rows, estimated_rows)
        if self.route.crew:
            self.route.crew.tick(self.outcome.rows + rows)

    def recover_receipt(self) -> bool:
        """Whether a task of this fan-out has committed to the table already. Its rows then count."""
        crew, receipt = self.route.crew, self.checkpoint.receipt
        if not (crew and receipt and receipt.load_id == crew.load_id) or self.table.is_rolled_back:
            return False
        self.outcome.rows, self.outcome.has_changed = receipt.rows, True
        self.outcome.is_reloaded, self.must_reload = True, False
        return True

    def copy(
        self,
        read: TableRead,
        mode: Mode,
        progress: Progress,
        *,
        write_id: str | None = None,
        constants: Mapping[str, pa.Scalar] | None = None,
        first_row: Mapping[str, pa.Scalar] | None = None,
    ) -> None:
        """Commits a read as it comes, in several processes if it is large.

        `constants` are further columns. `first_row` is one more row, with other values in those alone.
        """
        import pyarrow as pa

        added = constants or {}
        schema = pa.schema([*self.schema, *(pa.field(name, value.type) for name, value in added.items())])
        key = progress.key

        def stage(write: Write) -> tuple[list[Any], int]:
            if not added and isinstance(write, DirectWrite) and (piped := write.pipe(read)):
                return piped
            job = Job(read.parts, self.schema.names, write.target, self.name, key, added)
            workers = self.route.crew if self.route.crew and self._has_ranges(job) else self.route.pool
            pieces, rows = workers.run(job, lambda rows: self.show_progress(rows, read.estimated_rows))
            if first_row:
                values = {name: value.as_py() for name, value in first_row.items()}
                pieces += write.target.write([pa.RecordBatch.from_pylist([values], schema)])
            return pieces, rows

        self._commit(Shape(schema, key, self._partitioning), mode, progress, stage, write_id)

    def commit(
        self,
        batches: Iterable[pa.RecordBatch],
        mode: Mode,
        progress: Progress,
        *,
        schema: pa.Schema | None = None,
        write_id: str | None = None,
    ) -> None:
        """Commits rows that are at hand, if any, with the load's progress."""
        shape = Shape(self.schema if schema is None else schema, progress.key, self._partitioning)
        self._commit(shape, mode, progress, lambda write: staged(write, batches), write_id)

    def recording(self, name: str, is_whole: bool) -> AbstractContextManager[None]:
        """Lineage, for this table or its history. It knows the lake's tables only."""
        spec = self.route.spec
        if spec.sink.connection is not None:
            return nullcontext()
        table = TableName(spec.sink.catalog, spec.sink.schema_name, name)
        columns = list(zip(self._source_names, self.schema.names, strict=False))
        return self.route.context.recorder.recording(
            lambda: load_steps(spec, self.chosen.source_name, table, columns, is_whole)
        )

    def _has_ranges(self, job: Job) -> bool:
        """For other machines. They surely share the lake's storage, but maybe not another catalog's."""
        is_lake = self.route.spec.sink.connection is None and isinstance(job.target, SharedTarget)
        return is_lake and isinstance(self.route.source, Divisible) and len(job.parts) > 1

    @property
    def _partitioning(self) -> list[str] | None:
        """Its columns may be spelt as in the source."""

        def respelt(word: re.Match[str]) -> str:
            return name if (name := snake_case(word[0])) in self.schema.names else word[0]

        given = self.options.partition_by
        return given and [re.sub(r"\w+", respelt, text) for text in given]

    def _commit(
        self, shape: Shape, mode: Mode, progress: Progress, stage: Staging, write_id: str | None
    ) -> None:
        self.require_no_rival()
        is_new = self.table.schema is None
        with (
            self.recording(self.chosen.name, mode == "replace"),
            self.table.write(shape, mode, write_id) as write,
        ):
            pieces, rows = stage(write)
            receipt = None
            if crew := self.route.crew:
                crew.confirm()
                receipt = Receipt(load_id=crew.load_id, rows=self.outcome.rows + rows)
            size = write.commit(pieces, following := self.checkpoint.after(progress, receipt))
        self._committed = Checkpoint.parse(following, self.name).loads[-1]
        self.outcome.rows += rows
        self.outcome.bytes += size
        self.outcome.has_changed |= bool(rows) or mode == "replace" or is_new
        self.outcome.is_reloaded, self.must_reload = True, False
        if self.reason:
            self.outcome.note(f"it was loaded afresh, as {self.reason}")
        # Forgotten, so that the next step of this load opens the table as it is now.
        del self.table, self.checkpoint


def staged(write: Write, batches: Iterable[pa.RecordBatch]) -> tuple[list[Any], int]:
    counts: list[int] = []

    def counted() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            counts.append(batch.num_rows)
            if batch.num_rows:
                yield batch

    return write.target.write(counted()), sum(counts)

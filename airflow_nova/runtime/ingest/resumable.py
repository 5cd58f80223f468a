"""Loads a table of a source that keeps its own position. The position commits with the rows."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.column_options import arrow_type
from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.providers.resumable import Held, Increment, Resumable
from airflow_nova.providers.source import Part, Range, TableRead
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.choices import not_in
from airflow_nova.runtime.ingest.continuation import Start, how_to_start
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.file_types import are_exact_numbers, make_room, types_to_declare
from airflow_nova.runtime.ingest.full import commit_whole
from airflow_nova.runtime.ingest.reads import commit_chosen, commit_read, held_rows, mode_of, winners
from airflow_nova.runtime.ingest.scratch import Spool


def load_resumable(destination: Destination, source: Resumable) -> None:
    if destination.options.read == "incremental":
        _load_increment(destination, source)
    else:
        _load_whole(destination, source)


def _load_whole(destination: Destination, source: Resumable) -> None:
    route, table = destination.route, destination.table
    write = route.spec.write_of(destination.options)
    held = Held() if write == "replace" or destination.must_reload else Held(schema=table.schema)
    with source.read_from(destination.chosen.source_name, destination.options, held) as increment:
        assert not increment.has_more, "only an incremental read may be capped"
        if (read := _shaped(destination, increment.read)) is not None:
            commit_whole(destination, read)


def _load_increment(destination: Destination, source: Resumable) -> None:
    table, options, saved = destination.chosen.source_name, destination.options, destination.saved
    chooses_rows = json.dumps([source.scope(table), options.where or "", options.exclude or []])
    scope = digest_of(chooses_rows.encode())[:16]
    is_same = saved is not None and saved.filter == scope and not destination.must_reload
    keeps_columns = is_same or not (saved or destination.must_reload)
    from_start = Held(schema=destination.table.schema if keeps_columns else None)
    if saved and is_same and not destination.table.is_rolled_back:
        position = cast(dict[str, Any], saved.position.get("source", {}))
        if _attempt(destination, source, scope, replace(from_start, position=position), resumes=True):
            return
    _attempt(destination, source, scope, from_start, resumes=False)


def _attempt(destination: Destination, source: Resumable, scope: str, held: Held, *, resumes: bool) -> bool:
    """False, with nothing written, if the load has changed so that it cannot resume."""
    saved = destination.saved
    with source.read_from(destination.chosen.source_name, destination.options, held) as increment:
        if (read := _shaped(destination, increment.read)) is None:
            return True
        progress = destination.fingerprint("cursor").model_copy(update={"filter": scope})
        start = how_to_start(destination, progress)
        # Types follow from values, so whole numbers may turn out to be prices, or text.
        retyped = [] if progress.shared else destination.drift(progress).retyped
        if retyped and resumes and start is Start.CONTINUE and _are_numbers(destination, progress, retyped):
            read = _widened(destination, read, retyped)
            progress = destination.fingerprint("cursor").model_copy(update={"filter": scope})
        elif retyped and start in (Start.CONTINUE, Start.REREAD):
            start, destination.reason = (
                Start.RELOAD_IF_LOSSLESS,
                f"its column {retyped[0]} needs another type",
            )
        if resumes and saved and (start is not Start.CONTINUE or saved.history != progress.history):
            return False
        # Under a cap, it takes several runs to read again what the table holds.
        if start is Start.CONTINUE and (not resumes or (saved and saved.position.get("rereading"))):
            start = Start.REREAD
        rereading = {"rereading": True} if start is Start.REREAD and increment.has_more else {}
        progress = progress.model_copy(update={"position": {"source": increment.position, **rereading}})
        if start is Start.CONTINUE and (increment.overlaps or read.estimated_rows == 0):
            _commit_fresh(destination, replace(increment, read=read), progress)
        else:
            commit_read(destination, read, start, progress)
        if increment.has_more:
            destination.outcome.note("it stopped at its cap for one run, and the next goes on from there")
    return True


def _shaped(destination: Destination, read: TableRead) -> TableRead | None:
    """None if neither the source nor the table has a column."""
    if not read.schema.names:
        if destination.table.schema is None:
            destination.outcome.note("the source has no record yet, so the table is not made")
            return None
        read = replace(read, schema=destination.table.schema, parts=[lambda: iter(())], estimated_rows=0)
    _take_shape(destination, read)
    return read


def _take_shape(destination: Destination, read: TableRead) -> None:
    destination.take_shape(read)
    # Nothing makes such a source keep its key unique.
    destination.source_key = []


def _are_numbers(destination: Destination, progress: Progress, columns: list[str]) -> bool:
    """In the table and in the read, where no `types` has chosen for them."""
    saved, given = destination.saved, {*map(snake_case, destination.options.types)}
    assert saved is not None
    return given.isdisjoint(columns) and all(
        are_exact_numbers(saved.columns[name], progress.columns[name]) for name in columns
    )


def _widened(destination: Destination, read: TableRead, columns: list[str]) -> TableRead:
    """Gives the table and the read the decimal types that hold the numbers of both."""
    declared = {name: kind for name, kind in types_to_declare(destination).items() if name in columns}
    schema = pa.schema(
        field.with_type(arrow_type(declared[name])) if name in declared else field
        for field, name in zip(read.schema, destination.schema.names, strict=True)
    )
    parts = [partial(_conformed, part, schema, destination.name) for part in read.parts]
    make_room(destination, declared)
    _take_shape(destination, read := replace(read, schema=schema, parts=parts))
    return read


def _conformed(part: Part, schema: pa.Schema, table: str) -> Iterator[pa.RecordBatch]:
    return (conform(batch, schema, table) for batch in part())


def _commit_fresh(destination: Destination, increment: Increment, progress: Progress) -> None:
    """Only the rows that the table lacks, and nothing at all if there is no news."""
    saved, is_append = destination.saved, destination.write == "append"
    assert saved is not None
    with destination.scratch() as scratch:
        spool = destination.spool(scratch, increment.read)
        chosen = winners(destination, spool, progress, against_table=not is_append) if spool.rows else None
        compared = [name for name in spool.schema.names if name in saved.columns]
        # An upsert takes every row, for the values of a new column.
        if spool.rows and (is_append or compared == spool.schema.names):
            held = held_rows(destination, spool, compared, _span(spool, increment.cursor))
            fresh = not_in(spool, held, counting=is_append)
            chosen = fresh if chosen is None else chosen & fresh
        if (spool.rows and (chosen is None or chosen.any())) or saved.position != progress.position:
            commit_chosen(destination, spool, chosen, mode_of(destination, Start.CONTINUE), progress)


def _span(spool: Spool, cursor: str | None) -> Range | None:
    """Where in the table a row can be that equals one of these."""
    if cursor is None:
        return None
    column = snake_case(cursor)
    kind = spool.schema.field(column).type
    if not (pa.types.is_integer(kind) or pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return None
    low = pc.min(pa.array([pc.min(batch[column]) for batch in spool.batches()], kind)).as_py()
    return None if low is None else Range(column, low, or_null=True)

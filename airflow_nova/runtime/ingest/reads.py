"""Commits one read of a table, with whatever choice of rows its write mode needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.sink import DELETED, Mode
from airflow_nova.providers.source import Range, TableRead
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.continuation import Start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination

if TYPE_CHECKING:
    from airflow_nova.runtime.ingest.scratch import Mask, Spool


def mode_of(destination: Destination, start: Start) -> Mode:
    if start in (Start.RELOAD, Start.RELOAD_IF_LOSSLESS) or destination.write == "replace":
        return "replace"
    return "append" if destination.write == "append" else "merge"


def commit_read(
    destination: Destination, read: TableRead, start: Start, progress: Progress, write_id: str | None = None
) -> None:
    """Straight from the source to the sink, unless rows must first be compared with each other."""
    mode, options = mode_of(destination, start), destination.options
    repeats_held = start is Start.REREAD and mode == "append"
    if not (
        start is Start.RELOAD_IF_LOSSLESS
        or repeats_held
        or options.history
        or options.version
        or keeps_dropped(destination, mode)
        or may_repeat_keys(destination, progress)
    ):
        destination.copy(read, mode, progress, write_id=write_id)
        return

    from airflow_nova.runtime.ingest.choices import not_in

    with destination.scratch() as scratch:
        spool = destination.spool(scratch, read)
        chosen = winners(destination, spool, progress, against_table=mode == "merge")
        if start is Start.RELOAD_IF_LOSSLESS:
            require_nothing_lost(destination, spool)
        if repeats_held:
            held = held_rows(destination, spool, _columns_held(destination))
            chosen = not_in(spool, held, counting=True)
        commit_chosen(destination, spool, chosen, mode, progress, write_id)


def keeps_dropped(destination: Destination, mode: Mode) -> bool:
    """A replace loses `dropped` columns only where the user asked for it."""
    is_unasked = mode == "replace" and bool(destination.reason)
    return (mode == "merge" or is_unasked) and bool(destination.dropped_fields)


def commit_chosen(
    destination: Destination,
    spool: Spool,
    chosen: Mask | None,
    mode: Mode,
    progress: Progress,
    write_id: str | None = None,
) -> None:
    if destination.options.history:
        from airflow_nova.runtime.ingest.history import History

        History(destination).add_rows(
            spool,
            chosen,
            is_whole=mode == "replace",
            position=progress.position if progress.reading == "log" else None,
        )
    if keeps_dropped(destination, mode):
        commit_keeping_dropped(destination, spool, chosen, mode, progress)
    else:
        destination.commit(spool.batches(chosen), mode, progress, write_id=write_id)


def winners(
    destination: Destination, spool: Spool, progress: Progress, *, against_table: bool
) -> Mask | None:
    """One row for each key, unless the table has a later version of it. None stands for every row."""
    from airflow_nova.runtime.ingest.choices import last_of_each_key, older_than_held

    declared, chosen = destination.options.version, None
    version = destination.column(declared, "version") if declared and progress.key else None
    if may_repeat_keys(destination, progress):
        version = version or progress.cursor
        chosen = last_of_each_key(spool, progress.key, version)
        if repeats := spool.rows - int(chosen.sum()):
            if version is None and (progress.origin.database or progress.write == "replace"):
                raise DataError(
                    f"{destination.name}: {repeats:,} rows repeat the key {', '.join(progress.key)}; give a "
                    "`key` that is unique, or upsert with the column that orders them as `version`"
                )
            destination.outcome.note(f"{repeats:,} rows gave way to a later one with the same key")
    if version and against_table and spool.rows:
        newer = ~older_than_held(spool, destination.table, progress.key, version)
        chosen = newer if chosen is None else chosen & newer
    return chosen


def held_rows(
    destination: Destination, spool: Spool, columns: Sequence[str], within: Range | None = None
) -> Spool:
    from airflow_nova.runtime.ingest.choices import fields_of

    schema = fields_of(spool.schema, columns)
    return spool.scratch.spool(schema, destination.table.rows(schema, within=within))


def require_nothing_lost(destination: Destination, spool: Spool) -> None:
    """Every row that the table has must be in the new read: by key if it is a later version of it."""
    from airflow_nova.runtime.ingest.choices import not_in

    saved, columns = destination.saved, _columns_held(destination)
    if saved and saved.key and saved.origin.is_exactly(destination.origin):
        columns = saved.key
    elif saved is None and destination.write != "append" and destination.key:
        columns = destination.key
    is_comparable = bool(columns) and {*columns} <= {*spool.schema.names}
    # An event log has rows that no read of the table brings.
    if is_comparable and not (saved and saved.reading == "log" and saved.write == "append"):
        held = held_rows(destination, spool, columns)
        if not not_in(held, spool, counting=True, columns=columns).any():
            return
    raise ConfigError(
        f"{destination.name}: {destination.reason or 'this load is new to it'}, and it holds rows that "
        f"loading it afresh would lose; undo the change, load into another table, or "
        f"{reload_advice(destination)}"
    )


def commit_keeping_dropped(
    destination: Destination, spool: Spool, chosen: Mask | None, mode: Mode, progress: Progress
) -> None:
    """Each row takes along the values that its key has in the table's `dropped` columns."""
    import pyarrow as pa

    from airflow_nova.runtime.ingest.choices import fields_of, rows_with_keys
    from airflow_nova.runtime.ingest.scratch import ROW, listed

    key, kept = destination.key, destination.dropped_fields
    held = rows_with_keys(
        spool, destination.table, key, pa.schema([*fields_of(spool.schema, key), *kept]), chosen
    )
    schema = pa.schema([*destination.schema, *kept])
    marked = pa.schema([*schema, *(field for field in spool.schema if field.name == DELETED)])
    joined = f"{spool.view(chosen=chosen)} LEFT JOIN {held.view()} held USING ({listed(key)})"
    values = {name: listed([name]) for name in marked.names}
    logged = destination.dropped_values.latest(spool.scratch) if destination.dropped_values else ()
    for name, later in logged:
        view, column = later.view(), values[name]
        joined += f" LEFT JOIN {view} USING ({listed(key)})"
        values[name] = f"if({view}.{ROW} IS NULL, held.{column}, {view}.{column}) AS {column}"
    batches = spool.scratch.query(f"SELECT {', '.join(values.values())} FROM {joined}", marked)
    destination.commit(batches, mode, progress, schema=schema)


def _columns_held(destination: Destination) -> list[str]:
    saved, table = destination.saved, destination.table.schema
    held = saved.columns if saved else [name.lower() for name in table.names] if table else []
    return [name for name in destination.schema.names if name in held]


def may_repeat_keys(destination: Destination, progress: Progress) -> bool:
    is_unique = destination.source_key and {*destination.source_key} <= {*progress.key}
    return bool(progress.key) and not is_unique

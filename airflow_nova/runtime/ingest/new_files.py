"""Loads each file once. The checkpoint lists files, as a time cannot tell an old file that is new here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import cast

from airflow_nova.errors import DataError
from airflow_nova.providers.source import FileSet, TableRead
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.runtime.ingest.checkpoint import Progress
from airflow_nova.runtime.ingest.continuation import Start, how_to_start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.reads import commit_read


def load_new_files(destination: Destination, source: FileSet) -> None:
    saved = destination.saved
    versions = source.versions(destination.chosen.source_name)
    marks = {_mark(name): _mark(version) for name, version in versions.items()}
    loaded = cast(dict[str, str], saved.position) if saved and saved.reading == "files" else {}
    is_trusted = not (destination.must_reload or destination.table.is_rolled_back)
    wanted = [name for name in versions if not is_trusted or loaded.get(_mark(name)) != marks[_mark(name)]]
    if not wanted:
        return
    with _reading(destination, source, wanted) as (read, progress):
        start = how_to_start(destination, progress)
        if start is Start.CONTINUE and (not is_trusted or (saved and saved.history != progress.history)):
            start = Start.REREAD
        if start is Start.CONTINUE:
            _refuse_changed_files(destination, wanted, loaded)
        if start is Start.CONTINUE or len(wanted) == len(versions):
            _commit(destination, read, start, progress, loaded | marks)
            return
    with _reading(destination, source, list(versions)) as (read, progress):
        _commit(destination, read, start, progress, marks)


def _commit(
    destination: Destination, read: TableRead, start: Start, progress: Progress, marks: Mapping[str, str]
) -> None:
    saved = destination.saved
    # A file may leave a column out, and the table keeps it all the same.
    known = saved.columns if saved and start in (Start.CONTINUE, Start.REREAD) else {}
    dropped = {*map(snake_case, destination.options.dropped)}
    columns = progress.columns | {name: kind for name, kind in known.items() if name not in dropped}
    commit_read(destination, read, start, progress.model_copy(update={"position": marks, "columns": columns}))


@contextmanager
def _reading(
    destination: Destination, source: FileSet, names: list[str]
) -> Iterator[tuple[TableRead, Progress]]:
    """A column that earlier files made text stays text, though all its new values look like numbers."""
    table, options, saved = destination.chosen.source_name, destination.options, destination.saved
    with source.read_files(table, options, names) as read:
        destination.take_shape(read)
        progress = destination.fingerprint("files")
        held = saved.columns if saved and not destination.must_reload else {}
        as_text = {n: "varchar" for n, kind in progress.columns.items() if held.get(n) == "string" != kind}
        if not as_text:
            yield read, progress
            return
    with source.read_files(
        table, options.model_copy(update={"types": as_text | options.types}), names
    ) as read:
        destination.take_shape(read)
        yield read, destination.fingerprint("files")


def _refuse_changed_files(destination: Destination, wanted: list[str], loaded: Mapping[str, str]) -> None:
    changed = next((name for name in wanted if _mark(name) in loaded), None)
    if changed and destination.write == "append":
        raise DataError(
            f"{destination.name}: {changed} has changed since it was loaded, and appending it again could "
            f"repeat rows; put new rows in a new file, give a `key`, or {reload_advice(destination)}"
        )


def _mark(text: str) -> str:
    """Short, as a checkpoint may list a hundred thousand files."""
    return digest_of(text.encode())[:16]

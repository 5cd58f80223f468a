"""Loads each file once. The checkpoint lists files, as a time cannot tell an old file that is new here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile

from pydantic import Field

from airflow_nova.errors import DataError
from airflow_nova.providers.source import FileSet, TableRead
from airflow_nova.resources.base import Model
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.runtime.ingest.continuation import Start, how_to_start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.file_types import make_room, types_to_declare
from airflow_nova.runtime.ingest.reads import commit_read


class FilesPosition(Model):
    """All in short digests, as it may list a hundred thousand files."""

    files: dict[str, str] = Field(default={})
    """Each name with its version."""
    options: str = ""


def load_new_files(destination: Destination, source: FileSet) -> None:
    saved, spec = destination.saved, destination.route.spec
    versions = source.versions(destination.chosen.source_name)
    shaping = destination.options.model_dump_json(include={"exclude", "types", "key"}, exclude_defaults=True)
    present = FilesPosition(
        files={_mark(name): _mark(version) for name, version in versions.items()},
        options=_mark(f"{spec.write_of(destination.options)} {shaping}"),
    )
    loaded = FilesPosition.model_validate(saved.position if saved and saved.reading == "files" else {})
    is_trusted = loaded.options == present.options and not (
        destination.must_reload or destination.table.is_rolled_back or destination.begins_history
    )
    changed = [
        name for name in versions if loaded.files.get(_mark(name)) not in (None, _mark(versions[name]))
    ]
    wanted = {name for name in versions if not is_trusted or _mark(name) not in loaded.files}
    # The files after a changed one come again, so that a later file's row still wins.
    wanted |= {*dropwhile(lambda name: name not in changed, versions)}
    if not wanted:
        return
    with _reading(destination, source, wanted) as read:
        start = how_to_start(destination, destination.fingerprint("files"))
        if start is Start.CONTINUE and not is_trusted:
            start = Start.REREAD
        if changed and destination.write == "append" and start in (Start.CONTINUE, Start.REREAD):
            raise DataError(
                f"{destination.name}: {changed[0]} has changed since it was loaded, and appending it again "
                f"could repeat rows; put new rows in a new file, give a `key`, "
                f"or {reload_advice(destination)}"
            )
        if start is Start.CONTINUE or len(wanted) == len(versions):
            _commit(destination, read, start, loaded, present)
            return
    with _reading(destination, source, {*versions}) as read:
        _commit(destination, read, start, loaded, present)


def _commit(
    destination: Destination, read: TableRead, start: Start, loaded: FilesPosition, present: FilesPosition
) -> None:
    progress, saved = destination.fingerprint("files"), destination.saved
    if saved and start in (Start.CONTINUE, Start.REREAD):
        # The table keeps a column that a file leaves out, and the rows of a file that is gone.
        progress = progress.model_copy(update={"columns": saved.columns | progress.columns})
        if not destination.table.is_rolled_back:
            present = present.model_copy(update={"files": loaded.files | present.files})
    commit_read(destination, read, start, progress.model_copy(update={"position": present.model_dump()}))


@contextmanager
def _reading(destination: Destination, source: FileSet, names: set[str]) -> Iterator[TableRead]:
    table, options = destination.chosen.source_name, destination.options
    with source.read_files(table, options, names) as read:
        destination.take_shape(read)
        if not (declared := types_to_declare(destination)):
            yield read
            return
    with source.read_files(
        table, options.model_copy(update={"types": declared | options.types}), names
    ) as read:
        destination.take_shape(read)
        make_room(destination, declared)
        yield read


def _mark(text: str) -> str:
    return digest_of(text.encode())[:16]

"""What a table's modes need of it: a cursor, a key. For validating a graph and for planning a bundle."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors import open_source
from airflow_nova.providers.resumable import Resumable
from airflow_nova.providers.source import Database, SourceColumn
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import WRITE_MODES, Ingest, TableOptions
from airflow_nova.runtime.ingest.cursors import Candidate, choose_cursor, cursor_candidates
from airflow_nova.runtime.ingest.tables import choose_tables
from airflow_nova.settings import Settings


class Requirement(NamedTuple):
    kind: Literal["cursor_column", "primary_key"]
    message: str
    satisfied: bool
    """A value is configured, or the source has one."""
    blocking: bool = False
    """A run would fail."""
    candidates: Sequence[Candidate] = ()


class Modes(NamedTuple):
    write: str
    is_cdc: bool
    sink_writes: Sequence[str] = WRITE_MODES
    keeps_position: bool = False
    """The source knows by itself where it left off."""


def requirements(
    table: str, columns: Sequence[SourceColumn] | None, options: TableOptions, modes: Modes
) -> list[Requirement]:
    """Without `columns` nothing blocks: only the run can tell."""
    needs_cursor = options.read == "incremental" and not modes.keeps_position
    found = [_cursor(table, columns, options)] if needs_cursor else []
    if modes.is_cdc or modes.write == "upsert" or options.history:
        found.append(_key(table, columns, options, modes))
    return found


def load_requirements(
    ingest: Ingest, connection: Connection, settings: Settings
) -> Iterator[tuple[str, list[Requirement]]]:
    with open_source(connection, ingest.source, settings) as source:
        tables = choose_tables(ingest, source)
        names = [table.source_name for table in tables]
        columns = source.describe(names) if isinstance(source, Database) else {}
    for name, table in zip(names, tables, strict=True):
        modes = Modes(
            ingest.write_of(table.options), ingest.is_cdc, keeps_position=isinstance(source, Resumable)
        )
        yield name, requirements(name, columns.get(name), table.options, modes)


def _cursor(table: str, columns: Sequence[SourceColumn] | None, options: TableOptions) -> Requirement:
    is_set = options.cursor is not None
    if columns is None:
        return Requirement("cursor_column", "an incremental read needs a cursor column", is_set)
    candidates = cursor_candidates(columns)
    try:
        cursor = choose_cursor(table, columns, options.cursor)
    except ConfigError as error:
        return Requirement("cursor_column", str(error), is_set, True, candidates)
    message = f"{table}: the cursor is {cursor.name}" + ("" if is_set else ", found by its name")
    return Requirement("cursor_column", message, is_set, False, candidates)


def _key(
    table: str, columns: Sequence[SourceColumn] | None, options: TableOptions, modes: Modes
) -> Requirement:
    if columns is None:
        return Requirement("primary_key", f"writing by {modes.write} needs a primary key", bool(options.key))
    own = [column for column in columns if column.is_key]
    if key := options.key or [column.name for column in own]:
        candidates = [Candidate(column, rank, True, "") for rank, column in enumerate(own, 1)]
        return Requirement("primary_key", f"{table}: the key is {', '.join(key)}", True, False, candidates)
    is_event_log = modes.is_cdc and modes.write == "append" and not options.history
    if is_event_log and any(column.is_logged_whole for column in columns):
        message = f"{table}: it has no primary key, so its changes are appended as whole rows"
        return Requirement("primary_key", message, False)
    if modes.is_cdc or options.history:
        message = f"{table}: following its changes needs a primary key; give it one, or leave it out"
        return Requirement("primary_key", message, False, True)
    if "append" not in modes.sink_writes:
        message = f"{table}: it has no primary key, and the sink cannot append; give it one, or leave it out"
        return Requirement("primary_key", message, False, True)
    message = f"{table}: it has no primary key, so its rows are appended, and repeated ones are kept"
    return Requirement("primary_key", message, False)

"""Finds which loads read which replication slot. The generators run in a server's worker, or in a command."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from airflow_nova.errors import ConflictError, NotFoundError, NovaError, UnavailableError
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import EVERY_TABLE, Ingest
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.followers import follower_label, follower_of
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.postgres.cdc.slots import DatabaseSlots, Slot

Key = TypeVar("Key")
Value = TypeVar("Value")
_CONNECTIONS_AT_ONCE = 8


@dataclass(frozen=True)
class Load:
    """A CDC load in some version of a pipeline."""

    pipeline: str
    group: str
    is_current: bool
    """In the current version of a pipeline that is not deleted."""
    spec: Ingest
    connections: dict[str, Connection]
    """Less those that are gone or cannot be opened."""

    def connection(self, name: str | None) -> Connection:
        if name is None or name not in self.connections:
            raise UnavailableError(f"the connection {name} cannot be opened")
        return self.connections[name]


class FoundSlot(NamedTuple):
    database: str
    name: str
    retained_bytes: int
    is_active: bool
    is_invalid: bool
    destination: str
    readers: list[tuple[str, str]]
    """Pipelines, with their groups."""


def survey_slots(
    connections: Sequence[Connection], loads: Sequence[Load], settings: Settings
) -> Iterator[list[FoundSlot] | NovaError]:
    """One answer for each connection."""
    readers = _Readers(loads, settings)

    def look(connection: Connection) -> DatabaseSlots | NovaError:
        try:
            return readers.database(connection)
        except NovaError as error:
            return error

    with ThreadPoolExecutor(_CONNECTIONS_AT_ONCE) as threads:
        for found in threads.map(look, connections):
            yield found if isinstance(found, NovaError) else [readers.found(found, s) for s in found.slots]


def drop_named_slot(connection: Connection, name: str) -> Iterator[str]:
    from airflow_nova.providers.postgres.cdc.slots import drop_slot

    drop_slot(connection, name)
    yield name


def release_slots(ended: Sequence[Load], loads: Sequence[Load], settings: Settings) -> Iterator[str]:
    """Drops the slots that `ended` read last, and yields their names. Raises last if one has to stay."""
    from airflow_nova.providers.postgres.cdc.slots import drop_slot

    readers, errors = _Readers(loads, settings), []
    for load in ended:
        try:
            source = load.connection(load.spec.source.connection)
            database = readers.database(source)
            for slot in (slot for slot in database.slots if readers.was_read_by(load, database, slot)):
                if heirs := readers.of(database, slot):
                    raise ConflictError(f"the pipeline {heirs[0].pipeline} goes on from the slot {slot.name}")
                with suppress(NotFoundError):
                    drop_slot(source, slot.name)
                    yield slot.name
        except NovaError as error:
            errors.append(error)
    if errors:
        raise max(errors, key=lambda error: not isinstance(error, ConflictError))


class _Readers:
    """Names are compared first, so that only the connections of likely readers are opened."""

    def __init__(self, loads: Sequence[Load], settings: Settings) -> None:
        self._loads, self._settings = loads, settings
        self._databases: dict[str, DatabaseSlots | NovaError] = {}
        self._sinks: dict[tuple[str, str], str | NovaError] = {}

    def database(self, connection: Connection) -> DatabaseSlots:
        from airflow_nova.providers.postgres.cdc.slots import list_slots

        return _once(self._databases, connection.model_dump_json(), lambda: list_slots(connection))

    def found(self, database: DatabaseSlots, slot: Slot) -> FoundSlot:
        readers = sorted({(load.pipeline, load.group) for load in self.of(database, slot)})
        facts = slot.retained_bytes, slot.is_active, slot.is_invalid, slot.follower.label
        return FoundSlot(database.identity, slot.name, *facts, readers)

    def of(self, database: DatabaseSlots, slot: Slot) -> list[Load]:
        """A slot bears the name of the load that read it last. One with some of the same tables, edited or
        renamed since, will go on from it. Where there is no telling, a current load counts as a reader."""
        origins = []
        for load in self._loads:
            with suppress(NovaError):
                origins += [load] if self.was_read_by(load, database, slot) else []

        def reads(load: Load) -> bool:
            try:
                return self.was_read_by(load, database, slot) or (
                    any(self._continues(load, origin, database, slot) for origin in origins)
                    and not any(self.was_read_by(load, database, other) for other in database.slots)
                )
            except NovaError:
                return True

        return [load for load in self._loads if load.is_current and reads(load)]

    def was_read_by(self, load: Load, database: DatabaseSlots, slot: Slot) -> bool:
        return (
            slot.follower.label in ("", follower_label(load.spec))
            and self._has_source(load, database, slot)
            and follower_of(load.spec, self._sink(load)).name == slot.follower.name
        )

    def _continues(self, load: Load, origin: Load, database: DatabaseSlots, slot: Slot) -> bool:
        ours, theirs = load.spec, origin.spec
        return (
            ours.sink.schema_name == theirs.sink.schema_name
            and (
                EVERY_TABLE in {*ours.tables, *theirs.tables}
                or not {*map(snake_case, ours.tables)}.isdisjoint(map(snake_case, theirs.tables))
            )
            and self._has_source(load, database, slot)
            and self._sink(load) == self._sink(origin)
        )

    def _has_source(self, load: Load, database: DatabaseSlots, slot: Slot) -> bool:
        source = load.spec.source
        return (
            slot.is_for(database.name, source.schema_name or "public")
            and self.database(load.connection(source.connection)).identity == database.identity
        )

    def _sink(self, load: Load) -> str:
        from airflow_nova.providers.connectors import open_sink
        from airflow_nova.providers.iceberg import Lake
        from airflow_nova.providers.lake_sink.sink import LakeSink

        options = load.spec.sink

        def identity() -> str:
            if options.connection is None:
                return LakeSink(Lake(self._settings), options.catalog, options.schema_name).identity
            with open_sink(load.connection(options.connection), options, self._settings) as sink:
                return sink.identity

        return _once(self._sinks, (load.group, options.model_dump_json()), identity)


def _once(known: dict[Key, Value | NovaError], key: Key, find: Callable[[], Value]) -> Value:
    """Remembers a failure too, as a system that is down takes long to say so."""
    if key not in known:
        try:
            known[key] = find()
        except NovaError as error:
            known[key] = error
    if isinstance(found := known[key], NovaError):
        raise found
    return found

"""Follows a database's log for all the tables of a route at once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from airflow_nova.errors import NovaError
from airflow_nova.providers.change_log import (
    Altered,
    ChangeLog,
    Changes,
    Event,
    Failed,
    LoggedDatabase,
    Position,
    Reached,
    Truncated,
)
from airflow_nova.providers.sink import LostRaceError
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.followed_table import FollowedTable
from airflow_nova.runtime.ingest.followers import follower_of
from airflow_nova.runtime.ingest.route import Route
from airflow_nova.runtime.ingest.scratch import Scratch
from airflow_nova.runtime.ingest.snapshots import saved_position
from airflow_nova.runtime.ingest.tables import ChosenTable

COMMIT_ROWS = 4_000_000
"""A long log is committed in parts of about this many changes, each ending with a transaction."""
_COMMIT_BYTES = 2 * 2**30
_NOTED_LAG_BYTES = 2**30


class LogLoad:
    def __init__(self, route: Route, source: LoggedDatabase, tables: Sequence[ChosenTable]) -> None:
        self._route, self._source = route, source
        self._chosen = {table.source_name: table for table in tables}
        self._tables: dict[str, FollowedTable] = {}

    def run(self) -> None:
        route = self._route
        destinations = self._destinations()
        # A table whose position is not known may still need any of the log.
        knows_all = len(destinations) == len(self._chosen)
        options = {name: table.options for name, table in self._chosen.items()}
        follower = follower_of(route.spec, route.sink.identity)
        saved = _positions(destinations)
        if not (knows_all or saved):
            # Only a position tells which of the source's slots is this route's.
            for destination in destinations.values():
                destination.outcome.error = (
                    f"{destination.name} cannot begin while another table's place in the log is unknown; "
                    "mend that table first"
                )
            return
        with (
            self._source.follow(follower, options, saved) as log,
            Scratch(route.context.settings.scratch_dir) as scratch,
        ):
            if log.lost and _positions(self._destinations()) != saved:
                raise LostRaceError("another run has moved the log on meanwhile; run again")
            if behind := [name for name in saved if self._would_miss_changes(destinations[name])]:
                self._catch_up([self._chosen[name] for name in behind], log, scratch)
                destinations |= {name: Destination(route, self._chosen[name]) for name in behind}
            self._tables = {name: FollowedTable(each, log, scratch) for name, each in destinations.items()}
            for name in destinations:
                with self._about(name):
                    if name in log.refused:
                        raise log.refused[name]
                    self._tables[name].begin()
            # A log that is read for new snapshots alone gives up what lies before them.
            if self._tables and (knows_all or saved.keys() - log.lost.keys()):
                self._read(log)
            for name in [name for name, table in self._tables.items() if table.needs_snapshot]:
                with self._about(name):
                    self._tables[name].begin()
            # A table that failed holds the log back, so that mending it loses nothing.
            kept = {n: each for n, each in destinations.items() if n in self._tables or n not in log.lost}
            if knows_all and (positions := _positions(kept)):
                log.acknowledge(positions.values())
            self._note_lag(log)

    def _destinations(self) -> dict[str, Destination]:
        """Those whose position can be read. The others fail."""
        found = {}
        for name, table in self._chosen.items():
            with self._route.sparing_others(table):
                saved_position(destination := Destination(self._route, table))
                found[name] = destination
        return found

    def _would_miss_changes(self, destination: Destination) -> bool:
        """A history and an event log keep every change, and a reload's snapshot has only their sum."""
        is_event_log = self._route.spec.write_of(destination.options) == "append"
        return destination.must_reload and (is_event_log or destination.options.history is not None)

    def _catch_up(self, tables: Sequence[ChosenTable], log: ChangeLog, scratch: Scratch) -> None:
        """As a run without the reload would. That may fail: a reload is the way out of such failures."""
        route = self._route.without_reloads(tables)
        followed = LogLoad(route, self._source, tables)._resume(log, scratch)
        for table in tables:
            outcome = self._route.outcome(table)
            outcome.rows += route.outcome(table).rows
            outcome.bytes += route.outcome(table).bytes
            if table.source_name not in followed:
                outcome.note("its latest changes could not be read, so only the new snapshot shows them")

    def _resume(self, log: ChangeLog, scratch: Scratch) -> Collection[str]:
        """Reads the log for the tables that need no snapshot first. Returns those that reached its end."""
        for name, chosen in self._chosen.items():
            with self._route.sparing_others(chosen):
                table = FollowedTable(Destination(self._route, chosen), log, scratch)
                if name not in log.refused and table.resume():
                    self._tables[name] = table
        try:
            if self._tables:
                self._read(log)
        except LostRaceError:
            raise
        except NovaError:
            return ()
        return self._tables.keys()

    def _read(self, log: ChangeLog) -> None:
        events = log.read({name: table.position.log for name, table in self._tables.items()})
        has_more = True
        while has_more:
            with Scratch(self._route.context.settings.scratch_dir) as scratch:
                reached, has_more = self._gather(events, scratch)
                if reached is None:
                    return
                for name in list(self._tables):
                    with self._about(name):
                        self._tables[name].commit(reached)

    def _gather(self, events: Iterator[Event], scratch: Scratch) -> tuple[Position | None, bool]:
        """Up to a position at which to commit. Says whether the log may go on."""
        reached = None
        for event in events:
            if isinstance(event, Reached):
                reached = event.position
                rows = sum(table.pending_rows for table in self._tables.values())
                is_full = rows >= COMMIT_ROWS or scratch.size >= _COMMIT_BYTES
                if is_full and not any(table.needs_whole_log for table in self._tables.values()):
                    return reached, True
            elif table := self._tables.get(event.table):
                with self._about(event.table):
                    match event:
                        case Changes():
                            table.add(event.batch, scratch)
                        case Truncated():
                            table.truncate(event, scratch)
                        case Altered():
                            table.alter(event.gap)
                        case Failed():
                            raise event.error
        return reached, False

    @contextmanager
    def _about(self, name: str) -> Iterator[None]:
        with self._route.sparing_others(self._chosen[name]):
            yield
        if self._route.outcome(self._chosen[name]).error:
            del self._tables[name]

    def _note_lag(self, log: ChangeLog) -> None:
        if (retained := log.retained_bytes() or 0) >= _NOTED_LAG_BYTES:
            self._route.outcome(next(iter(self._chosen.values()))).note(
                f"the source keeps {retained / 2**30:.1f} GiB of its log for this load; see `nova slot list`"
            )


def _positions(destinations: dict[str, Destination]) -> dict[str, Position]:
    found = {name: saved_position(destination) for name, destination in destinations.items()}
    return {name: position.log for name, position in found.items() if position}

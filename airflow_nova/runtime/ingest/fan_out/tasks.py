"""What the load's own task and each helper do: take whole tables while there are any, then ranges."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing, suppress

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.source import Divisible, Source
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.fan_out.board import Posting
from airflow_nova.runtime.ingest.fan_out.crew import IDLE_SECONDS, TABLES, Crew, Dismissed, new_name
from airflow_nova.runtime.ingest.fan_out.port import CrewPort
from airflow_nova.runtime.ingest.load import load_table, open_load_sink, opened_source
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.runtime.ingest.route import Route
from airflow_nova.runtime.ingest.tables import ChosenTable, choose_tables

log = logging.getLogger(__name__)


class Lead:
    """Reports every table, whichever task loaded it."""

    def __init__(self, route: Route, port: CrewPort, tables: Collection[ChosenTable]) -> None:
        self._route, self._tables = route, _largest_first(route.source, tables)
        try:
            self._crew = route.crew = Crew(port, route.context.settings, route.pool)
        except Dismissed:
            raise UnavailableError("the task was stopped") from None
        self._crew.watcher = lambda rows: self._collect()
        self._posting = Posting(self._crew.board, self._crew.me, self._crew.me, TABLES)
        self._results: dict[str, TableResult] = {}

    def run(self) -> dict[str, TableResult]:
        """By the tables' names in the destination."""
        crew, posting = self._crew, self._posting
        crew.clear_dead()
        try:
            posting.post(self._tables, len(self._tables))
            while len(self._results) < len(self._tables):
                if (unit := posting.claim(share := new_name(), crew.me)) is not None:
                    table = self._tables[unit]
                    self._results[table.name] = load_table(self._route, table)
                    posting.finish(share, 0, None)
                elif not crew.help_with_ranges():
                    crew.release_dead(posting, posting.tally())
                    time.sleep(IDLE_SECONDS)
                self._collect()
        finally:
            posting.remove()
        crew.clear_dead()
        return self._results

    def _collect(self) -> None:
        context = self._route.context
        if (tally := self._posting.tally()).status != "open":
            raise UnavailableError("the other tasks took this one for dead; run the load again")
        for name, share in tally.shares.items():
            table = self._tables[share.units[0]].name
            if share.worker == self._crew.me or table in self._results:
                continue
            if share.status == "working":
                context.port.progress(self._route.sink.name_of(table), share.rows, None)
            elif share.status == "done":
                self._results[table], steps = self._posting.result(name)
                context.recorder.steps += steps
                context.port.table_done(self._results[table])


def help_load(spec: Ingest, context: TaskContext, port: CrewPort) -> None:
    """Until the attempt of the load that is running now has ended. `context` has the load's `write_id`."""
    with suppress(Dismissed), closing(WorkerPool()) as pool:
        crew = Crew(port, context.settings, pool)
        with suppress(Dismissed), ExitStack() as opened:
            posting, route = Posting(crew.board, crew.lead, crew.lead, TABLES), None
            while True:
                crew.tick()
                if posting.tally().waiting:
                    route = route or _open_route(spec, context, pool, opened)
                    _take_table(route, crew, posting)
                elif not crew.help_with_ranges():
                    time.sleep(IDLE_SECONDS)
        crew.clear_dead()


def _open_route(spec: Ingest, context: TaskContext, pool: WorkerPool, opened: ExitStack) -> Route:
    spec, source = opened.enter_context(opened_source(spec, context))
    choose_tables(spec, source)  # The source reads a parent without those children that are loaded too.
    return Route(spec, source, opened.enter_context(open_load_sink(spec, context)), context, pool)


def _take_table(route: Route, crew: Crew, posting: Posting) -> None:
    try:
        tables = posting.work()
    except FileNotFoundError:
        return
    if (unit := posting.claim(share := new_name(), crew.me)) is None:
        return
    route.crew, idle = crew, crew.watcher
    crew.watcher = lambda rows: posting.count(share, rows)
    try:
        result = load_table(route, tables[unit])
    except Dismissed:
        posting.release([crew.me])
        raise
    crew.watcher = idle
    posting.finish(share, result.rows, (result, route.context.recorder.take()))
    log.info("%s: %s", result.table, result.error or f"{result.rows:,} rows")


def _largest_first(source: Source, tables: Collection[ChosenTable]) -> Sequence[ChosenTable]:
    """So that no long one starts last."""
    if not isinstance(source, Divisible):
        return list(tables)
    return sorted(tables, key=lambda table: -source.size(table.source_name))

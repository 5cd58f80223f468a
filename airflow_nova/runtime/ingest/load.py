"""Runs a route: opens both ends, and loads each table in the way that its options ask for."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, cast

from airflow_nova.errors import ConfigError
from airflow_nova.governance.access import Access
from airflow_nova.providers.change_log import LoggedDatabase
from airflow_nova.providers.connectors import open_sink
from airflow_nova.providers.connectors.registry import connector_for
from airflow_nova.providers.resumable import Resumable
from airflow_nova.providers.sink import Sink
from airflow_nova.providers.source import Database, Divisible, FileSet, Source
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.fan_out.port import CrewPort
from airflow_nova.runtime.ingest.full import load_full, record_full
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.runtime.ingest.route import Route
from airflow_nova.runtime.ingest.sources import open_load_source
from airflow_nova.runtime.ingest.tables import ChosenTable, choose_tables

if TYPE_CHECKING:
    from airflow_nova.providers.kafka.topic import Topic

log = logging.getLogger(__name__)
_LARGE_BYTES = 96 * 2**20


def run_ingest(spec: Ingest, context: TaskContext, landed: Collection[str] = ()) -> list[TableResult]:
    """Returns a result for each table that it loaded; a table that fails has its `error` set.

    Those in `landed` are passed over. Raises, before anything is written, when either end cannot be opened
    or `tables` does not fit the source.
    """
    with opened_source(spec, context) as (filled, source):
        return load_source(filled, source, context, landed)


@contextmanager
def opened_source(spec: Ingest, context: TaskContext) -> Iterator[tuple[Ingest, Source]]:
    """With the load as this run has it, its placeholders filled."""
    filled = {
        name: options.model_copy(update={"where": options.where and context.sql(options.where)})
        for name, options in spec.tables.items()
    }
    connection = None if spec.source.connection is None else context.port.connection(spec.source.connection)
    with open_load_source(spec.source, connection, context.files, context.settings) as source:
        yield spec.model_copy(update={"tables": filled}), source


def load_source(
    spec: Ingest, source: Source, context: TaskContext, landed: Collection[str] = ()
) -> list[TableResult]:
    """`run_ingest`, from a source that is open already."""
    if spec.fan_out > 1 and not isinstance(source, Database | FileSet):
        raise ConfigError(
            f"connection {spec.source.connection} is read by one task, as it is neither a SQL database nor "
            "files; remove `fanOut`"
        )
    tables = choose_tables(spec, source)
    with closing(_pool_for(spec, source, tables)) as pool, open_load_sink(spec, context) as sink:
        route = Route(spec, source, sink, context, pool)
        for name in {*context.run.reload}.difference(*map(route.names_of, tables)):
            log.info("This load has no table %s to reload", name)
        if spec.is_cdc:
            _follow(route, tables)
            return [route.report(table) for table in tables]
        tables = [table for table in tables if sink.name_of(table.name) not in landed]
        if spec.fan_out > 1 and isinstance(context.port, CrewPort):
            from airflow_nova.runtime.ingest.fan_out.tasks import Lead

            results = Lead(route, context.port, tables).run()
            return [results[table.name] for table in tables]
        return [load_table(route, table) for table in tables]


def load_table(route: Route, table: ChosenTable) -> TableResult:
    with route.lock(table.name):
        route.until_won(partial(_load, route, table), table)
    return route.report(table)


def _pool_for(spec: Ingest, source: Source, tables: Sequence[ChosenTable]) -> WorkerPool:
    pool = WorkerPool()
    if isinstance(source, Divisible) and spec.sink.connection is None and not spec.is_cdc:
        whole = (table for table in tables if table.options.read != "incremental")
        if any(source.size(table.source_name) >= _LARGE_BYTES for table in whole):
            pool.start([*source.part_modules, "airflow_nova.providers.iceberg.data_files"])
    return pool


def open_load_sink(spec: Ingest, context: TaskContext) -> AbstractContextManager[Sink]:
    options = spec.sink
    if options.connection is None:
        from airflow_nova.providers.iceberg import Lake
        from airflow_nova.providers.lake_sink.sink import LakeSink

        Access.current(context.settings, context.identity).require("create", options.catalog)
        return nullcontext(LakeSink(Lake(context.settings), options.catalog, options.schema_name))
    connection = context.port.connection(options.connection)
    modes = connector_for(connection, "sink").write_modes
    for table in spec.tables.values():
        if (write := spec.write_of(table)) not in modes or (table.history and "upsert" not in modes):
            raise ConfigError(
                f"connection {connection.name} cannot {'keep a history' if write in modes else write}; "
                f"set `write` to {' or '.join(modes)}"
            )
        if table.partition_by and connection.type != "iceberg":
            raise ConfigError(f"`partitionBy` is for Iceberg, and {connection.name} is not; remove it")
    return open_sink(connection, options, context.settings)


def _load(route: Route, table: ChosenTable) -> None:
    with route.sparing_others(table):
        destination, source = Destination(route, table), route.source
        has_receipt = route.crew is not None and destination.recover_receipt()
        if has_receipt and table.options.read != "incremental":
            record_full(destination)
        elif route.spec.source.topic is not None:
            from airflow_nova.runtime.ingest.topic import TopicLoad

            TopicLoad(destination, cast("Topic", source)).run()
        elif isinstance(source, Resumable):
            from airflow_nova.runtime.ingest.resumable import load_resumable

            load_resumable(destination, source)
        elif table.options.read != "incremental":
            load_full(destination)
        elif isinstance(source, Database):
            from airflow_nova.runtime.ingest.incremental import IncrementalLoad

            IncrementalLoad(destination, source).run()
        elif isinstance(source, FileSet):
            from airflow_nova.runtime.ingest.new_files import load_new_files

            load_new_files(destination, source)
        else:
            raise ConfigError(f"{destination.name}: this source cannot be read incrementally; remove `read`")


def _follow(route: Route, tables: Sequence[ChosenTable]) -> None:
    """All the tables, landed or not: one that was left out would lose its place in the log."""
    from airflow_nova.runtime.ingest.cdc import LogLoad

    if not isinstance(route.source, LoggedDatabase):
        raise ConfigError(
            f"connection {route.spec.source.connection} has no log of changes; remove `replication`"
        )
    with route.lock(f"log of {route.source.identity}"):
        route.until_won(LogLoad(route, route.source, tables).run, *tables)
